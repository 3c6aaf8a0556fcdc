//! Reports faults in the workspace's settings, which `saf_rules::policy` parses.

use saf_engine::{CommandError, CommandResult};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document::DocumentError;
use saf_rules::policy::{Policy, PolicyFile, WorkspaceSettings};

pub(crate) fn of(policy: &Policy) -> CommandResult<WorkspaceSettings> {
    policy.settings.workspace.strictest().map_err(invalid)
}

pub(crate) fn invalid(faults: Vec<DocumentError>) -> CommandError {
    let problem =
        |fault| Problem::new(Code::ConfigInvalid, format!("in `workspace`: {fault}")).at(PolicyFile::Settings.path());
    CommandError::refused(faults.into_iter().map(problem))
}
