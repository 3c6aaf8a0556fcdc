//! Runs the `verify` commands.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use saf_rules::policy::{Policy, PolicyFile, VerifyCommand};
use saf_rules::review::{Gate, GateResult};

use super::Review;
use crate::{Result, process};

/// The change's own code runs, so it gets no token, and no way to write to the job's summary or later steps.
const WITHHELD: [&str; 7] =
    ["GITHUB_TOKEN", "GH_TOKEN", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE"];
const SHOWN_LINES: usize = 40;

/// Runs one command in `directory`. If it fails, returns a line that says how, and then the end of its output.
pub fn run_verifier(verifier: &VerifyCommand, directory: &Path) -> Option<String> {
    let mut command = process::command(&verifier.run, directory);
    for (name, _) in std::env::vars_os() {
        // Git's settings in the environment may hold the token that fetches the ledger.
        if name.to_str().is_some_and(|name| WITHHELD.contains(&name) || is_git_setting(name)) {
            command.env_remove(name);
        }
    }
    let id = &verifier.id;
    match process::run(command, Vec::new(), Duration::from_secs(verifier.timeout_seconds.get())) {
        Ok(finished) => finished.failure().map(|how| format!("`{id}` {how}\n{}", finished.last_lines(SHOWN_LINES))),
        Err(error) => Some(format!("`{id}` could not start: {error}")),
    }
}

fn is_git_setting(name: &str) -> bool {
    ["GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_", "GIT_CONFIG_PARAMETERS"]
        .iter()
        .any(|start| name.starts_with(start))
}

impl Review<'_> {
    pub(super) fn verification_gate(&self) -> Result<GateResult> {
        let fault = |policy: &Option<Rc<Policy>>| Some(policy.as_ref()?.fault_in(PolicyFile::Settings)?.to_string());
        let mut policy = self.judge.cx.policy_at(Some(self.base))?;
        // The base names no commands that can be read, so a repair is held to those that it brings.
        if let Some(fault_of_base) = fault(&policy) {
            policy = self.judge.cx.policy_at(Some(self.head))?;
            if policy.is_none() || fault(&policy).is_some() {
                return Ok(GateResult::new(Gate::Verification, 0, "", &[fault_of_base]));
            }
        }
        let verifiers = policy.as_ref().map_or(&[][..], |policy| &policy.settings.verify);
        let mut errors = Vec::new();
        if !verifiers.is_empty() {
            let checkout = self.judge.cx.repo.check_out(self.head, &std::env::temp_dir())?;
            errors.extend(verifiers.iter().filter_map(|verifier| run_verifier(verifier, checkout.path())));
        }
        Ok(GateResult::new(Gate::Verification, verifiers.len(), "`verify` commands", &errors))
    }
}
