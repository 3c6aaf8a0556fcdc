//! The journal has all that is needed to resume a run. It is `run.json` in `safrs-control-plane/gaffer/RUN-ID/`:
//!
//! ```text
//! run.json    lock    contract.json    evidence.json    attempts/ITEM-N.json    attempts/ITEM-N.patch
//! ```

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use saf_engine::{Context, Error, Result};
use saf_report::{Problem, record_messages};
use saf_rules::budget::DIMENSIONS;
use saf_rules::capsule::Capsule;
use saf_rules::contract::Contract;
use saf_rules::document::{self, Version1};
use saf_rules::ids::RunId;
use saf_rules::review::{GateStatus, Record};
use saf_rules::risk::Risk;
use saf_rules::run::{Limits, Route, RunSettings};
use saf_rules::secrets::redact_value;
use saf_rules::spending::Counters;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::item::{Item, ItemState};

const FILE: &str = "run.json";
pub const LOCK: &str = "lock";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    Ready,
    Planned,
    Blocked,
    Running,
    Interrupted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Journal {
    pub version: Version1,
    pub run_id: RunId,
    pub started_at_ms: u64,
    pub intent: String,
    pub capsule: Option<Capsule>,
    pub settings: RunSettings,
    /// `None` in the journal of a saf that prepared no checkouts.
    #[serde(default)]
    pub preparing: Option<Preparing>,
    /// Before there is a plan, the route that the user asked for, if any.
    pub route: Option<Route>,
    /// The contract of the whole run. Before there is a plan, it has budgets but no scopes.
    pub contract: Contract,
    pub risk: Risk,
    pub base_sha: String,
    /// The tip of the result branch. It is written before the branch moves, so a resumed run can move the branch.
    pub head_sha: String,
    pub has_branch: bool,
    pub items: Vec<Item>,
    pub counters: Counters,
    pub worker_calls: u64,
    /// The directory of the run's worktrees. It is `None` once they are all removed.
    pub scratch: Option<PathBuf>,
    pub verification: GateStatus,
    /// Whether what has failed on the result fails on the run's base too.
    #[serde(default)]
    pub fails_on_base: Option<bool>,
    pub review: Option<Value>,
    /// What has stopped the run, other than an item's failure.
    pub problems: Vec<Problem>,
    pub evidence: Option<PathBuf>,
    /// `None` until it has finished.
    pub outcome: Option<Status>,
}

/// How the run's checkouts are prepared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Preparing {
    /// The commit whose `.worktreeinclude` and `setup` count.
    pub trusted_sha: String,
    /// Whether they get the included files of the user's worktree.
    pub copies: bool,
}

/// The directory of each run.
pub fn directories(cx: &Context) -> impl Iterator<Item = PathBuf> + use<> {
    runs_directory(cx).read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(|path| path.is_dir())
}

pub fn runs_directory(cx: &Context) -> PathBuf {
    cx.local().shared_directory().join("gaffer")
}

pub fn write_json(path: &Path, record: &impl Serialize) -> Result<()> {
    let content = document::stored_form(record).map_err(Error::new)?;
    Ok(saf_store::replace_private_file(path, content.as_bytes())?)
}

/// Writes `draft` as a record of type `R`, redacted and sealed.
pub fn write_record<R: Record>(path: &Path, draft: &Value) -> Result<()> {
    let record = R::seal_value(redact_value(draft)).map_err(|found| Error::new(record_messages(&found).join("; ")))?;
    write_json(path, &record)
}

impl Journal {
    pub fn load(directory: &Path) -> Result<Option<Self>> {
        let path = directory.join(FILE);
        let unreadable = |cause: String| Error::new(format!("cannot read `{}`: {cause}", path.display()));
        match std::fs::read(&path) {
            Ok(content) => document::from_bytes(&content).map_err(|error| unreadable(error.to_string())),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(unreadable(error.to_string())),
        }
    }

    pub fn save(&self, directory: &Path) -> Result<()> {
        write_json(&directory.join(FILE), self)
    }

    pub fn branch(&self) -> String {
        format!("gaffer/{}", self.run_id)
    }

    pub fn limits(&self) -> Limits {
        Limits::new(&self.settings, &self.contract, &self.counters)
    }

    pub fn is_stopped(&self) -> bool {
        !self.problems.is_empty()
    }

    pub fn all_items_verified(&self) -> bool {
        self.items.iter().all(|item| item.state == ItemState::Verified)
    }

    /// What has been used of each budget. Attempts and retries are those of all items together.
    pub fn usage(&self) -> BTreeMap<String, u64> {
        let used = DIMENSIONS.map(|name| match name {
            "attempts" => (name, self.items.iter().map(|item| item.attempts).sum()),
            "retries" => (name, self.items.iter().map(|item| item.attempts.saturating_sub(1)).sum()),
            _ => (name, self.counters.used(name)),
        });
        used.into_iter().filter(|(_, used)| *used > 0).map(|(name, used)| (name.to_owned(), used)).collect()
    }
}
