//! The parts of a new contract that come from the repository and the ledger.

use saf_rules::ids::TaskId;
use saf_rules::risk::Risk;
use saf_rules::time::Timestamp;
use saf_store::ledger::Ledger;

use crate::context::Context;
use crate::error::Result;

/// The branch and the commit that this worktree is on. Before the first commit, the id is all zeros.
pub(super) fn base(cx: &Context) -> Result<(String, String)> {
    let branch = cx.repo().refs().branch()?.unwrap_or_else(|| "HEAD".to_owned());
    let no_commit = || "0".repeat(cx.repo().objects().empty_tree().to_string().len());
    Ok((branch, cx.repo().refs().head()?.map_or_else(no_commit, |head| head.to_string())))
}

/// The risk that the task has to keep, if it has been claimed before.
pub(super) fn earlier_risk(ledger: &Ledger, id: &TaskId) -> Result<Option<Risk>> {
    Ok(ledger.task(id)?.map(|earlier| earlier.risk_to_keep()))
}

/// The default id for `title`, with a number if that is taken.
pub(super) fn unused_id(ledger: &Ledger, title: &str, now: &Timestamp) -> Result<TaskId> {
    let plain = TaskId::from_title(title, now);
    let (mut id, mut number) = (plain.clone(), 1);
    while ledger.task(&id)?.is_some() {
        number += 1;
        id = plain.numbered(number);
    }
    Ok(id)
}
