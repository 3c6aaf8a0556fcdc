//! What is wrong with a request to claim, change or end a task.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TaskViolation {}
