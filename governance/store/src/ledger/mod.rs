//! The ledger: one Git ref that holds every task, and orders all writers.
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

mod admission;
mod cache;
mod continuity;
mod lease_index;
mod locate;
mod merge;
mod records;
mod refspec;
mod remote;
mod repair;
mod reviews;

pub use self::cache::{FETCHED_REF, SEEN_REF};
pub use self::lease_index::IndexEntry;
pub use self::records::{Branches, Ledger, PushedBranch, RemoteRefs};
pub use self::refspec::remove_refspecs;
pub use self::remote::{LedgerRemote, SyncError, SyncResult};
pub use self::reviews::{Mark, SignedApproval};
