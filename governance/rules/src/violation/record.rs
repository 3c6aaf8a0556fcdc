//! What is wrong with a contract, an approval, a manifest or another record.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RecordViolation {}
