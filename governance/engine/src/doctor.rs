//! Checks the policy, the local state, the ledger and its remote.

use bstr::ByteSlice;
use saf_repo::Git;
use saf_rules::problem::{Code, Problem};
use saf_rules::quote::shell;
use serde_json::json;

use crate::gate::examine_server;
use crate::policy::require_readable;
use crate::{Context, Error, Result, work_tree_policy};

const OLDEST_GIT: [u32; 2] = [2, 39];

/// Returns every fault that it finds.
pub fn examine(cx: &Context) -> Result<Vec<Problem>> {
    if cx.repo.work_dir().is_none() {
        return Ok([check_git().err().map(|error| error.problems).unwrap_or_default(), examine_server(cx)?].concat());
    }
    let policy = cx.current_policy()?;
    let checks = [
        check_git(),
        require_readable(&policy),
        work_tree_policy(cx.work_dir()?).map(drop),
        check_state(cx).map_err(Error::from),
        cx.authority(&policy).fresh().and_then(|ledger| ledger.all_tasks()).map(drop).map_err(Error::from),
        check_audit_log(cx),
    ];
    let mut problems = Vec::new();
    for problem in checks.into_iter().filter_map(Result::err).flat_map(|error| error.problems) {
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

/// Sets damaged state aside and restores the ledger. Returns what it did.
pub fn repair(cx: &Context) -> Result<Vec<String>> {
    let authority = cx.authority(&cx.current_policy()?);
    let mut done = Vec::new();
    if !cx.local.audit_log()?.faults.is_empty() {
        done.push(format!(
            "Moved the broken audit log to {}, and started a new one",
            cx.local.restart_audit_log()?.display()
        ));
    }
    for moved in cx.local.lock_guard()?.repair_meters(|task| authority.cached().ok()?.counters(task).ok())? {
        done.push(format!(
            "Moved damaged counters to {}. Their task is stopped until `saf budget reset`",
            moved.display()
        ));
    }
    let damaged = || check_state(cx).err().or_else(|| authority.remote().err());
    while let Some(error @ saf_store::Error::Damaged { .. }) = damaged() {
        done.push(format!("Moved a damaged file to {}", cx.local.set_aside(error)?.display()));
    }
    match authority.fresh().and_then(|ledger| ledger.all_tasks()).map_err(Error::from) {
        Err(error) if error.has(Code::LedgerRewritten) || error.has(Code::LedgerInvalid) => {
            authority.repair()?;
            done.push("Restored the ledger".to_owned());
        }
        _ => {}
    }
    if !done.is_empty() {
        // The ledger knows which task is this worktree's.
        cx.local.save_worktree(&cx.worktree_under(&authority.cached()?)?)?;
        cx.audit("repair", json!({"done": done}))?;
    }
    Ok(done)
}

fn check_state(cx: &Context) -> saf_store::Result<()> {
    cx.local.worktree()?;
    cx.local.lock_guard()?.check_meters()
}

fn check_git() -> Result<()> {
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

fn check_audit_log(cx: &Context) -> Result<()> {
    let faults = cx.local.audit_log()?.faults;
    let problems = faults.iter().map(|fault| Problem::new(Code::AuditBroken, fault).fix("saf doctor --repair"));
    if faults.is_empty() { Ok(()) } else { Err(Error::refused(problems)) }
}
