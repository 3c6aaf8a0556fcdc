//! A run as callers see it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::ids::{RunId, TaskId};
use saf_rules::risk::Risk;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Route;
use crate::item::{Class, Item, State};
use crate::journal::Journal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    Ready,
    Planned,
    Blocked,
    Running,
    Interrupted,
}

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
    pub review: Option<Value>,
    pub usage: BTreeMap<String, u64>,
    pub evidence: Option<PathBuf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ItemReport {
    pub id: String,
    pub state: State,
    pub task_id: TaskId,
    pub class: Class,
    pub attempts: u64,
    pub scopes: Vec<saf_rules::scope::Scope>,
    pub changed_files: Vec<String>,
    pub commit: Option<String>,
    pub failure_class: Option<Code>,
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
            failure_class: item.failure.as_ref().map(|failure| failure.failure_class),
        }
    }
}

impl Journal {
    /// `otherwise` is its status if it has not finished.
    pub fn report(&self, otherwise: Status) -> Report {
        let ended = self.items.iter().filter(|item| matches!(item.state, State::Failed | State::Blocked));
        let failures =
            ended.filter_map(|item| Some(item.failure.as_ref()?.problems(&format!("item `{}`", item.work.id))));
        let mut problems = [self.problems.clone(), failures.flatten().collect()].concat();
        // The causes come before their consequences.
        problems.sort_by_key(|problem| problem.code == Code::DependencyFailure);
        Report {
            run_id: self.run_id.clone(),
            status: self.outcome.unwrap_or(otherwise),
            intent: self.intent.clone(),
            route: self.route,
            capsule: self.capsule.as_ref().map(|capsule| capsule.id.clone()),
            risk: self.risk,
            base_sha: self.base_sha.clone(),
            head_sha: self.head_sha.clone(),
            branch: self.has_branch.then(|| self.branch()),
            items: self.items.iter().map(ItemReport::from).collect(),
            review: self.review.clone(),
            usage: self.usage(),
            evidence: self.evidence.clone(),
            problems,
        }
    }
}
