//! Asks the planner for a plan, and turns it into the run's items.

use saf_engine::{CommandError, Error, WorktreeStatus};
use saf_guard::controls::Mode;
use saf_report::run_problem;
use saf_rules::code::Code;
use saf_rules::policy::gaffer::WorkerClass;
use saf_rules::run::{Plan, Route, check_plan_risk};
use saf_rules::violation::{PlanFault, RunViolation};
use serde_json::json;

use crate::built_in::Role;
use crate::checks::check_verify_commands;
use crate::item::Item;
use crate::lease::ContractCompiler;
use crate::run::Run;
use crate::step::{StepError, StepResult};
use crate::verification::check_can_start;
use crate::{checkout, provider};

pub fn plan(run: &Run, mode: Mode) -> StepResult<()> {
    run.announce("planning")?;
    let (journal, settings) = (run.journal().clone(), run.settings());
    let cx = run.repo().context()?;
    let worktree = checkout::at_tip(run)?;
    let base = worktree.commit();
    // In `plan` mode nothing but the planner may run.
    if mode == Mode::Execute {
        checkout::prepare(run, &worktree)?;
        // A command that the guard objects to must not run. It blocks each item instead.
        if check_verify_commands(run, worktree.path()).is_ok() {
            check_can_start(run, &worktree)?;
        }
    }
    let request = json!({"route": journal.route, "limits": journal.limits()});
    let answer =
        provider::ask(run, &settings.planner, Role::Planner, &request, &worktree).map_err(|error| match error {
            StepError::Failed(failure) if failure.failure_class == Code::EnvironmentFailure => {
                StepError::Failed(failure.with_cause(&RunViolation::PlannerGaveNoAnswer))
            }
            other => other,
        })?;
    drop(worktree);

    let tree = cx.repo().objects().commit(base)?.tree;
    let is_directory =
        |path: &str| matches!(cx.repo().objects().entry_at(tree, path), Ok(Some(entry)) if entry.is_tree());
    let plan = Plan::read(&answer, journal.capsule.as_ref(), is_directory).map_err(StepError::violated)?;
    let policy = WorktreeStatus::of(&cx)?.policy().clone();
    let compiler =
        ContractCompiler { cx: &cx, policy: &policy, base, min_risk: journal.risk, limits: &settings.budgets };
    let contract = compiler.compile(&journal.contract.task_id, &journal.intent, &plan.scopes()).map_err(no_contract)?;

    let (route, planned) = plan.route(journal.route, &journal.intent);
    let mut items = Vec::new();
    for work in planned {
        let task_id = format!("{}-{}", contract.task_id, work.id.to_uppercase()).parse().map_err(Error::new)?;
        let risk = compiler.compile(&task_id, &work.objective, &work.scopes).map_err(no_contract)?.effective_risk;
        let is_hard = route == Route::Solo || risk.needs_approval() || !work.risk_tags.is_empty();
        items.push(Item::new(work, task_id, if is_hard { WorkerClass::Strong } else { WorkerClass::Economy }));
    }
    // A plan that is too risky is still stored, so that the user can see it.
    let too_risky = check_plan_risk(&contract, settings.reviewer.is_some());
    Ok(run.update(|journal| {
        journal.route = Some(route);
        journal.risk = contract.effective_risk;
        journal.contract = contract;
        journal.items = items;
        journal.problems.extend(too_risky.as_ref().map(run_problem));
    })?)
}

fn no_contract(error: CommandError) -> StepError {
    let faults = error.problems.into_iter().map(|problem| PlanFault::NoContract(problem.message));
    StepError::violated(RunViolation::PlanInvalid(faults.collect()))
}
