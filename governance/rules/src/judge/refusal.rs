//! The reasons to refuse a commit or a push, as data.

use crate::ids::TaskId;
use crate::lease::Lease;
use crate::path::RepoPath;
use crate::policy::{PathRisk, PolicyError};
use crate::risk::Risk;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    OutOfScope {
        path: RepoPath,
        task: Lease,
    },
    ScopeHeld {
        path: RepoPath,
        by: Lease,
    },
    RiskExceeds {
        path: RepoPath,
        found: PathRisk,
        task: Lease,
        allowed: Risk,
    },
    /// `alone` says that the last commit would exceed the limit by itself.
    BudgetExceeded {
        task: Lease,
        dimension: &'static str,
        used: u64,
        limit: u64,
        alone: bool,
    },
    LeaseExpired(Lease),
    LeaseLost(Loss),
    TaskRequired {
        paths: Vec<RepoPath>,
    },
    /// `line` is `None` for a file that is a credential by its name.
    SecretFound {
        path: RepoPath,
        kind: &'static str,
        line: Option<usize>,
    },
    /// The change breaks a policy file.
    PolicyBroken(PolicyError),
    /// The policy to judge by is broken, and the change does more than repair it.
    PolicyUnusable(PolicyError),
    ProtectedRef {
        name: String,
        deleted: bool,
    },
    ApprovalRequired {
        name: String,
        risk: Risk,
        path: Option<RepoPath>,
        why: String,
    },
    /// An approval that was meant for the work, and why it does not hold.
    ApprovalInvalid(String),
}

impl Refusal {
    /// The path that could be left out of the work, if one is at fault.
    pub fn path(&self) -> Option<RepoPath> {
        match self {
            Self::OutOfScope { path, .. }
            | Self::ScopeHeld { path, .. }
            | Self::RiskExceeds { path, .. }
            | Self::SecretFound { path, .. } => Some(path.clone()),
            Self::PolicyBroken(fault) => Some(RepoPath::new(fault.file.path())),
            _ => None,
        }
    }

    /// Whether the work can stay as it is, and only needs a review.
    pub fn is_about_approval(&self) -> bool {
        matches!(self, Self::ApprovalRequired { .. } | Self::ApprovalInvalid(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    Replaced { token: u64, by: Lease },
    Aborted(Lease),
    NotInLedger(TaskId),
}
