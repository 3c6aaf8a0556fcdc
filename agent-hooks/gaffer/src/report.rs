//! What `saf gaffer` shows of a run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::ids::{RunId, TaskId};
use saf_rules::policy::gaffer::WorkerClass;
use saf_rules::risk::Risk;
use saf_rules::run::Route;
use saf_rules::scope::Scope;
use serde::Serialize;
use serde_json::Value;

use crate::item::{Item, ItemState};
use crate::journal::{Journal, Status};

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub run_id: RunId,
    pub status: Status,
    pub intent: String,
    pub route: Option<Route>,
    pub capsule: Option<String>,
    pub risk: Risk,
    pub base_sha: String,
    pub head_sha: String,
    pub branch: Option<String>,
    pub items: Vec<ItemReport>,
    /// Whether what has failed on the result fails on `base_sha` too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fails_on_base: Option<bool>,
    pub review: Option<Value>,
    pub usage: BTreeMap<String, u64>,
    pub evidence: Option<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ItemReport {
    pub id: String,
    pub state: ItemState,
    pub task_id: TaskId,
    pub class: WorkerClass,
    pub attempts: u64,
    pub scopes: Vec<Scope>,
    pub changed_files: Vec<String>,
    pub commit: Option<String>,
    pub failure_class: Option<Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fails_on_base: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waiting_for: Vec<String>,
}

impl From<&Item> for ItemReport {
    fn from(item: &Item) -> Self {
        Self {
            id: item.work.id.clone(),
            state: item.state,
            task_id: item.task_id.clone(),
            class: item.class,
            attempts: item.attempts,
            scopes: item.work.scopes.clone(),
            changed_files: item.changed_files.clone(),
            commit: item.commit.as_ref().map(|(id, _)| id.clone()),
            failure_class: item.failure_class(),
            fails_on_base: item.failure.as_ref().and_then(|failure| failure.fails_on_base),
            waiting_for: item.waiting_for.clone(),
        }
    }
}

impl Report {
    /// `unfinished` is the status to show if the run has not finished.
    pub(crate) fn new(journal: &Journal, unfinished: Status) -> Self {
        let mut problems = journal.problems.clone();
        for item in &journal.items {
            if let (ItemState::Failed | ItemState::Blocked, Some(failure)) = (item.state, &item.failure) {
                problems.extend(failure.problems(&format!("item `{}`", item.work.id)));
            }
        }
        // Show the items that failed before those that only depended on them.
        problems.sort_by_key(|problem| problem.code == Code::DependencyFailure);
        Self {
            run_id: journal.run_id.clone(),
            status: journal.outcome.unwrap_or(unfinished),
            intent: journal.intent.clone(),
            route: journal.route,
            capsule: journal.capsule.as_ref().map(|capsule| capsule.id.clone()),
            risk: journal.risk,
            base_sha: journal.base_sha.clone(),
            head_sha: journal.head_sha.clone(),
            branch: journal.has_branch.then(|| journal.branch()),
            items: journal.items.iter().map(ItemReport::from).collect(),
            fails_on_base: journal.fails_on_base,
            review: journal.review.clone(),
            usage: journal.usage(),
            evidence: journal.evidence.clone(),
            problems,
        }
    }
}
