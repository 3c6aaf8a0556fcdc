//! Reads the ledger for `saf task list` and `show`.

use std::rc::Rc;

use saf_rules::ids::TaskId;
use saf_rules::problem::Code;
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use saf_store::ledger::Ledger;

use super::{find, no_task_here};
use crate::{Context, Error, Result};

pub struct Snapshot<'c> {
    cx: &'c Context,
    ledger: Ledger<'c>,
    /// Whether this is the clone's cache, which the remote has not just confirmed.
    pub is_cached: bool,
    /// Why the remote could not be asked.
    pub offline: Option<Error>,
    pub confirmed_at: Option<Timestamp>,
}

/// A fresh ledger, or the cached one if `cached` or when the remote does not answer.
pub fn snapshot(cx: &Context, cached: bool) -> Result<Snapshot<'_>> {
    let authority = cx.authority(&cx.current_policy()?);
    let fresh = (!cached).then(|| authority.fresh().map_err(Error::from));
    let (ledger, offline) = match fresh {
        Some(Err(error)) if error.has(Code::LedgerUnreachable) => (authority.cached()?, Some(error)),
        Some(fresh) => (fresh?, None),
        None => (authority.cached()?, None),
    };
    Ok(Snapshot { cx, ledger, is_cached: cached || offline.is_some(), offline, confirmed_at: authority.confirmed_at() })
}

impl Snapshot<'_> {
    /// The live tasks, or with `all` every task.
    pub fn tasks(&self, all: bool) -> Result<Vec<Rc<Task>>> {
        Ok(if all { self.ledger.all_tasks()? } else { self.ledger.live_tasks(&saf_store::now(), |_| true)? })
    }

    /// The task `id`, or this worktree's.
    pub fn task(&self, id: Option<&TaskId>) -> Result<Rc<Task>> {
        let bound_to = self.cx.worktree_under(&self.ledger)?.binding.map(|binding| binding.lease.task);
        find(&self.ledger, id.or(bound_to.as_ref()).ok_or_else(no_task_here)?)
    }
}
