//! Watches the paths that items wait for. Such an item has no lease and no worker, so nobody can be waiting for it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use saf_engine::tasks::{holders_of, pause_after};
use saf_engine::{CommandError, CommandResult, Kind};
use saf_guard::controls::Mode;
use saf_report::gaffer::{holder, waiting};
use saf_report::run_problem;
use saf_rules::violation::RunViolation;

use crate::checks::check_not_paused;
use crate::item::{Item, ItemState};
use crate::run::Run;

pub struct Watcher {
    /// When each wait began, by the item's index and its attempts until then.
    began: HashMap<(usize, u64), Instant>,
    next_poll: Instant,
}

impl Watcher {
    pub fn new() -> Self {
        Self { began: HashMap::new(), next_poll: Instant::now() }
    }

    pub fn time_to_next_poll(&self) -> Duration {
        self.next_poll.saturating_duration_since(Instant::now())
    }

    /// Makes the items ready whose paths are free.
    ///
    /// It interrupts a run that `is_idle` and has waited long enough for all of the others. That is at once for the task
    /// of an agent that has started the run, since it is waiting for the run in turn.
    pub fn poll(&mut self, run: &Run, is_idle: bool) -> CommandResult<()> {
        let (asked, cx) = (Instant::now(), run.repo().context()?.with_agents_task());
        check_not_paused(&cx, Mode::Execute)?;
        let items = run.journal().items.clone().into_iter().enumerate();
        let items = Vec::from_iter(items.filter(|(_, item)| item.state == ItemState::Waiting));
        let began = Vec::from_iter(items.iter().map(|(at, it)| *self.began.entry((*at, it.attempts)).or_insert(asked)));
        let is_overdue = |began: &Instant| began.elapsed().as_secs() >= run.settings().timeout_seconds;

        let polled = {
            let _lock = run.repo().lock();
            holders_of(&cx, &Vec::from_iter(items.iter().map(|(_, item)| item.work.scopes.clone())))
        };
        self.next_poll = Instant::now() + pause_after(asked, began.iter().copied().max().unwrap_or(asked));
        let holders = match polled {
            // The remote may be back in time.
            Err(error) if error.kind != Kind::Refused && !(is_idle && began.iter().all(is_overdue)) => return Ok(()),
            polled => polled?,
        };
        let (own, mut given_up) = (cx.agent().and_then(|_| cx.bound_task_id()), Vec::new());
        for (((index, item), holders), began) in items.iter().zip(holders).zip(&began) {
            note_holders(run, *index, item, holders.iter().map(holder).collect())?;
            let own = holders.iter().find(|lease| Some(&lease.task_id) == own.as_ref());
            if let Some(lease) = own.or(holders.first().filter(|_| is_overdue(began))) {
                let (item, by) = (item.work.id.clone(), Box::new(lease.clone()));
                given_up.push(run_problem(&RunViolation::StillHeld { item, by, is_own: own.is_some() }));
            }
        }
        if is_idle && given_up.len() == items.len() { Err(CommandError::refused(given_up)) } else { Ok(()) }
    }
}

fn note_holders(run: &Run, index: usize, item: &Item, holders: Vec<String>) -> CommandResult<()> {
    if holders.is_empty() {
        run.update_item(index, |item| item.state = ItemState::Ready)?;
    } else if holders != item.waiting_for {
        run.tell(&waiting(&item.work.id, &holders));
        run.update_item(index, |item| item.waiting_for = holders)?;
    }
    Ok(())
}
