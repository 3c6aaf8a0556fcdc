//! Runs the `verify` commands.

use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use saf_report::GateResult;
use saf_rules::policy::{Policy, PolicyFile, VerifyCommand};
use saf_rules::review::Gate;
use saf_rules::violation::GateViolation;

use super::isolation::{Isolation, directory_for_checkouts};
use super::range::Review;
use crate::{Result, process};

/// A `verify` command runs the change's own code, so it gets no token, and cannot write to the job's summary or steps.
const WITHHELD_VARIABLES: [&str; 7] =
    ["GITHUB_TOKEN", "GH_TOKEN", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE"];
/// How the variables with Git's settings start. They may hold the token that fetches the ledger.
const GIT_SETTINGS: [&str; 4] = ["GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_", "GIT_CONFIG_PARAMETERS"];
const MAX_OUTPUT_LINES: usize = 40;

/// Runs one command in `directory`. If it fails, returns a line that says how, and then the end of its output.
pub fn run_verifier(verifier: &VerifyCommand, directory: &Path, isolation: &Isolation) -> Option<String> {
    let run = || -> io::Result<Option<String>> {
        let mut variables = isolation.environment()?;
        variables.retain(|name, _| !name.to_str().is_some_and(is_withheld));
        let command = |argv: &[String]| {
            let mut command = process::command(argv, directory);
            command.env_clear().envs(&variables);
            command
        };
        let (argv, timeout) = (isolation.redirect(&verifier.run)?, Duration::from_secs(verifier.timeout_seconds.get()));
        let finished = process::run(command(&argv), Vec::new(), timeout)?;
        let failure = finished.failure().map(|how| format!("{how}\n{}", finished.last_lines(MAX_OUTPUT_LINES)));
        Ok(failure.or_else(|| isolation.find_other_checkout(&argv, directory, command)))
    };
    let failure = run().unwrap_or_else(|error| Some(format!("could not start: {error}")));
    failure.map(|how| format!("`{}` {how}", verifier.id))
}

fn is_withheld(name: &str) -> bool {
    WITHHELD_VARIABLES.contains(&name) || GIT_SETTINGS.iter().any(|start| name.starts_with(start))
}

/// Runs the `verify` commands of the base's settings in a fresh checkout of the head.
pub(super) fn verification_gate(review: &Review) -> Result<GateResult> {
    let (repo, policies) = (review.cx().repo(), review.cx().policies());
    let settings_error = |policy: &Option<Rc<Policy>>| policy.as_ref()?.fault_in(PolicyFile::Settings).cloned();
    let mut policy = policies.at(Some(review.base()))?;
    // If the base's settings are unreadable, a change that repairs them is verified by its own commands.
    if let Some(error) = settings_error(&policy) {
        policy = policies.at(Some(review.head()))?;
        if policy.is_none() || settings_error(&policy).is_some() {
            return Ok(GateResult::new(Gate::Verification, 0, &[GateViolation::UnreadablePolicy(error).into()], &[]));
        }
    }
    let verifiers = policy.as_ref().map_or(&[][..], |policy| &policy.settings.verify);
    let mut violations = Vec::new();
    if !verifiers.is_empty() {
        let checkout = repo.worktrees().check_out(review.head(), &directory_for_checkouts(repo)?)?;
        let isolation = Isolation::new(repo, checkout.path(), review.head())?;
        let failures = verifiers.iter().filter_map(|verifier| run_verifier(verifier, checkout.path(), &isolation));
        violations.extend(failures.map(|failure| GateViolation::VerifyFailed(failure).into()));
    }
    Ok(GateResult::new(Gate::Verification, verifiers.len(), &violations, &[]))
}
