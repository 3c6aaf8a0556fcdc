//! One case: an input, what to do with it, and the expected result.

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// From a document to its stored form, and its digest on a second line.
    Canon,
    /// From a scope to its normal form.
    Scope,
    /// From a contract without its digest, its scopes and lists not yet normalized, to its stored form.
    Seal,
    /// From a request to the stored form of its contract, under the vectors' policy.
    Compile,
    /// From lease events, one a line, to the canonical form of their state.
    Replay,
    /// From `[schema name, review record]` to its stored form with fresh digests, and its digest on a second line.
    Record,
}

#[derive(Clone, Serialize)]
pub enum Expected {
    Rejected,
    /// Accepted with any output, so long as every encoder gives the same.
    Accepted,
    Output(String),
}

pub struct Case {
    pub name: String,
    pub operation: Operation,
    pub input: Vec<u8>,
    pub expected: Expected,
    /// Whether it may be sent to `saf` in one array with other cases. For that it must be valid, and mean the same as
    /// an item of an array.
    pub may_batch: bool,
}

/// The canonical form of a record. `serde_json` sorts keys by UTF-8, which is right only because a record's keys are
/// ASCII.
pub(crate) fn sorted_text(mut record: Value) -> String {
    record.sort_all_objects();
    record.to_string()
}
