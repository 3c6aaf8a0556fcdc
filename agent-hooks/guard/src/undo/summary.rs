//! Who has changed which file, summed up from a worktree's changes. The field names are a stored format.

use std::collections::{BTreeMap, HashMap, HashSet};

use saf_repo::Repo;
use saf_rules::action::Authorship;
use saf_rules::document::Version1;
use saf_rules::ids::AgentName;
use saf_rules::undo::{Attribution, ChangeId, Edit, KEEP_SECONDS, Source, Versions};
use saf_snapshot::{Difference, PathState, Unsaved};
use serde::{Deserialize, Serialize};

use super::change::{Change, Entry, has_content, holds_work, version_of};
use super::refs::have_same;

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    version: Version1,
    /// It has the changes before this id.
    pub next: ChangeId,
    pub files: BTreeMap<String, FileHistory>,
    pub stashes: BTreeMap<String, Authorship>,
    /// By the top of each ignored tree.
    pub ignored: BTreeMap<String, OwnIgnored>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct FileHistory {
    pub versions: Versions,
    /// The commit at `HEAD` when the file was last clean.
    pub base: Option<String>,
    /// The blob that an agent last staged for it, and its authors.
    #[serde(default)]
    pub staged: Option<(String, Authorship)>,
    /// The last action left it clean.
    is_clean: bool,
    /// When an action last changed it, in Unix seconds.
    time: i64,
}

#[derive(Serialize, Deserialize)]
pub struct OwnIgnored {
    pub agent: AgentName,
    /// The files in it that have not changed since this time, in nanoseconds, are the agent's.
    pub until: i64,
}

impl FileHistory {
    /// Whether the actions' work was committed or discarded before the file came to hold the uncommitted `version`.
    pub fn has_ended_before(&self, version: &str, repo: &Repo, head: Option<&str>, path: &str) -> bool {
        self.is_clean || !(self.versions.is_current(version) || have_same(repo, [self.base.as_deref(), head], path))
    }
}

impl Summary {
    /// `of_stash` knows the stashes that were made in other worktrees.
    pub fn apply(&mut self, change: &Change, repo: &Repo, of_stash: impl Fn(&str) -> Authorship) {
        let agent = change.agent.as_ref();
        for stash in &change.new_stashes {
            let by_action =
                Authorship { agents: Vec::from_iter(agent.cloned()), has_unknown_author: stash.has_unknown_content };
            let of_files = stash.files.iter().map(|(path, version)| self.authorship(path, version));
            let authorship = of_files.fold(by_action, |all, one| all.and(&one));
            self.stashes.insert(stash.commit.clone(), authorship);
        }
        for ((root, until), agent) in change.own_ignored.iter().zip(agent.into_iter().cycle()) {
            self.ignored.insert(root.clone(), OwnIgnored { agent: agent.clone(), until: *until });
        }

        let moves = Moves::of(self, change);
        for entry in change.entries.iter().filter(|entry| !entry.is_directory()) {
            let Entry { file, attribution, from_stash, .. } = entry;
            let source = match from_stash {
                _ if !has_content(&file.after) => Source::Deleted,
                _ if change.undoes.is_some() => Source::Restored,
                Some(stash) => Source::BroughtIn(self.stashes.get(stash).cloned().unwrap_or_else(|| of_stash(stash))),
                None => moves.source_of(file).map_or(Source::Written, Source::BroughtIn),
            };
            let before = holds_work(file).then(|| version_of(&file.before));
            let is_own = *attribution == Attribution::Own && agent.is_some();
            let is_new = !self.files.contains_key(&file.path);
            let history = self.files.entry(file.path.clone()).or_default();
            let has_ended = |it: &&str| history.has_ended_before(it, repo, change.base.as_deref(), &file.path);
            let restart = before.as_deref().filter(|before| is_new || has_ended(before));
            restart.into_iter().for_each(|before| history.versions.start_again(before));
            if before.is_none() || restart.is_some() {
                history.base.clone_from(&change.base);
            }
            (history.time, history.is_clean) = (change.time.unix(), file.is_committed && change.undoes.is_none());
            let after = version_of(&file.after);
            history.versions.apply(Edit { before: before.as_deref(), after: &after, agent, is_own, source });
        }
        let files = change.entries.iter().map(|entry| &entry.file).filter(|file| holds_work(file));
        let earlier = HashMap::<_, _>::from_iter(files.map(|file| (&file.path, &file.before)));
        for (path, blob) in &change.own_staged {
            let Some(history) = self.files.get_mut(path) else { continue };
            let before = earlier.get(path).map(|state| version_of(state));
            history.staged = Some((blob.clone(), history.versions.authorship_since(before.as_deref())));
        }
    }

    fn authorship(&self, path: &str, version: &str) -> Authorship {
        self.files.get(path).map_or_else(Authorship::unknown, |history| history.versions.authorship(version))
    }

    pub fn forget_old_files(&mut self, now: i64) {
        self.files.retain(|_, history| now - history.time < KEEP_SECONDS);
    }
}

/// The uncommitted content that one change took from its paths, and may have put at others.
struct Moves {
    by_hash: HashMap<String, Authorship>,
    /// The authors of the deleted files whose content is at no other path. It may have been moved and edited.
    of_vanished: Option<Authorship>,
}

impl Moves {
    fn of(summary: &Summary, change: &Change) -> Self {
        let files = || change.entries.iter().map(|entry| &entry.file);
        let arrived = HashSet::<_>::from_iter(files().filter_map(|file| file.after.sha256()));
        let mut moves = Self { by_hash: HashMap::new(), of_vanished: None };
        for file in files().filter(|file| holds_work(file)) {
            let authorship = summary.authorship(&file.path, &version_of(&file.before));
            let known = match file.before.sha256().filter(|hash| arrived.contains(hash)) {
                Some(hash) => moves.by_hash.entry(hash.to_owned()).or_insert_with(Authorship::nobody),
                None if !has_content(&file.after) => moves.of_vanished.get_or_insert_with(Authorship::nobody),
                None => continue,
            };
            *known = authorship.and(known);
        }
        moves
    }

    fn source_of(&self, file: &Difference) -> Option<Authorship> {
        if file.unsaved == Some(Unsaved::MovedHere) {
            return Some(Authorship::unknown());
        }
        let exact = file.after.sha256().and_then(|hash| self.by_hash.get(hash));
        exact.or(self.of_vanished.as_ref().filter(|_| file.before == PathState::Absent)).cloned()
    }
}
