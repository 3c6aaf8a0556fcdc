//! Takes a run from its plan to its evidence. Each step that the journal has as done is skipped.

use saf_engine::verify::{directory_for_checkouts, remove_checkouts};
use saf_engine::{CommandError, CommandResult};
use saf_guard::controls::Mode;

use crate::evidence::seal_evidence;
use crate::item::ItemState;
use crate::journal::Status;
use crate::planning::plan;
use crate::report::Report;
use crate::review::verify_and_review;
use crate::run::Run;
use crate::schedule::work_through_items;
use crate::step::StepResult;
use crate::{branch, lease};

/// Returns the report, and the error that interrupted the run, if one did.
pub fn drive(run: &Run, mode: Mode) -> (Report, Option<CommandError>) {
    let mut interruption = take_steps(run, mode).err();
    if let Some(error) = &mut interruption {
        // If this fails too, `resume` or the next run cleans up.
        let _ = clean_up(run);
        let resume = format!("saf gaffer resume {}", run.journal().run_id);
        error.problems = error.problems.drain(..).map(|problem| problem.fix(&resume)).collect();
    }
    (Report::new(&run.journal(), Status::Interrupted), interruption)
}

fn take_steps(run: &Run, mode: Mode) -> CommandResult<()> {
    let is_stopped = || run.journal().is_stopped();
    let is_done = || !is_stopped() && run.journal().all_items_verified();

    clean_up(run)?;
    let temporary = directory_for_checkouts(run.repo().context()?.repo())?;
    let scratch = temporary.join(format!("saf-gaffer-{}", saf_store::random_hex()));
    run.update(|journal| journal.scratch = Some(scratch.clone()))?;
    saf_store::create_private_directory(&scratch)?;

    if !is_stopped() && run.journal().items.is_empty() {
        stop_on_failure(run, "the plan", plan(run, mode))?;
    }
    if !is_stopped() && mode == Mode::Execute {
        run.update(|journal| journal.has_branch = true)?;
        branch::update_ref(run)?;
        work_through_items(run)?;
    }
    if is_done() {
        stop_on_failure(run, "the result", verify_and_review(run))?;
    }
    clean_up(run)?;

    let evidence = seal_evidence(run)?;
    let (outcome, step) = if is_done() {
        (Status::Ready, "ready")
    } else if mode == Mode::Plan && !is_stopped() {
        (Status::Planned, "planned")
    } else {
        (Status::Blocked, "blocked")
    };
    run.announce(step)?;
    Ok(run.update(|journal| (journal.outcome, journal.evidence) = (Some(outcome), evidence))?)
}

/// Stores the problems of a step that failed, which stops the run. An interruption is returned as the error.
fn stop_on_failure(run: &Run, subject: &str, outcome: StepResult<()>) -> CommandResult<()> {
    if let Err(error) = outcome {
        let problems = error.into_record()?.problems(subject);
        run.update(|journal| journal.problems.extend(problems))?;
    }
    Ok(())
}

/// Removes the run's worktrees, ends its leases, and makes the items of unfinished attempts ready again.
pub fn clean_up(run: &Run) -> CommandResult<()> {
    let Some(scratch) = run.journal().scratch.clone() else { return Ok(()) };
    let cx = run.repo().context()?;
    remove_checkouts(&cx, &scratch)?;
    let item_count = run.journal().items.len();
    for index in 0..item_count {
        lease::release_leftover(run, &cx, index)?;
    }
    Ok(run.update(|journal| {
        journal.scratch = None;
        for item in &mut journal.items {
            item.worktree = None;
            if item.state.is_in_attempt() || item.state == ItemState::Waiting {
                item.state = ItemState::Ready;
            }
        }
    })?)
}
