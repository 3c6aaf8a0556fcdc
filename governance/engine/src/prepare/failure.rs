//! How a `setup` or `verify` command has failed.

use std::io;

use saf_rules::policy::VerifyCommand;
use saf_rules::secrets::redact;

use crate::process::{Ending, Finished};

const MAX_OUTPUT_LINES: usize = 40;

#[derive(Clone, Debug)]
pub struct Failure {
    /// The command's id.
    pub id: String,
    /// A line that says how it failed, and then the end of its output, redacted.
    pub output: String,
    pub could_not_start: bool,
    /// It could not start, or it exited as a shell does that cannot find or run a program.
    pub lacks_a_program: bool,
}

impl Failure {
    /// `how` follows the command's name.
    pub(crate) fn new(command: &VerifyCommand, how: &str) -> Self {
        let (id, output) = (command.id.to_string(), format!("`{}` {how}", command.id));
        Self { id, output, could_not_start: false, lacks_a_program: false }
    }

    /// `None` if the command succeeded.
    pub(crate) fn of(command: &VerifyCommand, outcome: &io::Result<Finished>) -> Option<Self> {
        Some(match outcome {
            Ok(finished) => Self {
                lacks_a_program: matches!(finished.ending, Ending::Exited(Some(126 | 127))),
                ..Self::new(command, &format!("{}\n{}", finished.failure()?, finished.last_lines(MAX_OUTPUT_LINES)))
            },
            Err(error) => {
                let program = command.run.first().map_or("", String::as_str);
                let how = redact(&format!("could not start: `{program}`: {error}"));
                Self { could_not_start: true, lacks_a_program: true, ..Self::new(command, &how) }
            }
        })
    }
}
