//! When a lease is to end.

use crate::policy::Policy;
use crate::time::{Timestamp, Ttl};
use crate::violation::TaskViolation;

const DEFAULT_TTL_SECONDS: i64 = 8 * 3600;

/// What the worker has asked for.
#[derive(Clone, Debug)]
pub enum Expiry {
    /// After 8 hours, or as long as the lease was last given if that is more; never beyond the policy's limit.
    Default,
    After(Ttl),
    At(Timestamp),
}

impl Expiry {
    /// `last_term` is how many seconds the task's lease was last given, if it has had one.
    pub fn resolve(
        &self,
        now: &Timestamp,
        last_term: Option<i64>,
        policy: &Policy,
    ) -> Result<Timestamp, TaskViolation> {
        let expires_at = match self {
            Self::Default => {
                let term = last_term.unwrap_or(0).max(DEFAULT_TTL_SECONDS);
                now.plus(term.min(policy.automation.longest_lease_seconds()))
            }
            Self::After(ttl) => now.plus(ttl.seconds()),
            Self::At(time) => time.clone(),
        };
        let max_hours = policy.automation.max_expiry_hours.get();
        if expires_at.is_beyond(now, max_hours) {
            return Err(TaskViolation::ExpiryTooLate { expires_at, max_hours });
        }
        Ok(expires_at)
    }
}
