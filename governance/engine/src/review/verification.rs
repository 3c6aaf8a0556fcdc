//! Runs the `verify` commands.

use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use saf_rules::policy::{Policy, PolicyFile, VerifyCommand};
use saf_rules::review::{Gate, GateResult};

use super::{Isolation, Review, directory_for_checkouts};
use crate::{Result, process};

/// The change's own code runs, so it gets no token, and no way to write to the job's summary or later steps.
const WITHHELD: [&str; 7] =
    ["GITHUB_TOKEN", "GH_TOKEN", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE"];
const SHOWN_LINES: usize = 40;

/// Runs one command in `directory`. If it fails, returns a line that says how, and then the end of its output.
pub fn run_verifier(verifier: &VerifyCommand, directory: &Path, isolation: &Isolation) -> Option<String> {
    let run = || -> io::Result<Option<String>> {
        let mut environment = isolation.environment()?;
        // Git's settings in the environment may hold the token that fetches the ledger.
        environment.withhold(|name| WITHHELD.contains(&name) || is_git_setting(name));
        let (argv, timeout) = (isolation.redirect(&verifier.run)?, Duration::from_secs(verifier.timeout_seconds.get()));
        let finished = process::run(environment.command(&argv, directory), Vec::new(), timeout)?;
        let failure = finished.failure().map(|how| format!("{how}\n{}", finished.last_lines(SHOWN_LINES)));
        Ok(failure.or_else(|| environment.find_other_checkout(&argv, directory)))
    };
    let failure = run().unwrap_or_else(|error| Some(format!("could not start: {error}")));
    failure.map(|how| format!("`{}` {how}", verifier.id))
}

fn is_git_setting(name: &str) -> bool {
    ["GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_", "GIT_CONFIG_PARAMETERS"]
        .iter()
        .any(|start| name.starts_with(start))
}

impl Review<'_> {
    pub(super) fn verification_gate(&self) -> Result<GateResult> {
        let fault = |policy: &Option<Rc<Policy>>| Some(policy.as_ref()?.fault_in(PolicyFile::Settings)?.to_string());
        let mut policy = self.gatherer.cx().policies().at(Some(self.base))?;
        // The base names no commands that can be read, so a repair is held to those that it brings.
        if let Some(fault_of_base) = fault(&policy) {
            policy = self.gatherer.cx().policies().at(Some(self.head))?;
            if policy.is_none() || fault(&policy).is_some() {
                return Ok(GateResult::new(Gate::Verification, 0, "", &[fault_of_base]));
            }
        }
        let verifiers = policy.as_ref().map_or(&[][..], |policy| &policy.settings.verify);
        let mut errors = Vec::new();
        if !verifiers.is_empty() {
            let repo = self.gatherer.cx().repo();
            let checkout = repo.worktrees().check_out(self.head, &directory_for_checkouts(repo)?)?;
            let isolation = Isolation::new(repo, checkout.path(), self.head)?;
            errors.extend(verifiers.iter().filter_map(|verifier| run_verifier(verifier, checkout.path(), &isolation)));
        }
        Ok(GateResult::new(Gate::Verification, verifiers.len(), "`verify` commands", &errors))
    }
}
