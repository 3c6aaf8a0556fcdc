//! `saf status`: this worktree's task, its budgets, and the other tasks.

use std::collections::BTreeMap;
use std::time::Duration;

use saf_report::Problem;
use saf_rules::secrets::{redact, without_tokens};
use saf_rules::time::Timestamp;
use serde::Serialize;

use crate::advice::problems;
use crate::budget::budget_of;
use crate::context::Context;
use crate::error::Result;
use crate::facts::Gatherer;
use crate::labels::Labels;
use crate::policy::require_readable;
use crate::protected::current_policy;
use crate::tasks::TaskView;

#[derive(Debug, Serialize)]
pub struct Status {
    pub task: Option<TaskView>,
    pub joined: bool,
    pub seconds_left: Option<i64>,
    pub budgets: BTreeMap<&'static str, Budget>,
    /// Uncommitted paths that the task does not cover.
    pub outside_scope: Vec<String>,
    pub other_tasks: Vec<TaskView>,
    pub ledger: LedgerAge,
    /// What would stop any work here.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize)]
pub struct Budget {
    pub used: u64,
    pub limit: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct LedgerAge {
    /// `None` if the ledger is local.
    pub remote: Option<String>,
    pub confirmed_at: Option<Timestamp>,
    pub age_seconds: Option<i64>,
}

/// Fetches the ledger, unless the cached one is at most `max_age` seconds old. It gives up after `timeout`, and returns
/// whether the cached ledger is now fresh.
pub fn refresh_ledger(cx: &Context, max_age: Option<i64>, timeout: Duration) -> Result<bool> {
    let ledger_remote = cx.ledger_remote(&current_policy(cx)?);
    let age = ledger_remote.confirmed_at().map(|time| saf_store::now().unix() - time.unix());
    Ok(age.zip(max_age).is_some_and(|(age, max_age)| age <= max_age) || ledger_remote.refresh_within(timeout))
}

/// Goes by the cached ledger, unless a claim here was interrupted.
pub fn status(cx: &Context) -> Result<Status> {
    cx.work_dir()?;
    let policy = current_policy(cx)?;
    let ledger_remote = cx.ledger_remote(&policy);
    if cx.local().worktree()?.claiming {
        // The claim may have reached the remote. If that does not answer, go on with the cached ledger.
        let _ = ledger_remote.fresh();
    }
    let gatherer = Gatherer::offline(cx)?;
    let (task, now) = (gatherer.bound_task()?, gatherer.now().unix());
    let (mut budgets, mut outside_scope, mut stopped) = (BTreeMap::new(), Vec::new(), None);
    if let Some(task) = &task {
        let view = budget_of(&gatherer, task)?;
        stopped = view.stop_problem();
        budgets.extend(
            view.used.into_iter().map(|(name, used)| (name, Budget { used, limit: task.contract.limit(name) })),
        );
        let paths = cx.repo().work_tree().uncommitted_paths()?.into_iter();
        let outside =
            paths.filter(|path| !task.covers(path, task.lease().fencing_token) && !policy.settings.is_shared(path));
        outside_scope.extend(outside.map(|path| without_tokens(path.to_string())));
    }
    let others =
        gatherer.ledger().live_tasks(gatherer.now(), |other| task.as_ref().is_none_or(|task| !other.is(task.id())))?;
    let mut found = problems(&gatherer, gatherer.lease_violation()?.as_slice());
    if let Err(error) = require_readable(&policy) {
        found.extend_from_slice(error.problems());
    }
    found.extend(stopped);
    let (confirmed_at, labels) = (ledger_remote.confirmed_at(), Labels::new(cx));
    Ok(Status {
        joined: gatherer.binding().is_some_and(|binding| binding.joined),
        seconds_left: task
            .as_ref()
            .map(|task| if task.lease().terminal { 0 } else { (task.lease().expires_at.unix() - now).max(0) }),
        task: task.as_deref().map(|task| TaskView::new(task, &labels)),
        budgets,
        outside_scope,
        other_tasks: others.iter().map(|other| TaskView::new(other, &labels)).collect(),
        ledger: LedgerAge {
            remote: cx.home_remote().as_deref().map(redact),
            age_seconds: confirmed_at.as_ref().map(|time| now - time.unix()),
            confirmed_at,
        },
        problems: found,
    })
}
