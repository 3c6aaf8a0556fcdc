//! Which items run when.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use saf_engine::{CommandResult, Error};
use saf_rules::code::Code;
use saf_rules::scope::any_overlap;
use saf_rules::violation::RunViolation;

use crate::attempt::work_on;
use crate::item::{Item, ItemState};
use crate::run::Run;
use crate::waiting::Watcher;

/// Runs the items, each in a thread, until none can go on.
///
/// After an error no attempt is started, but those that are running finish, so that their work is not lost.
pub fn work_through_items(run: &Run) -> CommandResult<()> {
    let max_running = run.journal().limits().max_parallel;
    let (sender, finished) = mpsc::channel();
    let advance = || CommandResult::Ok(run.update(|journal| update_pending(&mut journal.items))?);
    std::thread::scope(|scope| {
        let (mut running, mut outcome) = (BTreeSet::new(), advance());
        let mut watcher = Watcher::new();
        loop {
            while outcome.is_ok() && (running.len() as u64) < max_running {
                let Some(index) = next_to_start(&run.journal().items, &running) else { break };
                running.insert(index);
                let sender = sender.clone();
                scope.spawn(move || {
                    // The loop waits for a message from every thread, even one that panics.
                    let result = catch_unwind(AssertUnwindSafe(|| work_on(run, index)));
                    sender.send((index, result.unwrap_or_else(|_| Err(Error::new("saf crashed on an item").into()))))
                });
            }
            let is_waiting = outcome.is_ok() && has_waiting_item(&run.journal().items);
            if running.is_empty() && !is_waiting {
                return outcome;
            }
            match finished.recv_timeout(if is_waiting { watcher.time_to_next_poll() } else { Duration::MAX }) {
                Ok((index, result)) => {
                    running.remove(&index);
                    outcome = outcome.and(result).and_then(|()| advance());
                }
                Err(_) => outcome = watcher.poll(run, running.is_empty()),
            }
            if outcome.is_err() {
                run.interrupt();
            }
        }
    })?;
    Ok(run.update(|journal| {
        for item in journal.items.iter_mut().filter(|item| !item.state.is_final()) {
            item.state = ItemState::Cancelled;
        }
    })?)
}

fn is_out_of_budget(items: &[Item]) -> bool {
    items.iter().any(|item| item.failure_class() == Some(Code::BudgetExhausted))
}

fn has_waiting_item(items: &[Item]) -> bool {
    !is_out_of_budget(items) && items.iter().any(|item| item.state == ItemState::Waiting)
}

/// Makes an item ready once all that it depends on is verified, and blocks it if one of those never will be.
fn update_pending(items: &mut [Item]) {
    if is_out_of_budget(items) {
        return;
    }
    let mut index = 0;
    while index < items.len() {
        if items[index].state == ItemState::Pending {
            let needed = || items.iter().filter(|other| items[index].work.depends_on.contains(&other.work.id));
            if let Some(lost) = needed().find(|other| other.state.is_final() && other.state != ItemState::Verified) {
                let violation = RunViolation::DependencyNotVerified(lost.work.id.clone());
                items[index].fail(violation.into(), 0);
                // An earlier item may depend on this one.
                index = 0;
                continue;
            }
            if needed().all(|other| other.state == ItemState::Verified) {
                items[index].state = ItemState::Ready;
            }
        }
        index += 1;
    }
}

/// The first ready item that shares no path with those that are `running`.
fn next_to_start(items: &[Item], running: &BTreeSet<usize>) -> Option<usize> {
    if is_out_of_budget(items) {
        return None;
    }
    let is_free = |item: &Item| running.iter().all(|other| !any_overlap(&item.work.scopes, &items[*other].work.scopes));
    items.iter().position(|item| item.state == ItemState::Ready && is_free(item))
}

#[cfg(test)]
mod tests {
    use saf_rules::policy::gaffer::WorkerClass;
    use serde_json::{from_value, json};

    use super::ItemState::{Blocked, Failed, Pending, Ready, Running, Verified};
    use super::*;

    fn item(id: &str, scope: &str, depends_on: &[&str], state: ItemState) -> Item {
        let work = from_value(json!({"id": id, "objective": id, "scopes": [scope], "depends_on": depends_on}));
        Item { state, ..Item::new(work.unwrap(), "TASK-20270102-A".parse().unwrap(), WorkerClass::Economy) }
    }

    #[test]
    fn an_item_follows_what_it_depends_on() {
        for (first, expected) in [(Running, [Pending; 2]), (Verified, [Pending, Ready]), (Failed, [Blocked; 2])] {
            let mut items =
                [item("c", "c", &["b"], Pending), item("b", "b", &["a"], Pending), item("a", "a", &[], first)];
            update_pending(&mut items);
            assert_eq!([items[0].state, items[1].state], expected, "after {first:?}");
        }
    }

    #[test]
    fn no_item_starts_in_the_scope_of_a_running_one_or_once_a_budget_is_spent() {
        let mut items = [item("a", "docs/", &[], Running), item("b", "docs/b", &[], Ready), item("c", "c", &[], Ready)];
        assert_eq!(next_to_start(&items, &[0].into()), Some(2));
        items[0].fail(RunViolation::RunOverBudget { why: String::new() }.into(), 2);
        assert_eq!(next_to_start(&items, &[].into()), None);
    }
}
