//! What the items of the running runs are doing, for `saf board`.

use std::path::PathBuf;

use saf_engine::{Context, Result};
use saf_rules::ids::TaskId;

use crate::item::{Item, ItemState};
use crate::journal::{Journal, LOCK, directories};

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
pub fn activity(cx: &Context) -> Result<Vec<ItemActivity>> {
    let running = directories(cx).filter(|directory| saf_store::is_held(&directory.join(LOCK)));
    // A damaged journal is reported when its own run is asked for.
    let mut journals = Vec::from_iter(running.filter_map(|directory| Journal::load(&directory).ok()?));
    journals.retain(|journal| journal.outcome.is_none());
    journals.sort_by_key(|journal| journal.started_at_ms);
    Ok(journals.iter().flat_map(|journal| journal.items.iter().map(move |item| activity_of(journal, item))).collect())
}

fn activity_of(journal: &Journal, item: &Item) -> ItemActivity {
    let doing = match item.state {
        ItemState::Pending => {
            let needed = journal.items.iter().filter(|other| item.work.depends_on.contains(&other.work.id));
            let unfinished = needed.filter(|other| other.state != ItemState::Verified);
            Doing::Waiting(unfinished.map(|other| other.work.id.clone()).collect())
        }
        // Its checkout is being prepared.
        ItemState::Ready if item.worktree.is_some() => Doing::Working,
        ItemState::Ready | ItemState::Waiting => Doing::Waiting(item.waiting_for.clone()),
        ItemState::Running | ItemState::Verifying => Doing::Working,
        ItemState::Failed | ItemState::Blocked | ItemState::Cancelled => Doing::Blocked,
        ItemState::Verified => Doing::Done,
    };
    ItemActivity {
        branch: journal.branch(),
        item: item.work.id.clone(),
        task_id: item.task_id.clone(),
        doing,
        worktree: item.worktree.clone(),
        since: item.since.max((journal.started_at_ms / 1000).cast_signed()),
    }
}
