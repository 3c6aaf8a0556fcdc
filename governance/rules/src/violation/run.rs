//! What is wrong with a step of a Gaffer run, or with a capsule.

use crate::document::DocumentError;
use crate::ids::TaskId;
use crate::lease::Lease;
use crate::scope::Scope;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunViolation {
    // The settings. A budget or a provider is given by its name.
    SettingsUnreadable(DocumentError),
    /// No budget has this name, or its limit is 0.
    BudgetInvalid(String),
    NoStrongWorker,
    NoVerification,
    ProviderUnknown(String),
    /// It has neither a `command` nor a `builtin`, or fields of both.
    ProviderMalformed(String),
    AdapterInactive(String),
    ProgramMissing {
        provider: String,
        program: String,
    },

    // A capsule. `contract` is the path of its contract.
    CapsuleNotFound {
        contract: String,
    },
    CapsuleUnreadable {
        path: String,
        cause: DocumentError,
    },
    CapsuleVersionUnknown,
    CapsuleIdWrong {
        found: String,
        expected: String,
    },
    CapsuleRiskUnknown,

    // The run as a whole. The first two have its id.
    RunNotFound(String),
    RunActive(String),
    Paused,
    RunOverBudget {
        why: String,
    },
    /// `output` names the command, and says why.
    VerifierCannotStart {
        output: String,
    },
    /// The run has stopped waiting for the paths of `item`. `is_own` if the holder is whoever started the run.
    StillHeld {
        item: String,
        by: Box<Lease>,
        is_own: bool,
    },

    // A call of a provider.
    PermissionChecksOff {
        provider: String,
        flag: &'static str,
    },
    /// `output` is the end of what it printed.
    ProviderFailed {
        provider: String,
        fault: ProviderFault,
        output: String,
    },
    PlannerGaveNoAnswer,

    // The plan. `reasons` say why the risk is that high.
    PlanInvalid(Vec<PlanFault>),
    PlanIsR3 {
        reasons: Vec<String>,
    },
    PlanNeedsReviewer {
        reasons: Vec<String>,
    },

    // An attempt at an item.
    /// The id of an item that this one depends on.
    DependencyNotVerified(String),
    NoAttemptLeft {
        budget: &'static str,
        limit: u64,
    },
    TaskAborted(TaskId),
    TaskOverBudget {
        task: TaskId,
        why: String,
    },
    /// The lease is no longer the one that the attempt began with.
    LeaseChanged(TaskId),
    /// The worker's `status` is `partial` or `failed`.
    WorkerGaveUp {
        status: String,
        summary: String,
    },
    WorkerBlocked {
        summary: String,
    },
    WorkerStatusUnknown,
    NoChange,
    /// At this path, the worker staged a pointer to a repository that is no submodule.
    RepositoryStaged(String),
    ChangeIsR3 {
        reasons: Vec<String>,
    },
    /// The change is riskier than the plan, which blocks the item. Its cause is `ReviewerMissing`.
    ChangeNeedsReviewer {
        reasons: Vec<String>,
    },
    ReviewerMissing {
        reasons: Vec<String>,
    },
    VerificationFailed {
        output: String,
    },
    MergeConflict {
        paths: Vec<String>,
    },

    // The result.
    FinalVerificationFailed {
        output: String,
    },
    TooLargeToReview {
        max_bytes: usize,
    },
    /// `verdict` is JSON text.
    ReviewRejected {
        verdict: String,
        summary: String,
    },
}

/// Why a provider gave no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProviderFault {
    NotStarted(String),
    /// How its process ended, such as by a timeout.
    Process(String),
    NoJson,
    NoJsonInReply,
    NoVerdict,
    ReportedError,
    UsageInvalid,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlanFault {
    Unreadable(DocumentError),
    ItemCount {
        count: usize,
        max: usize,
    },
    Item {
        id: String,
        fault: ItemFault,
    },
    /// The ids of the items that could never start.
    Cycle(Vec<String>),
    /// Why no contract can be compiled for the plan, or for one of its items.
    NoContract(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ItemFault {
    IdInvalid,
    IdRepeated,
    NoObjective,
    NoScope,
    UnknownDependency(String),
    OutsideCapsule(Scope),
}
