//! What is wrong with a change to the ledger.

use super::record::{ContractViolation, RecordViolation};
use super::task::TaskViolation;
use crate::ids::TaskId;
use crate::lease::EventType;
use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LedgerViolation {
    /// The remote's ref `name` lacks what this clone has seen in it, or is `gone`.
    Rewritten {
        remote: String,
        name: String,
        gone: bool,
    },
    /// A push would delete the ledger's ref `name`, or drop commits from it.
    Rewound {
        name: String,
    },
    /// The parse error of a pushed ledger.
    Unreadable(String),
    /// A pushed commit adds a file that has no place in a ledger. Its id is abbreviated.
    UnknownFileInHistory {
        commit: String,
    },
    SecretInHistory {
        commit: String,
    },
    File {
        path: String,
        fault: FileFault,
    },
    Task {
        id: TaskId,
        fault: TaskFault,
    },
}

/// What is wrong with one file of a pushed ledger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileFault {
    /// It is a link or a submodule.
    NotAFile,
    /// A ledger has no file of that name.
    Unknown,
    ChangedOrRemoved,
    /// Its path is not the one that its content gives it.
    Misplaced,
    Unsigned,
    NotASignature,
    /// The parse error of a revocation or a used key.
    Unreadable(String),
    Invalid(RecordViolation),
}

/// What is wrong with the change to one task in a pushed ledger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TaskFault {
    Removed,
    EventsRewritten,
    /// saf would have refused to write this event.
    EventRefused {
        sequence: u64,
        reasons: Vec<TaskViolation>,
    },
    /// saf would have written this event, but with other fields.
    EventChangesTooMuch {
        sequence: u64,
        event_type: EventType,
    },
    /// The task as it now is breaks a rule for claims.
    Refused(TaskViolation),
    LeaseTooLong(Timestamp),
    ScopesBeyondContract,
    ContractChangedWithoutLease,
    InvalidContract(ContractViolation),
    /// It is archived though it has not ended, or the other way round.
    WronglyArchived,
    CountersLowered,
}
