//! Gathers what `saf board` shows, from local state alone. It takes no lock.
//!
//! Each worktree is read in a thread. What they share, such as the ledger and the policy, is read once.

mod agents;
mod commits;
mod leases;
mod needs;
mod rows;
mod worktree;

use saf_engine::protected::Protected;
use saf_engine::review::AwaitingReview;
use saf_engine::tasks::read_tasks;
use saf_engine::{Context, Error, Result};
use saf_forecast::WorktreeChanges;
use saf_report::board::{Board, Conflict};
use saf_rules::secrets::without_tokens;

use self::agents::Agents;
use self::leases::Leases;
use self::needs::Needs;
use self::rows::Rows;
use self::worktree::BoardWorktree;

pub fn gather(cx: &Context) -> Result<Board> {
    let (now, protected) = (saf_store::now(), Protected::as_fetched(cx)?);
    let worktrees = BoardWorktree::all(cx, protected.as_ref())?;
    let tasks = read_tasks(cx, true).map_err(|error| Error::with_problems(error.problems))?;
    let leases = Leases::new(cx, tasks.ledger(), &worktrees, &now)?;
    let agents = Agents::read(cx.local(), &now);
    let review = protected.clone().map(|it| AwaitingReview::new(cx, tasks.ledger().clone(), it)).transpose()?;
    let here = std::env::current_dir().ok();
    let needs = Needs { cx, current_directory: here.as_deref(), worktrees: &worktrees, review: review.as_ref() };
    let rows = Rows { cx, protected: protected.as_ref(), leases: &leases, agents: &agents, now: now.unix() };

    let mut workers = Vec::from_iter(worktrees.iter().map(|it| rows.of_worktree(it, needs.was_refused(it).is_some())));
    let items = saf_gaffer::activity(cx)?;
    workers.extend(items.iter().map(|item| rows.of_item(item)));
    let elsewhere = leases.elsewhere().filter(|task| items.iter().all(|item| item.task_id != *task.id()));
    workers.extend(elsewhere.map(|task| rows.of_lease(task)));

    let needs_you =
        [needs.requests(agents.requests()), needs.approvals()?, needs.budgets(&leases), needs.guards(&agents)?]
            .concat();
    Ok(Board { needs_you, workers, conflicts: conflicts(cx, &worktrees)? })
}

fn conflicts(cx: &Context, worktrees: &[BoardWorktree]) -> Result<Vec<Conflict>> {
    let changes = worktrees.iter().filter_map(|worktree| {
        let (files, top, name) = (worktree.files.as_ref().ok()?, worktree.top.clone(), worktree.name());
        Some(WorktreeChanges { top, name, head: files.head?, uncommitted: files.uncommitted.clone() })
    });
    let found = saf_forecast::conflicts(cx, &Vec::from_iter(changes))?.into_iter();
    let shown = found.map(|conflict| Conflict {
        path: without_tokens(conflict.path.to_string()),
        between: conflict.between.map(without_tokens),
        lines: conflict.lines,
    });
    Ok(shown.collect())
}
