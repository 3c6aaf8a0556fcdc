//! Finds the task that a command is about, or refuses.

use std::rc::Rc;

use saf_rules::ids::TaskId;
use saf_rules::task::Task;
use saf_rules::violation::TaskViolation;
use saf_store::ledger::Ledger;

use crate::error::{CommandError, CommandResult};

pub(crate) fn no_task_here() -> CommandError {
    TaskViolation::NoTask.into()
}

pub(crate) fn find(ledger: &Ledger, id: &TaskId) -> CommandResult<Rc<Task>> {
    ledger.task(id)?.ok_or_else(|| TaskViolation::Unknown(id.clone()).into())
}
