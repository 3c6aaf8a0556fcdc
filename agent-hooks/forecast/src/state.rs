//! What the forecast remembers of a worktree and of an agent. The field names are a stored format.
//!
//! A missing or damaged file counts as none, which repeats a note at worst.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use saf_report::forecast::Party;
use saf_rules::document::Version1;
use saf_rules::forecast::OpenConflicts;
use saf_rules::hash::quick_hash;
use saf_rules::ids::AgentName;
use saf_store::Local;
use serde::{Deserialize, Serialize};

use crate::lines::{Line, Lines};

const FILE: &str = "forecast.json";
const MUTEX: &str = "forecast.mutex";
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const PART: &str = "also-editing";
const MAX_AGENTS: usize = 8;
const MAX_DEFERRED: usize = 4096;
const MAX_HEARD: usize = 8192;
const DIGITS: usize = 12;

/// Writers hold it for the whole clone, since one worktree writes to the state of another.
pub fn lock(local: &Local) -> Option<File> {
    saf_store::hold(&local.shared_directory().join(MUTEX), LOCK_TIMEOUT).ok()?
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WorktreeState {
    version: Version1,
    pub open: OpenConflicts,
    /// The agents that have changed files here, the latest last.
    agents: Vec<AgentName>,
    /// The changes that have still to be compared: there was no time, or a merge or a rebase was under way.
    deferred: BTreeSet<(AgentName, String)>,
    /// The last committed file that an agent has deleted, and the commit that was at `HEAD` then.
    pub deleted: Option<(String, String)>,
}

impl WorktreeState {
    pub fn read(local: &Local) -> Self {
        local.note(FILE).unwrap_or_default()
    }

    pub fn save(&self, local: &Local) {
        // Writing would bring back the directory of a worktree that Git has removed.
        if local.own_directory().parent().is_some_and(|git_dir| git_dir.exists()) {
            let _ = local.set_note(FILE, Some(self));
        }
    }

    pub fn last_agent(&self) -> Option<&AgentName> {
        self.agents.last()
    }

    pub fn has_agent_other_than(&self, agent: &AgentName) -> bool {
        self.agents.iter().any(|other| other != agent)
    }

    pub fn add_agent(&mut self, agent: &AgentName) {
        self.agents.retain(|other| other != agent);
        self.agents.push(agent.clone());
        self.agents.drain(..self.agents.len().saturating_sub(MAX_AGENTS));
    }

    pub fn deferred(&self, agent: &AgentName) -> impl Iterator<Item = &String> {
        self.deferred.iter().filter(move |(by, _)| by == agent).map(|(_, path)| path)
    }

    pub fn defer<'p>(&mut self, agent: &AgentName, paths: impl Iterator<Item = &'p str>) {
        self.deferred.retain(|(by, _)| by != agent && self.agents.contains(by));
        let room = MAX_DEFERRED.saturating_sub(self.deferred.len());
        self.deferred.extend(paths.take(room).map(|path| (agent.clone(), path.to_owned())));
    }
}

/// The states of the other worktrees, each read and saved once.
pub struct Others<'a> {
    common_dir: &'a Path,
    /// By their Git directories, and with whether they have been edited.
    states: BTreeMap<PathBuf, (WorktreeState, bool)>,
}

impl<'a> Others<'a> {
    pub fn new(common_dir: &'a Path) -> Self {
        Self { common_dir, states: BTreeMap::new() }
    }

    fn of(&mut self, line: &Line) -> Option<&mut (WorktreeState, bool)> {
        let git_dir = &line.worktree.as_ref()?.git_dir;
        let read = || (WorktreeState::read(&Local::at(self.common_dir, git_dir)), false);
        Some(self.states.entry(git_dir.clone()).or_insert_with(read))
    }

    pub fn edit(&mut self, line: &Line, edit: impl FnOnce(&mut WorktreeState)) {
        if let Some((state, is_edited)) = self.of(line) {
            edit(state);
            *is_edited = true;
        }
    }

    pub fn party(&mut self, lines: &Lines, line: &Line) -> Party {
        if std::ptr::eq(line, &lines.protected) {
            return Party::Protected(line.name.clone());
        }
        Party::Branch(line.name.clone(), self.of(line).and_then(|(state, _)| state.last_agent().cloned()))
    }

    pub fn save(self) {
        for (git_dir, (state, _)) in self.states.iter().filter(|(_, (_, is_edited))| *is_edited) {
            state.save(&Local::at(self.common_dir, git_dir));
        }
    }
}

/// The files and parties of which one agent has heard `ALSO_EDITING`.
#[derive(Default, Serialize, Deserialize)]
pub struct Heard {
    version: Version1,
    /// One hash after another, the oldest first. A list would take longer to read.
    hashes: String,
}

impl Heard {
    pub fn read(local: &Local, agent: &AgentName) -> Self {
        local.agents().part(agent, PART).filter(|heard: &Self| heard.hashes.is_ascii()).unwrap_or_default()
    }

    pub fn save(&self, local: &Local, agent: &AgentName) {
        let _ = local.agents().save_part(agent, PART, self);
    }

    /// Drops those of `items` whose file and party it has, and adds the rest.
    pub fn keep_new<T>(&mut self, items: &mut Vec<T>, subject: impl Fn(&T) -> (&str, &str)) {
        let (known, mut new) = (HashSet::<_>::from_iter(self.hashes.as_bytes().chunks(DIGITS)), String::new());
        items.retain(|item| {
            let hash = format!("{:012x}", quick_hash(subject(item)) >> 16);
            let is_new = !known.contains(hash.as_bytes());
            new.extend(is_new.then_some(hash));
            is_new
        });
        self.hashes += &new;
        self.hashes.drain(..self.hashes.len().saturating_sub(MAX_HEARD * DIGITS));
    }
}
