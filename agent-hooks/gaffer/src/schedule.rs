//! Which items run when.

use std::collections::BTreeSet;
use std::sync::mpsc;

use saf_engine::{CommandError, CommandResult};
use saf_rules::code::Code;
use saf_rules::scope::any_overlap;

use crate::item::{Failure, Item, State};
use crate::run::Run;

fn is_exhausted(items: &[Item]) -> bool {
    items.iter().any(|item| item.failure.as_ref().is_some_and(|failure| failure.failure_class == Code::BudgetExhausted))
}

/// Readies the items whose dependencies are integrated, and blocks those whose dependencies never will be.
fn settle_dependencies(items: &mut [Item]) {
    let fate = |items: &[Item], item: &Item| {
        let needed = Vec::from_iter(items.iter().filter(|other| item.work.depends_on.contains(&other.work.id)));
        let lost = needed.iter().find(|other| other.state.is_final() && other.state != State::Verified);
        let all_there = needed.iter().all(|other| other.state == State::Verified);
        (item.state == State::Pending && (all_there || lost.is_some())).then(|| lost.map(|other| other.work.id.clone()))
    };
    while let Some((index, lost)) = items.iter().enumerate().find_map(|(index, item)| Some((index, fate(items, item)?)))
    {
        match lost {
            Some(id) => items[index].fail(Failure::new(Code::DependencyFailure, format!("`{id}` was not verified")), 0),
            None => items[index].state = State::Ready,
        }
    }
}

/// The first ready item that shares no path with those that are `busy`.
fn next(items: &[Item], busy: &BTreeSet<usize>) -> Option<usize> {
    let is_free = |item: &Item| busy.iter().all(|other| !any_overlap(&item.work.scopes, &items[*other].work.scopes));
    items.iter().position(|item| item.state == State::Ready && is_free(item)).filter(|_| !is_exhausted(items))
}

impl Run<'_> {
    /// Runs the items until none can go on. Those that are running always finish, so no finished work is lost.
    pub fn work_through_items(&self) -> CommandResult<()> {
        let at_once =
            self.settings.max_parallel.min(self.journal().contract.limit("concurrent_children").unwrap_or(u64::MAX));
        let (finished, endings) = mpsc::channel();
        std::thread::scope(|scope| {
            let (mut busy, mut outcome) = (BTreeSet::new(), Ok(()));
            loop {
                outcome = outcome.and_then(|()| {
                    self.update(|journal| {
                        if !is_exhausted(&journal.items) {
                            settle_dependencies(&mut journal.items)
                        }
                    })
                });
                let may_start = |busy: &BTreeSet<usize>| outcome.is_ok() && (busy.len() as u64) < at_once;
                while let Some(index) = may_start(&busy).then(|| next(&self.journal().items, &busy)).flatten() {
                    busy.insert(index);
                    let finished = finished.clone();
                    scope.spawn(move || {
                        let ending = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.work_on(index)));
                        finished.send((
                            index,
                            ending.unwrap_or_else(|_| Err(CommandError::cannot_check("saf crashed on an item"))),
                        ))
                    });
                }
                let Some((index, ending)) = (!busy.is_empty()).then(|| endings.recv().ok()).flatten() else {
                    return outcome;
                };
                busy.remove(&index);
                outcome = outcome.and(ending);
            }
        })?;
        self.update(|journal| {
            journal
                .items
                .iter_mut()
                .filter(|item| !item.state.is_final())
                .for_each(|item| item.state = State::Cancelled)
        })
    }
}
