//! Words what is wrong with a request to claim, change or end a task.

use saf_rules::violation::TaskViolation;

use crate::problem::Problem;
use crate::situation::Situation;

pub(super) fn to_problem(violation: &TaskViolation, _situation: &Situation) -> Problem {
    match *violation {}
}
