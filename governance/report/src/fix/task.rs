//! Fixes that claim, amend, reclaim or leave a task.

use std::collections::BTreeSet;

use saf_rules::ids::TaskId;
use saf_rules::lease::Lease;
use saf_rules::path::RepoPath;
use saf_rules::quote::shell;
use saf_rules::risk::Risk;
use saf_rules::scope::{self, Scope};

use super::paths::relative;
use super::remedy::Remedy;
use crate::situation::Situation;

/// The scope that `task` would need for `path`: the directory around it if `by_directory`.
pub fn wider_scope(task: &Lease, path: &RepoPath, by_directory: bool) -> Option<Scope> {
    let covering = || Scope::covering(path).map(|scope| scope.directory().filter(|_| by_directory).unwrap_or(scope));
    meant_directory(task, path).or_else(covering)
}

/// The scope that the user probably meant: a directory that did not exist at the claim was taken for a file.
pub(crate) fn meant_directory(task: &Lease, path: &RepoPath) -> Option<Scope> {
    let mut as_directories = task.scope_prefixes.iter().filter_map(|scope| format!("{scope}/").parse().ok());
    as_directories.find(|directory: &Scope| directory.covers(path))
}

/// The scopes to claim for `paths`: for many files, their top directories where those are free.
pub fn scopes_for<'p>(
    paths: impl ExactSizeIterator<Item = &'p RepoPath>,
    is_free: impl Fn(&Scope) -> bool,
) -> Option<Vec<Scope>> {
    const MAX_FILES: usize = 8;
    let by_directory = paths.len() > MAX_FILES;
    let mut scopes = BTreeSet::new();
    for path in paths {
        let narrow = Scope::covering(path)?;
        let top = narrow.as_str().split_once('/').and_then(|(top, _)| format!("{top}/").parse().ok());
        scopes.insert(String::from(top.filter(|top| by_directory && is_free(top)).unwrap_or(narrow)));
    }
    scopes.iter().map(|text| text.parse().ok()).collect()
}

pub(crate) struct TaskFixes<'a>(pub &'a Situation);

