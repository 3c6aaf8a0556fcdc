//! All that is needed to go on with a run, in `safrs-control-plane/gaffer/RUN-ID/`.
//!
//! ```text
//! run.json    lock    contract.json    evidence.json    attempts/ITEM-N.json    attempts/ITEM-N.patch
//! ```

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use saf_engine::{CommandError, CommandResult, Context};
use saf_report::Problem;
use saf_rules::budget::DIMENSIONS;
use saf_rules::contract::Contract;
use saf_rules::document::{self, Version1};
use saf_rules::ids::RunId;
use saf_rules::review::GateStatus;
use saf_rules::risk::Risk;
use saf_rules::spending::Counters;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::capsule::Capsule;
use crate::item::Item;
use crate::settings::Settings;
use crate::{Route, Status};

const FILE: &str = "run.json";
pub const LOCK: &str = "lock";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Journal {
    pub version: Version1,
    pub run_id: RunId,
    pub started_at_ms: u64,
    pub intent: String,
    pub capsule: Option<Capsule>,
    pub settings: Settings,
    /// Until there is a plan, the one that was asked for.
    pub route: Option<Route>,
    /// Until there is a plan, it has only the budgets.
    pub contract: Contract,
    pub risk: Risk,
    pub base_sha: String,
    /// The tip of the result branch. The journal moves first, and the branch follows.
    pub head_sha: String,
    pub has_branch: bool,
    pub items: Vec<Item>,
    pub counters: Counters,
    pub worker_calls: u64,
    /// Where its worktrees are, for as long as there may be any.
    pub scratch: Option<PathBuf>,
    pub verification: GateStatus,
    pub review: Option<Value>,
    /// What has stopped the run, beyond its items' failures.
    pub problems: Vec<Problem>,
    pub evidence: Option<PathBuf>,
    /// `None` until it has finished.
    pub outcome: Option<Status>,
}

pub fn runs_directory(cx: &Context) -> PathBuf {
    cx.local().shared_directory().join("gaffer")
}

pub fn write_json(path: &Path, record: &impl Serialize) -> CommandResult<()> {
    let content = document::stored_form(record).map_err(CommandError::cannot_check)?;
    Ok(saf_store::replace_private_file(path, content.as_bytes())?)
}

impl Journal {
    pub fn load(directory: &Path) -> CommandResult<Option<Self>> {
        let path = directory.join(FILE);
        let unreadable = |error: &dyn std::fmt::Display| {
            CommandError::cannot_check(format!("cannot read `{}`: {error}", path.display()))
        };
        match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            read => {
                document::from_bytes(&read.map_err(|error| unreadable(&error))?).map_err(|error| unreadable(&error))
            }
        }
    }

    pub fn save(&self, directory: &Path) -> CommandResult<()> {
        write_json(&directory.join(FILE), self)
    }

    pub fn branch(&self) -> String {
        format!("gaffer/{}", self.run_id)
    }

    /// What has been used of each budget. Attempts and retries, which are limited for each item, are summed.
    pub fn usage(&self) -> BTreeMap<String, u64> {
        let used = DIMENSIONS.map(|name| match name {
            "attempts" => (name, self.items.iter().map(|item| item.attempts).sum()),
            "retries" => (name, self.items.iter().map(|item| item.attempts.saturating_sub(1)).sum()),
            _ => (name, self.counters.used(name)),
        });
        used.into_iter().filter(|(_, used)| *used > 0).map(|(name, used)| (name.to_owned(), used)).collect()
    }
}
