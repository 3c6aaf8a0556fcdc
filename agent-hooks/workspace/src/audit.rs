//! The workspace's entries in the audit log. They never hold the content of a file.

use saf_engine::{Context, Result};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_snapshot::error::{io_error, store_error};
use saf_snapshot::fail_point::step;
use serde_json::json;

use crate::error::{WorkspaceResult, coded_error};
use crate::journal::Journal;
use crate::root::Root;
use crate::view::Transaction;

/// The most paths, and the most problems, in one entry.
const MAX_LOGGED: usize = 20;

pub(crate) fn log(root: &Root, action: &str, journal: &Journal) -> Result<()> {
    write_entry(root, action, journal, &[])
}

/// Logs why `action` did not succeed. The caller reports `problems` even if the log cannot be written.
pub(crate) fn log_problems(root: &Root, action: &str, journal: &Journal, problems: &[Problem]) {
    let _ = write_entry(root, action, journal, problems);
}

/// Ends an operation: returns its transaction, or logs its error and adds the transaction to that.
pub(crate) fn conclude(
    root: &Root,
    action: &str,
    journal: &Journal,
    outcome: WorkspaceResult<()>,
) -> WorkspaceResult<Transaction> {
    let Err(error) = outcome else { return Ok(root.journals().view(journal)) };
    log_problems(root, action, journal, &error.cause.problems);
    Err(error.with_details(root.journals().view(journal)))
}

fn write_entry(root: &Root, action: &str, journal: &Journal, problems: &[Problem]) -> Result<()> {
    let problems = problems.iter().take(MAX_LOGGED);
    let details = json!({
        "action": action,
        "id": journal.id,
        "task_id": root.git().and_then(Context::bound_task_id),
        "command": journal.command,
        "paths": Vec::from_iter(journal.changed().take(MAX_LOGGED).map(|entry| &entry.path)),
        "changes": journal.changed().count(),
        "problems": Vec::from_iter(problems.map(|problem| json!({"code": problem.code, "path": problem.path}))),
    });
    let logged = step().map_err(io_error("the audit log")).and_then(|()| match root.git() {
        Some(cx) => cx.audit("workspace", details),
        None => root.local().audit_log().append("workspace", &details).map_err(store_error),
    });
    logged.map_err(|cause| coded_error(Code::AuditFailed, format!("the audit log cannot be written: {cause}")))
}
