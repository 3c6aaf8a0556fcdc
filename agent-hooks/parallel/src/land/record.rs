//! What a worktree remembers between runs of `saf land`. The field names are a stored format.

use std::collections::{BTreeMap, BTreeSet};

use saf_engine::{Context, Result};
use saf_repo::{Id, parse_id};
use saf_rules::code::Code;
use saf_rules::document::Version1;
use serde::{Deserialize, Serialize};

const NOTE: &str = "land.json";

/// An object id, stored in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Sha(pub Id);

impl TryFrom<String> for Sha {
    type Error = &'static str;

    fn try_from(hex: String) -> std::result::Result<Self, Self::Error> {
        parse_id(hex).map(Self).ok_or("not an object id")
    }
}

impl From<Sha> for String {
    fn from(id: Sha) -> Self {
        id.0.to_string()
    }
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    version: Version1,
    /// If this is set when no land runs, one was killed in that step.
    pub running: Option<Running>,
    pub handover: Option<Handover>,
    /// The untracked files that `verify` has left, each with its time then.
    pub leftovers: BTreeMap<String, i64>,
    /// The last merge commit that was made for landing.
    pub merge: Option<Sha>,
    pub offered: Option<Offered>,
    /// The last stop that holds for as long as `HEAD` is this commit.
    pub stopped: Option<(Sha, Code)>,
    /// The last commit that may have been pushed.
    pub pushed: Option<Sha>,
    pub landed: Option<Sha>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Running {
    pub step: Step,
    /// In Unix seconds.
    pub since: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Verify,
    Git,
}

/// A rebase or a merge that has been left to Git.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    pub is_merge: bool,
    pub branch: Option<String>,
    /// Where `HEAD` was before.
    pub head: Sha,
    pub onto: Sha,
    /// The branch that the user has named to land on.
    pub named: Option<String>,
    /// The paths that have had a conflict.
    pub conflicts: BTreeSet<String>,
    pub resolution: Option<Resolution>,
}

/// The last conflict that was resolved in a rebase, from which one that was killed starts again.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolution {
    pub picked: Sha,
    pub parent: Sha,
    pub tree: Sha,
}

/// Work that waits for a reviewer or a pull request.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offered {
    pub head: Sha,
    pub base: Sha,
    /// The remote's branch.
    pub branch: Option<String>,
    /// The reviewer's command.
    pub approve: String,
}

impl Record {
    pub fn of(cx: &Context) -> Self {
        cx.local().note(NOTE).unwrap_or_default()
    }

    /// The caller is the one land that runs in the worktree.
    pub fn update(cx: &Context, change: impl FnOnce(&mut Self)) -> Result<()> {
        let before = Self::of(cx);
        let mut record = before.clone();
        change(&mut record);
        if record == before { Ok(()) } else { Ok(cx.local().set_note(NOTE, Some(&record))?) }
    }
}
