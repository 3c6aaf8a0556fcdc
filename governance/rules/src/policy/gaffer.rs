//! `gaffer` in `.safrs/saf.json`, as it is written. `run::RunSettings` works out what it means for a run.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::document::{self, DocumentError};

/// The section of each policy that has one, the protected branch's first.
///
/// A section that cannot be read is kept as its error, so that it stops a run but no commit.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Map<String, Value>")]
pub struct GafferSettings(Vec<Result<GafferSection, DocumentError>>);

impl From<Map<String, Value>> for GafferSettings {
    fn from(fields: Map<String, Value>) -> Self {
        if fields.is_empty() { Self(Vec::new()) } else { Self(vec![document::from_value(&fields.into())]) }
    }
}

impl GafferSettings {
    pub(crate) fn sections(&self) -> Result<Vec<&GafferSection>, &DocumentError> {
        self.0.iter().map(Result::as_ref).collect()
    }

    pub(super) fn and(&self, other: &Self) -> Self {
        Self([&self.0[..], &other.0].concat())
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct GafferSection {
    pub providers: BTreeMap<String, WrittenProvider>,
    pub workers: BTreeMap<WorkerClass, String>,
    pub planner: Option<String>,
    pub reviewer: Option<String>,
    pub budgets: BTreeMap<String, u64>,
    pub max_parallel: Option<NonZeroU64>,
    pub max_attempts: Option<NonZeroU64>,
    pub max_worker_calls: Option<NonZeroU64>,
    pub timeout_seconds: Option<NonZeroU64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenProvider {
    pub command: Option<Vec<String>>,
    pub builtin: Option<BuiltIn>,
    pub model: Option<String>,
}

/// Which of the two workers does an item: the cheap one, or the one for hard items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum WorkerClass {
    Economy,
    Strong,
}

/// A client that Gaffer knows how to call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BuiltIn {
    Claude,
    Codex,
}

impl BuiltIn {
    /// The name of its program, and of its adapter.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }
}
