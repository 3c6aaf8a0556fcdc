//! A work item, and what becomes of it after an attempt has failed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use saf_rules::code::Code;
use saf_rules::ids::TaskId;
use saf_rules::policy::gaffer::WorkerClass;
use saf_rules::run::Work;
use serde::{Deserialize, Serialize};

use crate::step::FailureRecord;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum ItemState {
    /// It waits for the items that it depends on.
    Pending,
    Ready,
    /// Others hold paths of its scopes.
    Waiting,
    Running,
    Verifying,
    Verified,
    /// The strong worker has tried it, and may not try again.
    Failed,
    /// Another attempt would not help.
    Blocked,
    /// The run stopped before the item was done.
    Cancelled,
}

impl ItemState {
    pub fn is_in_attempt(self) -> bool {
        matches!(self, Self::Running | Self::Verifying)
    }

    pub fn is_final(self) -> bool {
        matches!(self, Self::Verified | Self::Failed | Self::Blocked | Self::Cancelled)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub work: Work,
    pub task_id: TaskId,
    pub state: ItemState,
    pub class: WorkerClass,
    pub attempts: u64,
    pub failures_in_class: u64,
    pub failure: Option<FailureRecord>,
    /// Whether the ledger may have a live lease for it. It is set before the claim, in case the run is killed then.
    pub may_hold_lease: bool,
    /// Whether the ledger may have its task, live or ended.
    pub was_claimed: bool,
    /// What the guard had counted for its task after the last attempt.
    pub metered: BTreeMap<String, u64>,
    pub changed_files: Vec<String>,
    /// Its commit, and that commit's diff digest.
    pub commit: Option<(String, String)>,
    /// When its state last changed, in Unix seconds.
    #[serde(default)]
    pub since: i64,
    /// The top of its checkout, from the claim of its lease to the end of that attempt.
    #[serde(default)]
    pub worktree: Option<PathBuf>,
    /// Who holds its paths, while it is `Waiting`.
    #[serde(default)]
    pub waiting_for: Vec<String>,
}

impl Item {
    pub fn new(work: Work, task_id: TaskId, class: WorkerClass) -> Self {
        Self {
            work,
            task_id,
            state: ItemState::Pending,
            class,
            attempts: 0,
            failures_in_class: 0,
            failure: None,
            may_hold_lease: false,
            was_claimed: false,
            metered: BTreeMap::new(),
            changed_files: Vec::new(),
            commit: None,
            since: 0,
            worktree: None,
            waiting_for: Vec::new(),
        }
    }

    pub fn failure_class(&self) -> Option<Code> {
        self.failure.as_ref().map(|failure| failure.failure_class)
    }

    /// Records a failure, and decides whether the same worker tries again, the strong one takes over, or neither.
    pub fn fail(&mut self, failure: FailureRecord, max_attempts: u64) {
        self.failures_in_class += 1;
        let may_retry = matches!(failure.failure_class, Code::TestFailure | Code::NoChange | Code::EnvironmentFailure);
        if !may_retry && failure.failure_class != Code::CapabilityMismatch {
            self.state = ItemState::Blocked;
        } else if may_retry && self.failures_in_class < max_attempts {
            self.state = ItemState::Ready;
        } else if self.class == WorkerClass::Economy {
            (self.state, self.class, self.failures_in_class) = (ItemState::Ready, WorkerClass::Strong, 0);
        } else {
            self.state = ItemState::Failed;
        }
        self.failure = Some(failure);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::ItemState::{Blocked, Failed, Ready};
    use super::WorkerClass::{Economy, Strong};
    use super::*;

    #[test]
    fn a_failure_retries_escalates_fails_or_blocks() {
        for (class, failures, expected) in [
            (Economy, &[Code::TestFailure][..], (Ready, Economy)),
            (Economy, &[Code::TestFailure, Code::NoChange], (Ready, Strong)),
            (Economy, &[Code::EnvironmentFailure; 3], (Ready, Strong)),
            (Economy, &[Code::TestFailure; 4], (Failed, Strong)),
            (Economy, &[Code::CapabilityMismatch], (Ready, Strong)),
            (Strong, &[Code::CapabilityMismatch], (Failed, Strong)),
            (Economy, &[Code::ScopeViolation], (Blocked, Economy)),
        ] {
            let work = from_value(json!({"id": "a", "objective": "A", "scopes": ["a"]})).unwrap();
            let mut item = Item::new(work, "TASK-20270102-A".parse().unwrap(), class);
            for code in failures {
                item.fail(from_value(json!({"failure_class": code, "output": ""})).unwrap(), 2);
            }
            assert_eq!((item.state, item.class), expected, "{class:?} after {failures:?}");
        }
    }
}
