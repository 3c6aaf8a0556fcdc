//! Which file is where in a ledger.
//!
//! ```text
//! format.json                    {"version":1}
//! live/TASK-ID/                  tasks that have not ended
//! archive/XX/TASK-ID/            the rest; XX starts the SHA-256 of the id
//!     contract.json  events.jsonl  branches.json  budget.json
//! approvals/XX/COMMIT/           ID.json  ID.json.sig  ID.revoked
//! evidence/XX/COMMIT/            NUMBER.json
//! operations/XX/DIGEST           an idempotency key that has been used
//! ```

use saf_canon::sha256_hex;
use saf_rules::ids::TaskId;
use saf_rules::review::Approval;

pub(super) const FORMAT: &str = "format.json";

pub(super) const LIVE: &str = "live";
pub(super) const ARCHIVE: &str = "archive";
pub(super) const CONTRACT: &str = "contract.json";
pub(super) const EVENTS: &str = "events.jsonl";
pub(super) const BRANCHES: &str = "branches.json";
pub(super) const BUDGET: &str = "budget.json";

pub(super) const APPROVALS: &str = "approvals";
pub(super) const EVIDENCE: &str = "evidence";
const OPERATIONS: &str = "operations";
pub(super) const REVOKED: &str = ".revoked";

pub(super) fn task_directory(id: &TaskId, has_ended: bool) -> String {
    if has_ended { format!("{ARCHIVE}/{:.2}/{id}", sha256_hex(id.as_str().as_bytes())) } else { format!("{LIVE}/{id}") }
}

/// The task whose file `path` is.
pub(super) fn task_of(path: &str) -> Option<TaskId> {
    let (parent, name) = path.rsplit_once('/').filter(|_| path.starts_with(LIVE) || path.starts_with(ARCHIVE))?;
    let id = parent.rsplit('/').next()?.parse().ok()?;
    let is_in_place = [false, true].into_iter().any(|has_ended| task_directory(&id, has_ended) == parent);
    (is_in_place && [CONTRACT, EVENTS, BRANCHES, BUDGET].contains(&name)).then_some(id)
}

pub(super) fn is_review_file(path: &str) -> bool {
    path.split_once('/').is_some_and(|(top, _)| [APPROVALS, EVIDENCE, OPERATIONS].contains(&top))
}

/// Whether the file at `path` is a revocation or a used key. Losing one would allow again what it forbids.
pub(super) fn is_mark(path: &str) -> bool {
    let top = path.split('/').next();
    top == Some(OPERATIONS) || (top == Some(APPROVALS) && path.ends_with(REVOKED))
}

/// The first two digits make a directory of their own, so that no Git tree grows large.
pub(super) fn sharded(top: &str, hex: &str) -> String {
    format!("{top}/{hex:.2}/{hex}")
}

pub(super) fn approval_path(approval: &Approval, suffix: &str) -> String {
    let name = approval.approval_id.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!("{}/{name}{suffix}", sharded(APPROVALS, approval.subject_sha.as_str()))
}

pub(super) fn key_path(key: &str) -> String {
    sharded(OPERATIONS, &sha256_hex(key.as_bytes()))
}
