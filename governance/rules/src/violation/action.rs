//! What is wrong with an agent's action.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ActionViolation {}
