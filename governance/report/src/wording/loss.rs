//! Words the work that an action would lose or take.

use saf_rules::action::{Authorship, Loss, LossKind};
use saf_rules::quote::{shell, terminal};

const MAX_NAMED: usize = 8;
const MAX_IN_COMMAND: usize = 40;
const KINDS: [(LossKind, &str); 5] = [
    (LossKind::File, "uncommitted changes to"),
    (LossKind::Ignored, "ignored files that are not build output:"),
    (LossKind::Stash, "stashed work:"),
    (LossKind::Commit, "commits that are on no other branch:"),
    (LossKind::Repository, "the repository itself:"),
];

pub(super) fn loses(losses: &[Loss]) -> String {
    let parts = KINDS.iter().filter_map(|(kind, what)| {
        let of_kind = Vec::from_iter(losses.iter().filter(|loss| loss.kind == *kind));
        let named = of_kind.iter().map(|loss| {
            let unsaved = if loss.is_saved { "" } else { "; cannot be undone" };
            format!("`{}` ({}{unsaved})", terminal(&loss.name), whose(&loss.authorship))
        });
        (!of_kind.is_empty()).then(|| format!("{what} {}", cut(named)))
    });
    let message = format!("this would lose {}", Vec::from_iter(parts).join("; and "));
    if keep_commits(losses).is_some() { message + ". A new branch would keep the commits" } else { message }
}

pub(super) fn keep_commits(losses: &[Loss]) -> Option<String> {
    // The name of a commit in another repository says so, and the command would not find it.
    let newest = losses.iter().find(|loss| loss.kind == LossKind::Commit && loss.version.starts_with(&loss.name));
    newest.filter(|loss| loss.is_saved).map(|Loss { name, .. }| format!("git branch kept-{name} {name}"))
}

pub(super) fn takes(others: &[(String, Authorship)], own_count: usize) -> String {
    let named = cut(others.iter().map(|(path, by)| format!("`{}` ({})", terminal(path), whose(by))));
    let message = format!("this would also take the uncommitted files of another agent: {named}");
    match own_count {
        0 => format!("{message}. None of the files is known to be yours alone"),
        1..=MAX_IN_COMMAND => message,
        _ => format!("{message}. {own_count} files are your own, and the command that follows names {MAX_IN_COMMAND}"),
    }
}

pub(super) fn take_own(own: &[String], is_stash: bool) -> Option<String> {
    let words = Vec::from_iter(own.iter().take(MAX_IN_COMMAND).map(shell)).join(" ");
    let command = if is_stash { "git stash push --include-untracked" } else { "git add" };
    (!own.is_empty()).then(|| format!("{command} -- {words}"))
}

fn cut(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(MAX_NAMED);
    let named = Vec::from_iter(items.take(MAX_NAMED)).join(", ");
    if more == 0 { named } else { format!("{named} and {more} more") }
}

fn whose(authorship: &Authorship) -> String {
    let agents = authorship.agents.iter().map(|agent| agent.as_str());
    let unknown =
        (authorship.has_unknown_author || authorship.agents.is_empty()).then_some("a person or an unknown author");
    format!("by {}", Vec::from_iter(agents.chain(unknown)).join(" and "))
}
