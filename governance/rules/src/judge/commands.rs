//! The task commands that fixes are made of, and how a path is written in a command.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::Advice;
use crate::ids::TaskId;
use crate::lease::Lease;
use crate::path::RepoPath;
use crate::problem::{Problem, without_tokens};
use crate::quote::shell;
use crate::risk::Risk;
use crate::scope::{self, Scope};

/// One way out of a refusal: commands to run in turn, words for the message, or both.
#[derive(Debug, Default)]
pub(super) struct Remedy {
    pub steps: Vec<String>,
    pub words: Vec<String>,
}

impl Remedy {
    pub fn run<S: Into<String>>(steps: impl IntoIterator<Item = S>) -> Self {
        Self { steps: steps.into_iter().map(Into::into).collect(), words: Vec::new() }
    }

    pub fn words(words: impl ToString) -> Self {
        Self { steps: Vec::new(), words: vec![words.to_string()] }
    }

    pub fn add_to(self, mut problem: Problem) -> Problem {
        for words in self.words.into_iter().map(without_tokens) {
            if !problem.message.contains(&words) {
                problem.message = format!("{}; {words}", problem.message);
            }
        }
        let command = self.steps.join(" && ");
        // A token in a file's name is never printed, and without it the command would fail.
        if command.is_empty() || without_tokens(command.clone()) != command { problem } else { problem.fix(command) }
    }
}

/// The scope that `task` would need for `path`: the directory around it if `by_directory`.
pub fn wider_scope(task: &Lease, path: &RepoPath, by_directory: bool) -> Option<Scope> {
    let covering = || Scope::covering(path).map(|scope| scope.directory().filter(|_| by_directory).unwrap_or(scope));
    meant_directory(task, path).or_else(covering)
}

/// A directory that did not exist at the claim was taken for a file.
pub(super) fn meant_directory(task: &Lease, path: &RepoPath) -> Option<Scope> {
    let mut as_directories = task.scope_prefixes.iter().filter_map(|scope| format!("{scope}/").parse().ok());
    as_directories.find(|directory: &Scope| directory.covers(path))
}

/// The scopes to claim for `paths`: many files give way to the top directories that are `free`.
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

impl Advice {
    pub(super) fn is_bound_to(&self, id: &TaskId) -> bool {
        self.binding.as_ref().is_some_and(|binding| binding.lease.task == *id)
    }

    /// Whether this worktree has the newest token of `task`, as its holder or by joining it.
    pub(super) fn has_token_of(&self, task: &Lease) -> bool {
        let token = self.binding.as_ref().map(|binding| binding.lease.token);
        self.is_bound_to(&task.task_id) && token == Some(task.fencing_token)
    }

    pub(super) fn holds(&self, task: &Lease) -> bool {
        self.has_token_of(task) && self.binding.as_ref().is_some_and(|binding| !binding.joined)
    }

    /// Whether no live lease but that of `own` overlaps `scopes`.
    pub(super) fn is_free(&self, scopes: &[Scope], own: Option<&TaskId>) -> bool {
        let held = self.live_leases.iter().filter(|lease| Some(&lease.task_id) != own);
        !held.flat_map(|lease| &lease.scope_prefixes).any(|held| scopes.iter().any(|scope| scope.overlaps(held)))
    }

    /// Unbinds this worktree from `id`, whose lease is over. No other way needs no remote.
    pub(super) fn leave(&self, id: &TaskId) -> Remedy {
        if !self.is_bound_to(id) {
            return Remedy::default();
        }
        let mut words = "a person can leave the task, even offline".to_owned();
        if self.requires_task {
            words += ", but `require_task` is set, so the next commit needs a lease from the remote";
        }
        Remedy { words: vec![words], ..Remedy::run(["saf task leave"]) }
    }

