//! Approvals, the eight gates, evidence and publication.

mod approvals;
mod approve;
mod committed;
mod evidence;
mod gates;
mod host;
mod isolation;
mod operation;
mod proposal;
mod publication;
mod range;
mod recompile;
mod rewritten;
mod ssh;
mod story;
mod verification;

pub use self::approvals::{ApprovalView, list_approvals, revoke};
pub(crate) use self::approvals::{allowed_signers, approvals_among};
pub use self::approve::{ApprovalCheck, Signing, Summary};
pub use self::evidence::{RunFacts, Sealed};
pub use self::host::{AskHost, HostReviews, ReviewNeed};
pub use self::isolation::{Isolation, directory_for_checkouts};
pub use self::operation::{approve_operation, prepare_operation, use_operation};
pub use self::publication::PublicationInputs;
pub use self::range::{Range, Review};
pub(crate) use self::rewritten::{is_rewrite, void_approval};
pub use self::story::{Story, story};
pub use self::verification::run_verifier;
