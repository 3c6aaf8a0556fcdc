//! What the items of the running runs are doing, for `saf board`.

use std::path::PathBuf;

use saf_engine::{Context, Result};
use saf_rules::ids::TaskId;

pub struct ItemActivity {
    /// The run's branch, such as `gaffer/RUN-ID`.
    pub branch: String,
    pub item: String,
    pub task_id: TaskId,
    pub doing: Doing,
    /// The top of its worktree, during an attempt.
    pub worktree: Option<PathBuf>,
    /// When its state last changed, in Unix seconds.
    pub since: i64,
}

pub enum Doing {
    Working,
    /// For the items or the holders that are named; for none if it waits for a free worker.
    Waiting(Vec<String>),
    Blocked,
    Done,
}

/// The items of each run whose process is alive.
pub fn activity(_cx: &Context) -> Result<Vec<ItemActivity>> {
    Ok(Vec::new())
}
