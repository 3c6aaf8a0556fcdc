//! Words what is wrong with a contract, an approval, a manifest or another record.

use saf_rules::violation::RecordViolation;

use crate::problem::Problem;
use crate::situation::Situation;

pub(super) fn to_problem(violation: &RecordViolation, _situation: &Situation) -> Problem {
    match *violation {}
}
