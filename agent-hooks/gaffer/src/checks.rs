//! Checks an attempt with the other parts of saf: `saf check` and the guard.

use std::path::Path;

use saf_engine::check::{Check, check_range};
use saf_engine::{CommandResult, Context, WorktreeStatus};
use saf_guard::action::Action;
use saf_guard::controls::{Controls, Mode};
use saf_guard::gatekeeper::{Gatekeeper, command_action};
use saf_guard::verdict::{Decision, Verdict};
use saf_repo::Id;
use saf_report::{Problem, run_problem};
use saf_rules::code::Code;
use saf_rules::risk::Risk;
use saf_rules::run::{failure_class, worst_failure_class};
use saf_rules::violation::RunViolation;

use crate::run::Run;
use crate::step::{StepError, StepResult};

/// The user can interrupt a run between two calls of a provider, by a pause or by a mode that is not the `needed` one.
pub fn check_not_paused(cx: &Context, needed: Mode) -> CommandResult<()> {
    let controls = Controls::of(cx)?;
    if controls.paused {
        return Err(run_problem(&RunViolation::Paused).into());
    }
    controls.mode.require(needed)
}

fn refused_by_guard(verdict: &Verdict) -> StepError {
    StepError::refused(Code::SecurityRisk, vec![Problem::new(verdict.reason_code, &verdict.message)])
}

/// Checks `commit` as `saf check` does, and asks the guard about its paths.
///
/// A commit that is riskier than its contract passes, unless it is R3. The caller raises the contract's risk.
pub fn check_commit(cx: &Context, base: Id, commit: Id) -> StepResult<Check> {
    let check = check_range(cx, Some(&base.to_string()), &commit.to_string())?;
    if let Some(class) = worst_failure_class(&Vec::from_iter(check.problems.iter().map(|problem| problem.code))) {
        let causes = check.problems.into_iter().filter(|problem| failure_class(problem.code) == Some(class));
        return Err(StepError::refused(class, causes.collect()));
    }
    if check.risk == Risk::R3 {
        return Err(StepError::violated(RunViolation::ChangeIsR3 { reasons: check.risk_reasons }));
    }
    let (status, root) = (WorktreeStatus::of(cx)?, cx.work_dir()?);
    // The guard would follow a symbolic link, but making one does not write to its target.
    let writing =
        Action::Write(check.paths.iter().map(|path| root.join(path)).filter(|path| !path.is_symlink()).collect());
    let verdict = Gatekeeper::new(root, Some((cx, &status)))?.check(&writing)?;
    if verdict.decision == Decision::Allow { Ok(check) } else { Err(refused_by_guard(&verdict)) }
}

/// Asks the guard about each verification command. It may write outside the worktree, and run code that the guard
/// cannot follow, as most test runners do.
pub fn check_verify_commands(run: &Run, top: &Path) -> StepResult<()> {
    for (directory, verifier) in &run.settings().verify {
        let verdict = Gatekeeper::new(&top.join(directory), None)?.check(&command_action(&verifier.run))?;
        if verdict.decision > Decision::Allow
            && !matches!(verdict.reason_code, Code::OutsideRepository | Code::OpaqueCommand)
        {
            return Err(refused_by_guard(&verdict));
        }
    }
    Ok(())
}
