//! Whether the ledger was rewritten: whether a newer one has lost anything that an older one had.
//!
//! The contents of the two are compared, so no shape of the history between them can hide a loss.

/// How a newer ledger commit differs from an older one.
#[derive(Default)]
pub struct LedgerChange {
    /// Whether the older commit is in the newer one's history, or may be in a part that a shallow clone lacks.
    pub descends: bool,
    /// Whether a revocation or a used idempotency key is gone, which would allow again what it forbids.
    pub has_lost_a_mark: bool,
    /// The tasks whose events differ or have moved.
    pub tasks: Vec<TaskChange>,
}

pub struct TaskChange {
    pub older: Chain,
    pub newer: Chain,
    /// The merges by saf that brought the older ledger into the newer one. They matter only if events were lost.
    pub merges: Vec<Merge>,
}

/// One task in a merge of two ledgers. Where both have their own events for it, saf keeps the first parent's.
pub struct Merge {
    /// The first parent's chain.
    pub chosen: Chain,
    /// The chain in the last ledger that both sides had.
    pub common: Chain,
}

/// A task's events as one ledger has them; none if it lacks the task.
#[derive(Default)]
pub struct Chain {
    /// The content of its file of events.
    pub events: Vec<u8>,
    /// Whether the task as a whole verifies.
    pub is_valid: bool,
    /// Whether the events do not verify. That is reported as damage when they are read, and not as a rewrite.
    pub is_damaged: bool,
    /// Whether it is outside the archive. Checks read no other leases.
    pub is_live: bool,
    pub has_ended: bool,
}

pub fn was_rewritten(change: &LedgerChange) -> bool {
    !change.descends || change.has_lost_a_mark || change.tasks.iter().any(was_task_rewritten)
}

fn was_task_rewritten(TaskChange { older, newer, merges }: &TaskChange) -> bool {
    let explains_it = |merge: &Merge| newer.keeps(&merge.chosen) && merge.may_replace(older);
    !newer.keeps(older) && !merges.iter().any(explains_it)
}

impl Chain {
    /// Whether this has all the events of `earlier`, and has not hidden a lease in the archive.
    pub fn keeps(&self, earlier: &Self) -> bool {
        let is_archived_early = earlier.is_live && !self.is_live && !self.has_ended;
        !is_archived_early && (self.is_damaged || self.events.starts_with(&earlier.events))
    }
}

impl Merge {
    /// A merge may drop a chain that is invalid or has diverged, but no event that both sides had.
    fn may_replace(&self, dropped: &Chain) -> bool {
        let Self { chosen, common } = self;
        let have_diverged = !dropped.events.starts_with(&chosen.events) && !chosen.events.starts_with(&dropped.events);
        let chosen_lost_nothing = !common.is_valid || chosen.events.starts_with(&common.events);
        (!dropped.is_valid || (chosen.is_valid && have_diverged)) && chosen_lost_nothing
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

    fn change(older: Chain, newer: Chain, merges: Vec<Merge>) -> LedgerChange {
        LedgerChange { descends: true, has_lost_a_mark: false, tasks: vec![TaskChange { older, newer, merges }] }
    }

    #[test]
    fn a_ledger_only_grows() {
        let events = |older, newer| change(chain(older), chain(newer), Vec::new());
        let archived =
            |has_ended| change(Chain { is_live: true, ..chain("a") }, Chain { has_ended, ..chain("ab") }, Vec::new());
        for (case, change, rewritten) in [
            ("a new task", events("", "a"), false),
            ("a new event", events("a", "ab"), false),
            ("damage", events("ab", "!"), false),
            ("archived at its end", archived(true), false),
            ("archived before its end", archived(false), true),
            ("an event removed", events("ab", "a"), true),
            ("an event replaced", events("ab", "ac"), true),
            ("a task removed", events("a", ""), true),
            ("another history", LedgerChange { descends: false, ..events("a", "ab") }, true),
            ("a revocation removed", LedgerChange { has_lost_a_mark: true, ..events("a", "ab") }, true),
        ] {
            assert_eq!(was_rewritten(&change), rewritten, "{case}");
        }
    }

    #[test]
    fn a_merge_may_replace_only_a_chain_that_has_diverged_or_is_invalid() {
        for (older, chosen, common, may_replace) in [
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
            let merge = Merge { chosen: chain(chosen), common: chain(common) };
            assert_eq!(merge.may_replace(&chain(older)), may_replace, "{older} {chosen} {common}");
        }
    }

    #[test]
    fn what_a_merge_chose_must_be_kept() {
        for (newer, rewritten) in [("ac", false), ("acd", false), ("a", true), ("ad", true)] {
            let merges = vec![Merge { chosen: chain("ac"), common: chain("a") }];
            assert_eq!(was_rewritten(&change(chain("ab"), chain(newer), merges)), rewritten, "{newer}");
        }
    }
}
