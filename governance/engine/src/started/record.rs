//! What `saf start` remembers of a worktree. It is among that worktree's own state, and so goes with it.

use std::collections::BTreeSet;

use saf_repo::{Id, LinkedWorktree, parse_id};
use saf_rules::acting::Start;
use saf_rules::document::Version1;
use saf_rules::ids::AgentName;
use saf_rules::prune::IgnoredFiles;
use saf_store::Local;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::Result;

const FILE: &str = "start.json";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Git knows of it, but its files may be missing.
    #[default]
    Added,
    CheckedOut,
    /// The files have been copied, and `setup` has passed.
    Ready,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub version: Version1,
    /// The short name of its branch.
    pub name: String,
    /// False for a worktree that someone else had made in the same place.
    pub is_made_by_start: bool,
    pub stage: Stage,
    /// The commit that it started at.
    pub base: String,
    /// Whether that was the branch's own work, and had not landed then.
    pub has_unlanded_base: bool,
    /// The commit that a person has said yes to.
    pub approved: Option<String>,
    /// The ignored files as `saf start` left them.
    pub left: IgnoredFiles,
    /// The copied files that `.worktreeinclude` singles out. They are the user's, even if they lie among build output.
    #[serde(default)]
    pub copied: BTreeSet<String>,
    /// The agents that have run `saf start` for it.
    pub agents: BTreeSet<AgentName>,
    /// The processes of the commands that have been started there.
    pub commands: Vec<Start>,
}

impl Record {
    pub fn of(local: &Local) -> Option<Self> {
        local.note(FILE)
    }

    pub fn of_linked(cx: &Context, worktree: &LinkedWorktree) -> Option<Self> {
        Self::of(&Local::at(cx.repo().common_dir(), &worktree.git_dir))
    }

    pub fn save(&self, local: &Local) -> Result<()> {
        Ok(local.set_note(FILE, Some(self))?)
    }

    pub fn base(&self) -> Option<Id> {
        parse_id(&self.base)
    }
}
