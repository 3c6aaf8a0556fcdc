//! What a plan must fit into.

use std::collections::BTreeMap;

use serde::Serialize;

use super::plan::MAX_ITEMS;
use super::settings::RunSettings;
use super::steps::budgets_left;
use crate::contract::Contract;
use crate::risk::Risk;
use crate::spending::Counters;

/// The limits of a run, as its planner is told them.
#[derive(Debug, Serialize)]
pub struct Limits {
    /// Each item takes at least one call of a worker.
    max_items: u64,
    pub max_parallel: u64,
    max_attempts: u64,
    max_worker_calls: u64,
    timeout_seconds: u64,
    max_risk: Risk,
    /// What is left of each.
    budgets: BTreeMap<String, u64>,
}

impl Limits {
    pub fn new(settings: &RunSettings, contract: &Contract, counters: &Counters) -> Self {
        Self {
            max_items: settings.max_worker_calls.min(MAX_ITEMS as u64),
            max_parallel: settings.max_parallel.min(contract.limit("concurrent_children").unwrap_or(u64::MAX)),
            max_attempts: settings.max_attempts,
            max_worker_calls: settings.max_worker_calls,
            timeout_seconds: settings.timeout_seconds,
            max_risk: if settings.reviewer.is_some() { Risk::R2 } else { Risk::R1 },
            budgets: budgets_left(contract, counters),
        }
    }
}
