//! Whether a newer ledger has kept all that an older one had.

use std::collections::BTreeSet;

use saf_repo::{Id, Repo};
use saf_rules::ids::TaskId;
use saf_rules::lease::read_chain;

use super::Ledger;
use super::admission::task_of;
use super::records::{EVENTS, directory, parse_task};
use super::reviews::is_mark;
use crate::Result;

/// Whether the ledger commit `newer` follows from `older`, and has kept all its tasks, events, revocations and used
/// keys. Only the two trees are compared, so the shape of the history between them hides nothing.
pub(super) fn contains(repo: &Repo, newer: Id, older: Id) -> Result<bool> {
    if newer == older {
        return Ok(true);
    }
    if !repo.history().is_ancestor(older, newer)? && !repo.history().is_cut_short(newer)? {
        return Ok(false);
    }
    let (after, before) = (Ledger::unverified(repo, Some(newer)), Ledger::unverified(repo, Some(older)));
    let mut tasks = BTreeSet::new();
    for change in repo.diff_trees(before.tree()?, after.tree()?)? {
        let path = change.path.to_string();
        if change.old.is_some() && is_mark(&path) && before.has_valid_mark(&path)? && !after.has_valid_mark(&path)? {
            return Ok(false);
        }
        tasks.extend(task_of(&path).filter(|_| path.ends_with(EVENTS)));
    }
    for id in tasks {
        let (then, now) = (before.chain(&id)?, after.chain(&id)?);
        if !now.keeps(&then) && !was_settled_by_merge(repo, [older, newer], &id, [&then, &now])? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether `then` gave way in one of saf's merges, which must choose where two ledgers have different chains.
fn was_settled_by_merge(repo: &Repo, [older, newer]: [Id; 2], id: &TaskId, [then, now]: [&Chain; 2]) -> Result<bool> {
    let chain_at = |commit| Ledger::unverified(repo, commit).chain(id);
    for merge in repo.history().new_commits(newer, &[older])?.iter().filter(|commit| commit.is_by_saf()) {
        let [first, second] = merge.parents[..] else { continue };
        let chosen = chain_at(Some(first))?;
        if now.keeps(&chosen)
            && then.gives_way_to(&chosen, &chain_at(repo.history().merge_base(first, older)?)?)
            && repo.history().is_ancestor(older, second)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A task's events as one ledger has them; none if it lacks the task.
#[derive(Default)]
struct Chain {
    events: Vec<u8>,
    /// Whether the task as a whole verifies.
    is_valid: bool,
    /// Whether the events do not verify. That is reported as such, when they are read.
    is_damaged: bool,
    /// Whether it is under `live/`. Checks read no other leases.
    is_live: bool,
    has_ended: bool,
}

impl Chain {
    fn keeps(&self, earlier: &Self) -> bool {
        let is_archived_early = earlier.is_live && !self.is_live && !self.has_ended;
        !is_archived_early && (self.is_damaged || self.events.starts_with(&earlier.events))
    }

    /// Whether a merge replaces this with the chain of its first parent, given what both had before they parted.
    fn gives_way_to(&self, chosen: &Self, common: &Self) -> bool {
        let have_parted = !self.events.starts_with(&chosen.events) && !chosen.events.starts_with(&self.events);
        let chosen_lost_nothing = !common.is_valid || chosen.events.starts_with(&common.events);
        (!self.is_valid || (chosen.is_valid && have_parted)) && chosen_lost_nothing
    }
}

impl Ledger<'_> {
    fn chain(&self, id: &TaskId) -> Result<Chain> {
        let mut files = self.files_of(id)?;
        let task = parse_task(id.as_str(), &files).ok();
        let events = files.remove(EVENTS).unwrap_or_default();
        Ok(Chain {
            is_valid: task.is_some(),
            is_damaged: task.is_none() && !events.is_empty() && read_chain(&events).is_err(),
            is_live: self.repo.objects().entry_at(self.tree()?, &directory(id, false))?.is_some(),
            has_ended: task.is_some_and(|task| task.lease().terminal),
            events,
        })
    }

    fn has_valid_mark(&self, path: &str) -> Result<bool> {
        Ok(self.check_review_file(path)?.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One letter stands for each event. With a `!`, the chain is damaged.
    fn chain(events: &str) -> Chain {
        let is_damaged = events.contains('!');
        Chain { events: events.into(), is_valid: !events.is_empty() && !is_damaged, is_damaged, ..Chain::default() }
    }

    #[test]
    fn a_merge_may_replace_only_a_chain_that_has_parted_or_is_invalid() {
        for (seen, chosen, common, gives_way) in [
            ("ab", "ac", "a", true),
            ("b", "c", "", true),
            ("b", "a", "a", true),
            ("a!", "a", "a", true),
            ("!", "", "", true),
            ("a!", "", "a", false),
            ("ab", "", "", false),
            ("ab", "a", "a", false),
            ("ab", "c", "a", false),
            ("ab", "ac", "ab", false),
            ("ab", "c!", "", false),
        ] {
            assert_eq!(chain(seen).gives_way_to(&chain(chosen), &chain(common)), gives_way, "{seen} {chosen} {common}");
        }
    }
}
