//! One event of a task. A task's events, in order, are its chain.

use std::fmt;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use super::State;
use crate::document::Version1;
use crate::ids::{SourceUrl, TaskId, Text};
use crate::scope::Scope;
use crate::time::Timestamp;

pub(super) const DIGEST_FIELD: &str = "event_digest";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum EventType {
    Claim,
    Reclaim,
    Renew,
    Transition,
    Release,
    Expire,
}

impl EventType {
    /// Whether the event starts a lease, and so raises the fencing token.
    pub fn grants_lease(self) -> bool {
        matches!(self, Self::Claim | Self::Reclaim)
    }
}

impl fmt::Display for EventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for EventType {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.to_ascii_uppercase().into_deserializer())
    }
}

/// Who holds a lease.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    pub actor: Text,
    pub worktree_id: Text,
}

// `deserialize_with` makes a nullable field required: serde would read a missing one as null.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Event {
    pub(super) schema_version: Version1,
    pub event_id: Text,
    pub sequence: u64,
    pub event_type: EventType,
    pub task_id: TaskId,
    pub lease_id: Text,
    pub actor: Text,
    pub worktree_id: Text,
    pub scope_prefixes: Vec<Scope>,
    pub occurred_at: Timestamp,
    #[serde(deserialize_with = "Option::deserialize")]
    pub authority_run_url: Option<SourceUrl>,
    pub scope_digest: String,
    pub fencing_token: u64,
    #[serde(deserialize_with = "Option::deserialize")]
    pub previous_state: Option<State>,
    pub next_state: State,
    pub expires_at: Timestamp,
    pub event_digest: String,
}
