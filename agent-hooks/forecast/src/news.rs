//! What an agent has yet to hear about the other lines of work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

use saf_engine::{Context, Result};
use saf_repo::Id;
use saf_report::forecast::{Finding, Party};
use saf_rules::forecast::{Found, Occasion, Update};
use saf_rules::ids::AgentName;
use saf_rules::path::RepoPath;
use saf_store::{Memo, stamp};

use crate::compare::{Comparer, Comparison, Outcome};
use crate::lines::{ALWAYS_DONE, Line, Lines};
use crate::state::{Heard, Others, WorktreeState, lock};

/// It is reached when little is cached yet, or many files have changed. Later calls do the rest.
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// What an action has changed in one worktree.
#[derive(Clone, Debug, Default)]
pub struct Changed {
    /// The files that it found or left uncommitted.
    pub paths: BTreeSet<String>,
    /// The commits at `HEAD` before and after it, if it may have made some.
    pub commits: Option<(Id, Id)>,
}

/// One call of an agent's hook.
pub struct Action<'a> {
    pub agent: &'a AgentName,
    pub changed: Changed,
    /// Whether a note would reach the agent now. One about another worktree's change waits, since it may cease to hold.
    pub can_hear: bool,
    /// Whether it may take the time for what earlier calls have left.
    pub may_catch_up: bool,
    /// The agents that have uncommitted changes in a file of this worktree.
    pub authors: &'a dyn Fn(&str) -> Vec<AgentName>,
}

/// Each finding is returned once, so the caller must pass it on. Usually there is none, and it reads one small file.
pub fn news(cx: &Context, action: &Action) -> Result<Vec<Finding>> {
    let (top, state) = (cx.work_dir()?, WorktreeState::read(cx.local()));
    let mut due = BTreeMap::from_iter(state.open.due(action.agent, |path| stamp(top.join(path))));
    due.retain(|_, occasion| action.can_hear || *occasion != Occasion::Announced);
    let deferred = state.deferred(action.agent).filter(|_| action.may_catch_up);
    due.extend(action.changed.paths.iter().chain(deferred).map(|path| (path.clone(), Occasion::Edited)));
    if due.is_empty() && action.changed.commits.is_none() {
        return Ok(Vec::new());
    }
    cx.repo().objects().without_fetching(|| {
        let (memo, deadline) = (Memo::of(cx.local()), Instant::now() + TIME_LIMIT);
        let lines = Lines::read(cx, &memo, Some(deadline))?;
        let mut run = Run { cx, top, action, state, due, compared: Vec::new(), deleted: None };
        let me = lines.as_ref().and_then(|lines| Some((lines, lines.at(top)?)));
        match me {
            Some((lines, me)) => run.compare(lines, me, deadline),
            None => run.due.clear(),
        }
        Ok(run.record(me))
    })
}

struct Run<'a> {
    cx: &'a Context,
    top: &'a Path,
    action: &'a Action<'a>,
    /// As it was read, without the lock.
    state: WorktreeState,
    /// The files that have not been compared with every party.
    due: BTreeMap<String, Occasion>,
    compared: Vec<Compared<'a>>,
    deleted: Option<(String, String)>,
}

struct Compared<'a> {
    path: String,
    occasion: Occasion,
    stamp: String,
    comparison: Comparison<'a>,
}

/// A party has changed a file too.
struct Meeting<'a> {
    path: &'a str,
    key: String,
    outcome: Option<&'a Outcome<'a>>,
}

