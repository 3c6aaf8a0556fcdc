//! Words what is wrong with a change to the ledger.

use saf_rules::code::Code;
use saf_rules::violation::LedgerViolation;

use crate::problem::Problem;
use crate::situation::Situation;

pub(super) fn to_problem(violation: &LedgerViolation, _situation: &Situation) -> Problem {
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
    }
}
