//! The records that take risky work into a protected ref, and the rules that weigh them.

mod approval;
mod attestation;
mod code_owners;
mod gates;
mod host_reviews;
mod manifest;
mod operation;
mod publication;
mod record;
mod run;
mod signers;
mod subject;

pub use self::approval::{APPROVAL_SECONDS, Approval, ApprovalKind, Reviewer};
pub use self::attestation::Attestation;
pub use self::code_owners::{CodeOwners, Owner};
pub use self::gates::{Gate, GateResult, Verdict};
pub use self::host_reviews::{Candidate, HostReview, Stance, UnderReview, standing_approvals};
pub use self::manifest::{CheckVerdict, Decision, Manifest, NetworkEvent, ToolEvent};
pub use self::operation::{Operation, OperationStatus};
pub use self::publication::{Eligibility, evaluate_publication};
pub use self::record::Record;
pub use self::run::{RunContract, RunState};
pub use self::signers::{ALLOWED_SIGNERS, principals_of};
pub use self::subject::{Subject, Target, is_same_person, mixes_controls_with_code};
