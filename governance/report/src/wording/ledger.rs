//! Words what is wrong with a change to the ledger.

use saf_rules::code::Code;
use saf_rules::violation::{FileFault, LedgerViolation, TaskFault};

use super::record::record_messages;
use super::task::task_reason;
use crate::problem::Problem;
use crate::situation::Situation;

pub(super) fn to_problem(violation: &LedgerViolation, _situation: &Situation) -> Problem {
    let invalid = |message: String| Problem::new(Code::LedgerInvalid, message);
    match violation {
        LedgerViolation::Rewritten { remote, name, gone } => {
            let what = if *gone { "is gone" } else { "no longer contains what this clone has seen" };
            Problem::new(Code::LedgerRewritten, format!("`{name}` on remote `{remote}` {what}"))
                .fix("saf doctor --repair")
        }
        LedgerViolation::Rewound { name } => {
            Problem::new(Code::LedgerRewritten, format!("this push would delete or rewind the ledger, `{name}`"))
                .fix("git fetch")
        }
        LedgerViolation::Unreadable(error) => invalid(error.clone()),
        LedgerViolation::UnknownFileInHistory { commit } => {
            invalid(format!("commit {commit}: a ledger has no such file as it adds"))
        }
        LedgerViolation::SecretInHistory { commit } => invalid(format!("commit {commit}: it holds a secret")),
        LedgerViolation::File { path, fault } => invalid(format!("`{path}`: {}", file_fault(fault))),
        LedgerViolation::Task { id, fault } => invalid(format!("{id}: {}", task_fault(fault))),
    }
}

fn file_fault(fault: &FileFault) -> String {
    let message = match fault {
        FileFault::NotAFile => "it is not a file",
        FileFault::Unknown => "a ledger has no such file",
        FileFault::ChangedOrRemoved => "a record may not be changed or removed",
        FileFault::Misplaced => "it is out of place",
        FileFault::Unsigned => "it is not signed",
        FileFault::NotASignature => "it is not the signature of a record",
        FileFault::Unreadable(error) => error,
        FileFault::Invalid(violation) => return record_messages(std::slice::from_ref(violation)).concat(),
    };
    message.to_owned()
}

fn task_fault(fault: &TaskFault) -> String {
    match fault {
        TaskFault::Removed => "it has been removed".into(),
        TaskFault::EventsRewritten => "its events have been rewritten".into(),
        TaskFault::EventRefused { sequence, reasons } => {
            format!("event {sequence}: {}", Vec::from_iter(reasons.iter().map(task_reason)).join("; "))
        }
        TaskFault::EventChangesTooMuch { sequence, event_type } => {
            format!("event {sequence}: it changes more than a {event_type} may")
        }
        TaskFault::Refused(violation) => task_reason(violation),
        TaskFault::LeaseTooLong(expires_at) => format!("its lease lasts until {expires_at}, beyond `max_expiry_hours`"),
        TaskFault::ScopesBeyondContract => "its lease has scopes that its contract has not".into(),
        TaskFault::ContractChangedWithoutLease => "its contract changes without a new lease".into(),
        TaskFault::InvalidContract(violation) => record_messages(std::slice::from_ref(violation)).concat(),
        TaskFault::WronglyArchived => "a task is archived when it has ended, and only then".into(),
        TaskFault::CountersLowered => "its budget counters go back without a reset".into(),
    }
}