impl<'a> Run<'a> {
    fn compare(&mut self, lines: &'a Lines<'a>, me: &'a Line, deadline: Instant) {
        // What Git has put into the files so far is not this worktree's work.
        if me.files().is_none() {
            return;
        }
        let (committed, has_landed) = self.committed(lines, me).unwrap_or_default();
        self.due.extend(committed.iter().map(|path| (path.clone(), Occasion::Edited)));
        let is_deleted = |path: &&String| {
            self.top.join(path).symlink_metadata().is_err()
                && lines.repo.objects().has_path(Some(me.tip), &RepoPath::new(path.as_str())).unwrap_or(false)
        };
        let head = me.tip.to_string();
        self.deleted = self.action.changed.paths.iter().find(is_deleted).map(|path| (path.clone(), head.clone()));
        let last = self.deleted.as_ref().or(self.state.deleted.as_ref()).filter(|(_, on)| *on == head);
        let time_limit = (lines.all.len() > ALWAYS_DONE).then_some(deadline);
        let always_done = if time_limit.is_some() { 1 } else { ALWAYS_DONE };
        let comparer = Comparer { lines, me, deadline: time_limit, last_deleted: last.map(|(path, _)| path.clone()) };

        let mut due = Vec::from_iter(self.due.clone());
        due.sort_by_key(|(path, _)| !self.action.changed.paths.contains(path));
        for (path, occasion) in due {
            if self.compared.len() >= always_done && Instant::now() > deadline {
                break;
            }
            let stamp = stamp(self.top.join(&path));
            let is_known = |party: &Line| self.state.open.has_told(self.action.agent, &path, &party.key);
            let found = comparer.compare(&RepoPath::new(&*path), has_landed && committed.contains(&path), is_known);
            // Trying an unreadable file again would only slow each later call.
            let comparison = found.unwrap_or(Comparison { outcomes: Vec::new(), is_complete: true });
            if comparison.is_complete {
                self.due.remove(&path);
            }
            self.compared.push(Compared { path, occasion, stamp, comparison });
        }
    }

    /// The files of the commits that the action has made, and whether those are on the protected branch already.
    fn committed(&self, lines: &Lines, me: &Line) -> Option<(BTreeSet<String>, bool)> {
        let (repo, (old, new)) = (lines.repo, self.action.changed.commits?);
        let (has_landed, mut old) = (me.work.commits() == 0, old);
        if has_landed {
            // A pull has brought other people's commits, and the agent's own are those on top of them.
            let (made, began_at) = (repo.refs().committed_on(me.local_ref()?).ok()?, std::mem::replace(&mut old, new));
            while old != began_at && made.contains(&old) {
                old = repo.objects().commit(old).ok()?.first_parent()?;
            }
        }
        let tree = |commit| repo.objects().tree_of(Some(commit)).ok();
        let changes = repo.diff_trees(tree(old)?, tree(new)?).ok()?.into_iter().map(|change| change.path);
        let own = changes.filter(|path| has_landed || me.work.may_change(path.as_bytes()));
        Some((own.filter_map(|path| String::from_utf8(path.as_bytes().to_vec()).ok()).collect(), has_landed))
    }

