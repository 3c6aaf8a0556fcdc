//! A work item, and what becomes of it after an attempt has failed.

use std::collections::BTreeMap;

use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::ids::TaskId;
use saf_rules::secrets::redact;
use serde::{Deserialize, Serialize};

use crate::plan::Work;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Class {
    Economy,
    Strong,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum State {
    Pending,
    Ready,
    Running,
    Verifying,
    Verified,
    Failed,
    Blocked,
    Cancelled,
}

impl State {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Verified | Self::Failed | Self::Blocked | Self::Cancelled)
    }
}

/// Why an attempt failed. It is also the next attempt's feedback, and holds no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub failure_class: Code,
    /// A line that says why, and then perhaps a command's output.
    pub output: String,
    /// What the rules found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Problem>,
}

impl Failure {
    pub fn new(failure_class: Code, output: impl AsRef<str>) -> Self {
        Self { failure_class, output: redact(output.as_ref().trim_end()), causes: Vec::new() }
    }

    /// The failure that the rules' problems amount to.
    pub fn caused_by(failure_class: Code, mut causes: Vec<Problem>) -> Self {
        const MAX_KEPT: usize = 20;
        causes.truncate(MAX_KEPT);
        let word = |cause: &Problem| {
            format!("{}{}", cause.path.as_ref().map(|path| format!("`{path}`: ")).unwrap_or_default(), cause.message)
        };
        let first = causes.first().map(word).unwrap_or_default();
        // Their fixes are for a worktree that is gone by the time they are read.
        let causes =
            causes.into_iter().map(|cause| Problem { fix: None, alternatives: Vec::new(), commit: None, ..cause });
        Self { causes: causes.collect(), ..Self::new(failure_class, first) }
    }

    /// For a person, about `subject`.
    pub fn problems(&self, subject: &str) -> Vec<Problem> {
        let mut lines = self.output.lines();
        let (first, last) =
            (lines.next().unwrap_or_default(), lines.next_back().map(|line| format!(": {line}")).unwrap_or_default());
        [Problem::new(self.failure_class, format!("{subject}: {first}{last}"))]
            .into_iter()
            .chain(self.causes.clone())
            .collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub work: Work,
    pub task_id: TaskId,
    pub state: State,
    pub class: Class,
    pub attempts: u64,
    pub failures_in_class: u64,
    pub failure: Option<Failure>,
    /// Whether the ledger may have a lease for it. It is set before the claim.
    pub may_hold_lease: bool,
    /// Whether the ledger may have its task at all.
    pub was_claimed: bool,
    /// What the guard had counted for its task after the last attempt.
    pub metered: BTreeMap<String, u64>,
    pub changed_files: Vec<String>,
    /// Its commit, and that commit's diff digest.
    pub commit: Option<(String, String)>,
}

impl Item {
    pub fn new(work: Work, task_id: TaskId, class: Class) -> Self {
        Self {
            work,
            task_id,
            state: State::Pending,
            class,
            attempts: 0,
            failures_in_class: 0,
            failure: None,
            may_hold_lease: false,
            was_claimed: false,
            metered: BTreeMap::new(),
            changed_files: Vec::new(),
            commit: None,
        }
    }

    /// Retries, escalates, fails or blocks it.
    pub fn fail(&mut self, failure: Failure, max_attempts: u64) {
        self.failures_in_class += 1;
        let may_retry = matches!(failure.failure_class, Code::TestFailure | Code::NoChange | Code::EnvironmentFailure);
        self.state = match self.class {
            _ if !may_retry && failure.failure_class != Code::CapabilityMismatch => State::Blocked,
            _ if may_retry && self.failures_in_class < max_attempts => State::Ready,
            Class::Economy => {
                (self.class, self.failures_in_class) = (Class::Strong, 0);
                State::Ready
            }
            Class::Strong => State::Failed,
        };
        self.failure = Some(failure);
    }
}
