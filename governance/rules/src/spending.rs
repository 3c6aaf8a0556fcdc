//! What a task has spent of its budgets, and whether it is stopped. All clones that work on the task share this.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::budget::RUNTIME_MINUTES;
use crate::contract::Contract;
use crate::policy::Policy;

/// Time is counted in seconds, and reported in minutes.
pub const RUNTIME_SECONDS: &str = "runtime_seconds";

/// A longer pause between two actions of an agent is not counted as work.
pub(crate) const MAX_WORKING_GAP_SECONDS: i64 = 300;

/// How much of the `gap` since an agent's last action counts as runtime. All of it does if the agent `was_busy`
/// with that action until now.
pub fn seconds_worked(gap: i64, was_busy: bool) -> u64 {
    if was_busy || gap <= MAX_WORKING_GAP_SECONDS { u64::try_from(gap).unwrap_or(0) } else { 0 }
}

/// Each clone adds only to its own counters, so any two copies can be joined in any order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    /// How often a person has reset them. The copy that has seen more resets wins.
    resets: u64,
    /// Why the task is stopped, if it is.
    pub stopped: Option<String>,
    by_clone: BTreeMap<String, BTreeMap<String, u64>>,
}

impl Counters {
    pub fn used(&self, dimension: &str) -> u64 {
        let total = |name: &str| {
            self.by_clone.values().filter_map(|own| own.get(name)).fold(0, |sum: u64, n| sum.saturating_add(*n))
        };
        total(dimension).saturating_add(if dimension == RUNTIME_MINUTES { total(RUNTIME_SECONDS) / 60 } else { 0 })
    }

    /// Spends all of `amounts`, unless that would go over a limit. Then it spends nothing, and stops the task.
    pub fn spend(&mut self, clone: &str, amounts: &[(&str, u64)], contract: &Contract) {
        if self.stopped.is_some() {
            return;
        }
        let mut after = self.clone();
        after.charge(clone, amounts, contract);
        if after.stopped.is_none() { *self = after } else { self.stopped = after.stopped }
    }

    /// Like [`Self::spend`], for a task that the guard has claimed. Nobody chose a limit that is still saf's default
    /// for it, so such a counter stands still at its limit and stops nothing.
    pub fn spend_automatically(&mut self, clone: &str, amounts: &[(&str, u64)], contract: &Contract) {
        let was_stopped = self.stopped.is_some();
        self.spend(clone, amounts, contract);
        if !was_stopped && self.stopped.take().is_some() {
            let defaults = Policy::from_files(&[]).automation.budgets.maximums;
            let is_chosen = |(name, _): &(&str, u64)| {
                let name = if *name == RUNTIME_SECONDS { RUNTIME_MINUTES } else { name };
                contract.limit(name) != defaults.get(name).map(|limit| limit.get())
            };
            self.spend(clone, &Vec::from_iter(amounts.iter().copied().filter(is_chosen)), contract);
        }
    }

    /// Counts what has been spent already, and stops the task if it is now over a limit.
    pub fn charge(&mut self, clone: &str, amounts: &[(&str, u64)], contract: &Contract) {
        for (dimension, amount) in amounts.iter().filter(|(_, amount)| *amount > 0) {
            let counter =
                self.by_clone.entry(clone.to_owned()).or_default().entry((*dimension).to_owned()).or_default();
            *counter = counter.saturating_add(*amount).min(saf_canon::MAX_SAFE_INTEGER);
        }
        self.stopped = self.stopped.take().or_else(|| self.excess(contract));
    }

    /// Says which limit has been passed, if one has. Joined counters can be over a limit that no clone passed alone.
    pub fn excess(&self, contract: &Contract) -> Option<String> {
        contract.budgets.keys().find_map(|name| {
            let limit = contract.limit(name).filter(|limit| self.used(name) > *limit)?;
            Some(format!("it went over its limit of {limit} {name}"))
        })
    }

    pub fn reset(&mut self) {
        *self = Self { resets: self.resets + 1, ..Self::default() };
    }

    /// Whether these have all that `earlier` have, or have been reset since.
    pub fn includes(&self, earlier: &Self) -> bool {
        let mut joined = self.clone();
        joined.join(earlier);
        joined == *self
    }

    /// Adds what another copy of the same task's counters knows.
    pub fn join(&mut self, other: &Self) {
        if other.resets > self.resets {
            self.clone_from(other);
        } else if other.resets == self.resets {
            self.stopped = self.stopped.take().max(other.stopped.clone());
            for (clone, theirs) in &other.by_clone {
                let ours = self.by_clone.entry(clone.clone()).or_default();
                for (dimension, amount) in theirs {
                    ours.entry(dimension.clone()).and_modify(|ours| *ours = (*ours).max(*amount)).or_insert(*amount);
                }
            }
        }
    }
}