impl TaskFixes<'_> {
    pub(crate) fn is_bound_to(&self, id: &TaskId) -> bool {
        self.0.binding.as_ref().is_some_and(|binding| binding.lease.task == *id)
    }

    /// Whether this worktree has the newest token of `task`, as its holder or by joining it.
    pub(crate) fn has_token_of(&self, task: &Lease) -> bool {
        let token = self.0.binding.as_ref().map(|binding| binding.lease.token);
        self.is_bound_to(&task.task_id) && token == Some(task.fencing_token)
    }

    pub(crate) fn holds(&self, task: &Lease) -> bool {
        self.has_token_of(task) && self.0.binding.as_ref().is_some_and(|binding| !binding.joined)
    }

    /// Whether no live lease but that of `own` overlaps `scopes`.
    pub(crate) fn is_free(&self, scopes: &[Scope], own: Option<&TaskId>) -> bool {
        let held = self.0.live_leases.iter().filter(|lease| Some(&lease.task_id) != own);
        !held.flat_map(|lease| &lease.scope_prefixes).any(|held| scopes.iter().any(|scope| scope.overlaps(held)))
    }

    /// Unbinds this worktree from `id`, whose lease is over. It is the only way out that needs no remote.
    pub(crate) fn leave(&self, id: &TaskId) -> Remedy {
        if !self.is_bound_to(id) {
            return Remedy::default();
        }
        let mut words = "a person can leave the task, even offline".to_owned();
        if self.0.requires_task {
            words += ", but `require_task` is set, so the next commit needs a lease from the remote";
        }
        Remedy { words: vec![words], ..Remedy::run(["saf task leave"]) }
    }

    /// The commands that take `task` again; `None` if they could fail.
    pub(crate) fn reclaim(&self, task: &Lease, flags: &str) -> Option<Vec<String>> {
        let id = &task.task_id;
        let other_task = self.0.binding.as_ref().filter(|_| !self.is_bound_to(id));
        let let_go = other_task.map(|binding| if binding.joined { "saf task leave" } else { "saf task close" });
        let steps = let_go.map(str::to_owned).into_iter().chain([format!("saf task reclaim {id}{flags}")]);
        (self.0.sees_worktree && self.is_free(&task.scope_prefixes, Some(id))).then(|| steps.collect())
    }

    /// Amends `task`, if this worktree can.
    pub(crate) fn amend(&self, task: &Lease, flags: &str) -> Remedy {
        let first = if task.is_live(&self.0.now) { self.holds(task).then(Vec::new) } else { self.reclaim(task, "") };
        Remedy::run(first.into_iter().flat_map(|first| first.into_iter().chain([format!("saf task amend {flags}")])))
    }

    pub(crate) fn claim(&self, title: &str, scopes: &[Scope]) -> String {
        let mut flags: Vec<_> = scopes.iter().map(|scope| self.scope_flag(scope)).collect();
        flags.extend((self.0.risk_to_claim > Risk::R1).then(|| format!("--risk {}", self.0.risk_to_claim)));
        flags.extend(self.0.automatic_lease.map(|term| format!("--ttl {}s", term.seconds())));
        format!("saf task claim --title {} {}", shell(title), flags.join(" "))
    }

    /// The claim that covers `paths`, if there are any and a lease can be had on them all.
    pub(crate) fn claim_for(&self, paths: &[RepoPath]) -> Option<String> {
        let scopes = scopes_for(paths.iter(), |scope| self.is_free(std::slice::from_ref(scope), None))?;
        let can_claim = !scopes.is_empty() && self.is_free(&scopes, None);
        can_claim.then(|| self.claim(&format!("Change {}", scope::list(&scopes)), &scopes))
    }

    /// Takes a scope that covers `path`, as soon as its holder has let go.
    pub(crate) fn wait_for(&self, path: &RepoPath) -> Remedy {
        let Some(scope) = Scope::covering(path).filter(|_| self.0.sees_worktree) else { return Remedy::default() };
        match &self.0.binding {
            Some(binding) if binding.joined => Remedy::default(),
            Some(_) if self.0.has_live_lease => {
                Remedy::run([format!("saf task amend {} --wait", self.scope_flag(&scope))])
            }
            _ => Remedy::run([self.claim(&format!("Change {scope}"), std::slice::from_ref(&scope)) + " --wait"]),
        }
    }

    pub(crate) fn drop_scopes(&self, scopes: &[Scope]) -> String {
        let paths = scopes.iter().map(|scope| shell(relative(&self.0.directory, scope.as_str().as_bytes())));
        format!("saf task amend --drop-scope {}", Vec::from_iter(paths).join(" "))
    }

    pub(crate) fn scope_flag(&self, scope: &Scope) -> String {
        format!("--scope {}", shell(relative(&self.0.directory, scope.as_str().as_bytes())))
    }

    /// Adds a scope that covers `path` to `task`.
    pub(crate) fn widen(&self, task: &Lease, path: &RepoPath) -> Remedy {
        let is_free = |scope: &Scope| self.is_free(std::slice::from_ref(scope), Some(&task.task_id));
        let scope = wider_scope(task, path, self.0.by_directory).into_iter().chain(Scope::covering(path)).find(is_free);
        scope.map(|scope| self.amend(task, &self.scope_flag(&scope))).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use saf_rules::time::Timestamp;

    use super::*;
    use crate::undo::Undo;

    #[test]
    fn a_claim_names_only_paths_of_the_change() {
        let situation = Situation::new(Timestamp::from_unix(0), Undo::Nothing);
        for (paths, expected) in [
            (&[][..], None),
            (&["a", "[x].ts"], None),
            (&["app/[id].ts"], Some("saf task claim --title 'Change app/' --scope app/")),
        ] {
            let paths = Vec::from_iter(paths.iter().map(|path| RepoPath::new(*path)));
            assert_eq!(TaskFixes(&situation).claim_for(&paths).as_deref(), expected);
        }
    }
}
