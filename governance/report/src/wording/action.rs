//! Words what is wrong with an agent's action.

use saf_rules::violation::ActionViolation;

use crate::problem::Problem;
use crate::situation::Situation;

pub(super) fn to_problem(violation: &ActionViolation, _situation: &Situation) -> Problem {
    match *violation {}
}
