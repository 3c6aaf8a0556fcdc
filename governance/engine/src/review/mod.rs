//! Approvals, the eight gates, evidence and publication.

mod host;

pub use self::host::{AskHost, HostReviews, ReviewNeed};