    /// Stores what has been found, and returns what of it is news.
    fn record(&self, me: Option<(&Lines, &Line)>) -> Vec<Finding> {
        let (local, agent) = (self.cx.local(), self.action.agent);
        let mut meetings = self.meetings();
        if !meetings.is_empty() {
            Heard::read(local, agent).keep_new(&mut meetings, |it| (it.path, &it.key));
        }
        let mut state = self.state.clone();
        self.update(&mut state);
        if meetings.is_empty() && state == self.state {
            return Vec::new();
        }

        // Without the lock a note may be repeated, which is better than none.
        let _lock = lock(local);
        let mut state = WorktreeState::read(local);
        let updates = self.update(&mut state);
        state.save(local);
        if !meetings.is_empty() {
            let mut heard = Heard::read(local, agent);
            heard.keep_new(&mut meetings, |it| (it.path, &it.key));
            heard.save(local, agent);
        }

        let mut others = Others::new(self.cx.repo().common_dir());
        let mut findings = Vec::new();
        for ((Compared { path, comparison, .. }, update), (lines, me)) in
            self.compared.iter().zip(updates).zip(me.into_iter().cycle())
        {
            for outcome in &comparison.outcomes {
                if update.announce.contains(&outcome.party.key) {
                    others.edit(outcome.party, |state| state.open.announce(&outcome.path.to_string()));
                }
                if update.tell.contains(&outcome.party.key) {
                    // A renamed file is compared under both its names.
                    let finding = self.conflict(path, outcome, others.party(lines, outcome.party));
                    findings.extend((!findings.contains(&finding)).then_some(finding));
                }
            }
            for party in lines.all.iter().filter(|line| update.resolved.contains(&line.key)) {
                others.edit(party, |state| state.open.resolve(path, &me.key));
            }
        }
        for Meeting { path, key, outcome } in meetings {
            let party = match outcome.zip(me) {
                Some((outcome, (lines, _))) => Some(others.party(lines, outcome.party)),
                None => key.trim_start().parse().ok().map(Party::Agent),
            };
            let is_fetched = outcome.is_none_or(|outcome| outcome.is_fetched);
            findings.extend(party.map(|party| Finding { path: path.to_owned(), party, conflict: None, is_fetched }));
        }
        others.save();
        findings
    }

    /// The parties whose changes merge with the agent's, and the other agents that have changed its files here.
    fn meetings(&self) -> Vec<Meeting<'_>> {
        let (mut meetings, Action { agent, changed, authors, .. }) = (Vec::new(), self.action);
        for path in changed.paths.iter().filter(|_| self.state.has_agent_other_than(agent)) {
            let others = authors(path).into_iter().filter(|other| other != *agent);
            // No branch has a space in its name.
            meetings.extend(others.map(|other| Meeting { path, key: format!(" {other}"), outcome: None }));
        }
        for Compared { path, comparison, .. } in self.compared.iter().filter(|it| it.occasion == Occasion::Edited) {
            let clean = comparison.outcomes.iter().filter(|outcome| outcome.conflicts.is_none());
            meetings.extend(clean.map(|it| Meeting { path, key: it.party.key.clone(), outcome: Some(it) }));
        }
        meetings
    }

    /// Returns one update for each compared file.
    fn update(&self, state: &mut WorktreeState) -> Vec<Update> {
        let Action { agent, changed, may_catch_up, .. } = self.action;
        if !changed.paths.is_empty() || changed.commits.is_some() {
            state.add_agent(agent);
        }
        state.deleted = self.deleted.clone().or(state.deleted.take());
        let untouched = Vec::from_iter(state.deferred(agent).filter(|_| !may_catch_up).cloned());
        let left = self.due.iter().filter(|(_, occasion)| **occasion == Occasion::Edited).map(|(path, _)| path);
        state.defer(agent, left.chain(&untouched).map(String::as_str));
        let update = |Compared { path, occasion, stamp, comparison }: &Compared| {
            let conflicts = comparison.outcomes.iter().filter(|outcome| outcome.conflicts.is_some());
            let conflicts_with = conflicts.map(|outcome| outcome.party.key.as_str()).collect();
            let found = Found { occasion: *occasion, stamp, conflicts_with, is_complete: comparison.is_complete };
            state.open.update(agent, path, &found)
        };
        self.compared.iter().map(update).collect()
    }

    fn conflict(&self, path: &str, outcome: &Outcome, party: Party) -> Finding {
        let conflicts = outcome.conflicts.iter().flatten();
        // If the agent has renamed the file, the lines are those under its new name.
        let is_gone = self.top.join(path).symlink_metadata().is_err();
        let renamed = conflicts.clone().find(|conflict| is_gone && !conflict.lines.is_empty());
        let path = renamed.map_or_else(|| path.to_owned(), |conflict| conflict.path.to_string());
        let lines = conflicts.flat_map(|conflict| conflict.lines.clone()).collect();
        Finding { path, party, conflict: Some(lines), is_fetched: outcome.is_fetched }
    }
}
