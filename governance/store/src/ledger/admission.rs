//! What a server checks before it lets someone move the ledger.

use std::collections::BTreeSet;

use saf_repo::{Commit, Id, Repo, parse_id, short};
use saf_rules::ids::TaskId;
use saf_rules::lease::check_progress;
use saf_rules::policy::Policy;
use saf_rules::secrets::scan;

use super::Ledger;
use super::records::{ARCHIVE, BRANCHES, BUDGET, CONTRACT, EVENTS, FORMAT, LIVE, directory, parse_task};
use super::reviews::is_review_file;
use crate::Result;

impl<'r> Ledger<'r> {
    /// Everything in which the ledger `new` does more than add valid records to `old`, or archive a task.
    pub fn check_update(repo: &'r Repo, old: Option<Id>, new: Id, policy: &Policy) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        for commit in repo.history().new_commits(new, &Vec::from_iter(old))? {
            faults.extend(check_history(repo, &commit)?.map(|fault| format!("commit {}: {fault}", short(commit.id))));
        }
        let (old, new) = (Self::unverified(repo, old), Self::at(repo, Some(new))?);
        let mut tasks = BTreeSet::new();
        for change in repo.diff_trees(old.tree()?, new.tree()?)? {
            let path = change.path.to_string();
            let found = match task_of(&path) {
                _ if change.new.as_ref().is_some_and(|entry| !entry.is_file()) => vec!["it is not a file".to_owned()],
                Some(id) => {
                    tasks.insert(id);
                    continue;
                }
                None if path == FORMAT => continue,
                None if change.old.is_none() => new.check_review_file(&path)?,
                // A repair takes out what was invalid before the server checked.
                None if change.new.is_none() && !old.check_review_file(&path)?.is_empty() => continue,
                None => vec!["a record may not be changed or removed".to_owned()],
            };
            faults.extend(found.iter().map(|fault| format!("`{path}`: {fault}")));
        }
        for id in tasks {
            faults.extend(new.check_task(&old, &id, policy)?.iter().map(|fault| format!("{id}: {fault}")));
        }
        Ok(faults)
    }

    fn check_task(&self, old: &Self, id: &TaskId, policy: &Policy) -> Result<Vec<String>> {
        let before = parse_task(id.as_str(), &old.files_of(id)?).ok();
        let Some(after) = self.task(id)? else {
            return Ok(Vec::from_iter(before.map(|_| "it has been removed".to_owned())));
        };
        let others = self.open_tasks(|other| other.overlaps(&after.lease().scope_prefixes))?;
        let mut faults = check_progress(
            before.as_ref(),
            &after,
            others.iter().map(|task| task.lease()),
            policy,
            &crate::now(),
            saf_report::record_messages,
        );
        if self.repo.objects().entry_at(self.tree()?, &directory(id, !after.lease().terminal))?.is_some() {
            faults.push("a task is archived when it has ended, and only then".to_owned());
        }
        self.branches(id)?;
        let (counters, mut joined) = (self.counters(id)?, self.counters(id)?);
        joined.join(&old.counters(id).unwrap_or_default());
        if joined != counters {
            faults.push("its budget counters go back without a reset".to_owned());
        }
        Ok(faults)
    }
}

/// The ledger's history can never be rewound, so nothing else may get into it.
fn check_history(repo: &Repo, commit: &Commit) -> Result<Option<&'static str>> {
    let mut has_secret = !scan(&commit.message).is_empty();
    for change in repo.diff_trees(repo.objects().tree_of(commit.parents.first().copied())?, commit.tree)? {
        let Some(blob) = change.new.and_then(|entry| parse_id(&entry.id)) else { continue };
        let path = change.path.to_string();
        if path != FORMAT && task_of(&path).is_none() && !is_review_file(&path) {
            return Ok(Some("a ledger has no such file as it adds"));
        }
        has_secret = has_secret || !scan(&repo.objects().blob(blob)?).is_empty();
    }
    Ok(has_secret.then_some("it holds a secret"))
}

/// The task whose file `path` is.
pub(super) fn task_of(path: &str) -> Option<TaskId> {
    let (parent, name) = path.rsplit_once('/').filter(|_| path.starts_with(LIVE) || path.starts_with(ARCHIVE))?;
    let id = parent.rsplit('/').next()?.parse().ok()?;
    let is_in_place = [false, true].into_iter().any(|ended| directory(&id, ended) == parent);
    (is_in_place && [CONTRACT, EVENTS, BRANCHES, BUDGET].contains(&name)).then_some(id)
}
