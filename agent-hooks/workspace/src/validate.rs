//! Checks that a change is there, and that it is good.

use std::time::Duration;

use saf_engine::process::{self, Ending, Finished};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::secrets::redact_value;
use serde::{Deserialize, Serialize};

use crate::error::io_error;
use crate::fail_point::step;
use crate::journal::Journal;
use crate::{Error, Result, Validator, Workspace};

const SHOWN_LINES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    TimedOut,
    /// It could not start, or was killed.
    Aborted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Validation {
    pub argv: Vec<String>,
    pub result: Outcome,
    pub exit_code: Option<i32>,
}

/// The words of a command, without a secret.
pub(crate) fn redacted(argv: &[String]) -> Vec<String> {
    serde_json::from_value(redact_value(&argv.into())).unwrap_or_default()
}

impl Workspace {
    /// A readback, the settings' commands, the batch's, and a second readback.
    pub(crate) fn validate(&self, journal: &mut Journal) -> Result<()> {
        self.read_back(journal)?;
        journal.validation.clear();
        if self.cx.is_none() {
            // Outside Git the policy counts at once, and an unreadable one would refuse its own rollback.
            Self::open(self.tree.root(), self.options.clone())?;
        }
        if !journal.is_restore {
            self.run_validators(&self.settings.validate, journal)?;
        }
        let own = journal.validate.clone();
        if !own.is_empty() {
            self.watch_validators(journal)?;
            let ran = self.store.with_heartbeat(|| self.run_validators(&own, journal));
            self.record_side_effects(journal, false).and(ran)?;
            self.check_what_commands_changed(journal)?;
        }
        if journal.validation.is_empty() { Ok(()) } else { self.read_back(journal) }
    }

    fn run_validators(&self, validators: &[Validator], journal: &mut Journal) -> Result<()> {
        for validator in validators {
            let (validation, failure) = self.run_validator(validator);
            let command = validation.argv.join(" ");
            journal.validation.push(validation);
            if let Some((how, output)) = failure {
                let error = Error::new(Code::ValidationFailed, format!("`{command}` {how}"));
                return Err(error.with(serde_json::json!({"output": output})));
            }
        }
        Ok(())
    }

    /// Also returns how it failed, and the end of its output.
    fn run_validator(&self, Validator { argv, timeout_seconds }: &Validator) -> (Validation, Option<(String, String)>) {
        let finished =
            process::run(process::command(argv, self.tree.root()), Vec::new(), Duration::from_secs(*timeout_seconds));
        let (result, exit_code) = match finished.as_ref().map(|finished| finished.ending) {
            Ok(Ending::Exited(Some(0))) => (Outcome::Passed, Some(0)),
            Ok(Ending::Exited(Some(code))) => (Outcome::Failed, Some(code)),
            Ok(Ending::TimedOut) => (Outcome::TimedOut, None),
            Ok(Ending::Exited(None)) | Err(_) => (Outcome::Aborted, None),
        };
        let failure = match finished {
            Ok(finished) => finished.failure().map(|how| {
                // A line that has been cut would not be recognised.
                let [stdout, stderr] = self.without_credentials([&finished.stdout, &finished.stderr]);
                (how, Finished { stdout, stderr, ..finished }.last_lines(SHOWN_LINES))
            }),
            Err(error) => Some((format!("could not start: {error}"), String::new())),
        };
        (Validation { argv: redacted(argv), result, exit_code }, failure)
    }

    fn read_back(&self, journal: &Journal) -> Result<()> {
        step().map_err(io_error("the readback"))?;
        let mut problems = Vec::new();
        // Nothing is known of an ignored path but that it is new, and a validator may well rewrite it.
        for entry in journal.entries.iter().filter(|entry| entry.change.is_some() || !entry.is_unsaved) {
            if !entry.after.is(&self.tree.observe(&entry.path)?) {
                problems.push(Problem::new(Code::ReadbackFailed, "it does not hold what was written").at(&entry.path));
            }
        }
        Error::unless_empty(problems)
    }
}
