//! Words what is wrong with a step of a Gaffer run.

use saf_rules::violation::RunViolation;

use crate::problem::Problem;
use crate::situation::Situation;

pub(super) fn to_problem(violation: &RunViolation, _situation: &Situation) -> Problem {
    match *violation {}
}
