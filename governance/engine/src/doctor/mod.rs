//! Checks the policy, the local state, the ledger and its remote.

mod worktrees;

use bstr::ByteSlice;
use saf_repo::Git;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::quote::shell;
use saf_store::ledger::Ledger;

use crate::hooks::examine_server;
use crate::policy::require_readable;
use crate::{CommandError, CommandResult, Context, work_tree_policy};

const OLDEST_GIT: [u32; 2] = [2, 39];
const REPAIR: &str = "saf doctor --repair";

/// Returns every fault that it finds, in the clone and in the state of each of its `worktrees`.
pub fn examine(cx: &Context, worktrees: &[&Context]) -> CommandResult<Vec<Problem>> {
    let mut checks =
        vec![check_git(), cx.local().has_clone_id().map(drop).map_err(CommandError::from), check_sharing(cx)];
    if can_read_private_state(cx) {
        checks.push(check_audit_log(cx));
        checks.push(cx.local().read_guard().and_then(|state| state.check_meters()).map_err(CommandError::from));
    }
    if cx.repo().work_dir().is_none() {
        checks.push(Err(CommandError::refused(examine_server(cx)?)));
    } else {
        let policy = crate::protected::current_policy(cx)?;
        let ledger_remote = cx.ledger_remote(&policy);
        checks.extend([
            require_readable(&policy).map_err(CommandError::from),
            work_tree_policy(cx.work_dir()?).map(drop).map_err(CommandError::from),
            ledger_remote.fresh().and_then(|ledger| Ok(ledger.all_tasks()?)).map(drop).map_err(CommandError::from),
        ]);
    }
    let ledger = cached_ledger(cx);
    checks.extend(worktrees.iter().map(|worktree| worktrees::check(worktree, &ledger)));

    let mut problems = Vec::new();
    for problem in checks.into_iter().filter_map(CommandResult::err).flat_map(|error| error.problems) {
        let problem = match (&problem.fix, &problem.path) {
            (None, Some(path)) => problem.clone().fix(format!("git diff HEAD -- {}", shell(format!(":/{path}")))),
            _ => problem,
        };
        if !problems.contains(&problem) {
            problems.push(problem);
        }
    }
    Ok(problems)
}

/// False for someone who may only read another user's repository. Nothing that they can do needs that state.
pub fn can_read_private_state(cx: &Context) -> bool {
    !(cx.repo().is_read_only() && cx.local().denies_private_state())
}

/// Sets damaged state aside, and restores the ledger and the task of each of `worktrees`. Adds each step to `done`.
pub fn repair(cx: &Context, worktrees: &[&Context], done: &mut Vec<String>) -> CommandResult<()> {
    let unshared = cx.local().unshared_state().len();
    cx.local().correct_permissions();
    if cx.local().unshared_state().len() < unshared {
        done.push("Applied `core.sharedRepository` to saf's state".to_owned());
    }
    // Before the log and the worktrees' state are touched, since the id is recovered from them.
    if set_aside_while_damaged(cx, done, || cx.local().has_clone_id())? {
        done.push(match cx.local().has_clone_id()? {
            true => "Recovered the clone's id".to_owned(),
            false => {
                "Gave the clone a new id. If it held a task, take that over with `saf task reclaim --force`".into()
            }
        });
        cx.local().store_clone_id()?;
    }
    if !cx.local().audit_log()?.faults.is_empty() {
        cx.local().store_clone_id()?;
        done.push(match cx.local().restart_audit_log()? {
            Some(aside) => format!("Moved the broken audit log to {}, and started a new one", aside.display()),
            None => "The audit log was gone. Started a new one".to_owned(),
        });
    }
    set_aside_while_damaged(cx, done, || cx.local().ledger_remote(cx.repo()))?;
    let restored = repair_ledger(cx, done);

    let ledger = cached_ledger(cx);
    for moved in cx.local().lock_guard()?.repair_meters(|task| ledger.counters(task).ok())? {
        done.push(format!(
            "Moved damaged counters to {}. Their task is stopped until `saf budget reset`",
            moved.display()
        ));
    }
    worktrees.iter().try_for_each(|worktree| worktrees::repair(worktree, &ledger, done))?;
    restored
}

/// Sets aside each file that `read` finds damaged, and returns whether there was one.
pub fn set_aside_while_damaged<T>(
    cx: &Context,
    done: &mut Vec<String>,
    read: impl Fn() -> saf_store::Result<T>,
) -> CommandResult<bool> {
    let before = done.len();
    while let Err(damage @ saf_store::Error::Damaged { .. }) = read() {
        done.push(format!("Moved a damaged file to {}", cx.local().set_aside(damage)?.display()));
    }
    Ok(done.len() > before)
}

fn repair_ledger(cx: &Context, done: &mut Vec<String>) -> CommandResult<()> {
    let ledger_remote = cx.ledger_remote(&crate::protected::current_policy(cx)?);
    let fault = ledger_remote.fresh().and_then(|ledger| Ok(ledger.all_tasks()?)).err().map(CommandError::from);
    if fault.is_some_and(|fault| fault.has(Code::LedgerRewritten) || fault.has(Code::LedgerInvalid)) {
        ledger_remote.repair()?;
        done.push("Restored the ledger".to_owned());
    }
    Ok(())
}

/// What is wrong with the ledger is reported on its own, and does not keep the rest from being checked.
fn cached_ledger(cx: &Context) -> Ledger<'_> {
    let cached = crate::protected::current_policy(cx).ok().and_then(|policy| cx.ledger_remote(&policy).cached().ok());
    cached.unwrap_or_else(|| Ledger::empty(cx.repo()))
}

fn check_sharing(cx: &Context) -> CommandResult<()> {
    let Some(path) = cx.local().unshared_state().into_iter().next().filter(|_| !cx.repo().is_read_only()) else {
        return Ok(());
    };
    let message =
        format!("`{}` lacks the permissions of `core.sharedRepository`, which its owner can give it", path.display());
    Err(Problem::new(Code::SetupIncomplete, message).fix(REPAIR).into())
}

fn check_git() -> CommandResult<()> {
    let said = Git::new(["version"]).run()?;
    let version = said.fields().nth(2).unwrap_or_default().to_str_lossy();
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    if numbers[..] < OLDEST_GIT[..] {
        return Err(
            Problem::new(Code::SetupIncomplete, format!("saf needs Git 2.39 or later, and this is {version}")).into()
        );
    }
    Ok(())
}

fn check_audit_log(cx: &Context) -> CommandResult<()> {
    let faults = cx.local().audit_log()?.faults;
    let problems = faults.iter().map(|fault| Problem::new(Code::AuditBroken, fault).fix(REPAIR));
    if faults.is_empty() { Ok(()) } else { Err(CommandError::refused(problems)) }
}
