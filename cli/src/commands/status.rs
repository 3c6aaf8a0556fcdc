//! `saf status`: this worktree's task, the other live tasks, and what would stop work here.

use std::process::ExitCode;

use saf_engine::status::{LedgerAge, Status, status};
use saf_engine::{CommandResult, Context};
use saf_git_hooks::install;
use saf_rules::time::rough_duration;

use crate::ui::{Ui, describe, ok_with, task_line};

const MAX_LISTED: usize = 20;

pub fn run(ui: &Ui) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    let mut status = status(&cx)?;
    status.problems.extend(install::inspect(cx.repo())?.problems);
    ui.report(ok_with(&status), lines(&status))?;
    if !ui.json {
        ui.warn("needs attention", &status.problems);
    }
    Ok(ExitCode::SUCCESS)
}

fn lines(status: &Status) -> Vec<String> {
    let mut lines = match &status.task {
        Some(task) => describe(if status.joined { "Joined to" } else { "Working on" }, task),
        None => vec!["This worktree has no task.".to_owned()],
    };
    for (name, budget) in status.budgets.iter().filter(|(_, budget)| budget.used > 0) {
        lines.extend(budget.limit.map(|limit| format!("  budget  {} of {limit} {name}", budget.used)));
    }
    lines.extend(section("Uncommitted, outside its scopes:", status.outside_scope.clone()));
    lines.extend(section("Other live leases:", status.other_tasks.iter().map(task_line).collect()));
    lines.push(String::new());
    lines.push(match &status.ledger {
        LedgerAge { remote: None, .. } => "The ledger is in this clone.".to_owned(),
        LedgerAge { remote: Some(remote), age_seconds: Some(age), .. } => {
            format!("The ledger is as `{remote}` had it {} ago.", rough_duration(*age))
        }
        LedgerAge { remote: Some(remote), .. } => format!("The ledger has not been fetched from `{remote}` yet."),
    });
    lines
}

fn section(heading: &str, items: Vec<String>) -> Vec<String> {
    if items.is_empty() {
        return Vec::new();
    }
    let rest = (items.len() > MAX_LISTED).then(|| format!("and {} more", items.len() - MAX_LISTED));
    let shown = items.into_iter().take(MAX_LISTED).chain(rest).map(|item| format!("  {item}"));
    [String::new(), heading.to_owned()].into_iter().chain(shown).collect()
}
