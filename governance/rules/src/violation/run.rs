//! What is wrong with a step of a Gaffer run.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunViolation {}