    /// The commands that take `task` again; `None` if they could fail.
    pub(super) fn reclaim(&self, task: &Lease, flags: &str) -> Option<Vec<String>> {
        let id = &task.task_id;
        let other_task = self.binding.as_ref().filter(|_| !self.is_bound_to(id));
        let let_go = other_task.map(|binding| if binding.joined { "saf task leave" } else { "saf task close" });
        let steps = let_go.map(str::to_owned).into_iter().chain([format!("saf task reclaim {id}{flags}")]);
        (self.sees_worktree && self.is_free(&task.scope_prefixes, Some(id))).then(|| steps.collect())
    }

    /// Amends `task`, if this worktree can.
    pub(super) fn amend(&self, task: &Lease, flags: &str) -> Remedy {
        let first = if task.is_live(&self.now) { self.holds(task).then(Vec::new) } else { self.reclaim(task, "") };
        Remedy::run(first.into_iter().flat_map(|first| first.into_iter().chain([format!("saf task amend {flags}")])))
    }

    pub(super) fn claim(&self, title: &str, scopes: &[Scope]) -> String {
        let mut flags: Vec<_> = scopes.iter().map(|scope| self.scope_flag(scope)).collect();
        flags.extend((self.risk_to_claim > Risk::R1).then(|| format!("--risk {}", self.risk_to_claim)));
        format!("saf task claim --title {} {}", shell(title), flags.join(" "))
    }

    /// The claim that covers `paths`, if there are any and a lease can be had on them all.
    pub(super) fn claim_for(&self, paths: &[RepoPath]) -> Option<String> {
        let scopes = scopes_for(paths.iter(), |scope| self.is_free(std::slice::from_ref(scope), None))?;
        let can_claim = !scopes.is_empty() && self.is_free(&scopes, None);
        can_claim.then(|| self.claim(&format!("Change {}", scope::list(&scopes)), &scopes))
    }

    pub(super) fn scope_flag(&self, scope: &Scope) -> String {
        format!("--scope {}", shell(self.relative(scope.as_str().as_bytes())))
    }

    pub(super) fn pathspec(&self, path: &RepoPath) -> String {
        let relative = self.relative(path.as_bytes());
        let is_glob = relative.find_byteset(b"*?[\\").is_some();
        shell([if is_glob { &b":(literal)"[..] } else { b"" }, &relative].concat())
    }

    /// `path` as seen from the user's directory, and never readable as an option.
    pub(super) fn relative(&self, path: &[u8]) -> Vec<u8> {
        let mut rest = path;
        let mut levels = self.directory.split_inclusive(|byte| *byte == b'/').peekable();
        while let Some(level) = levels.next_if(|level| rest.starts_with(level)) {
            rest = &rest[level.len()..];
        }
        let relative = [&b"../".repeat(levels.count()), rest].concat();
        if matches!(relative.first(), None | Some(b'-' | b':')) { [b"./", &relative[..]].concat() } else { relative }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::Undo;
    use crate::time::Timestamp;

    #[test]
    fn paths_in_a_fix_are_seen_from_the_users_directory_and_stay_text() {
        for (directory, path, expected) in [
            ("", "docs/api.md", "docs/api.md"),
            ("src/a/", "src/b/x.rs", "../b/x.rs"),
            ("src/", "src/--force", "./--force"),
            ("src/", "src2/x", "../src2/x"),
            ("", "app/[id].ts", "':(literal)app/[id].ts'"),
            ("", "a b;c", "'a b;c'"),
        ] {
            let advice = Advice { directory: directory.into(), ..Advice::new(Timestamp::from_unix(0), Undo::Nothing) };
            assert_eq!(advice.pathspec(&RepoPath::new(path)), expected);
        }
    }

    #[test]
    fn a_claim_names_only_paths_of_the_change() {
        let advice = Advice::new(Timestamp::from_unix(0), Undo::Nothing);
        for (paths, expected) in [
            (&[][..], None),
            (&["a", "[x].ts"], None),
            (&["app/[id].ts"], Some("saf task claim --title 'Change app/' --scope app/")),
        ] {
            let paths = Vec::from_iter(paths.iter().map(|path| RepoPath::new(*path)));
            assert_eq!(advice.claim_for(&paths).as_deref(), expected);
        }
    }
}
