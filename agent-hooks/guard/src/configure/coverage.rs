//! Worktrees in which a client would run without the guard, though another worktree or the protected branch has it.

use std::path::Path;

use saf_engine::protected::protected_tree;
use saf_engine::{Context, Result};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::quote::shell;

use super::command_line::calls_guard;
use super::inspect::is_present;
use super::layout::Layout;
use crate::adapters::Client;

/// A client reads its hooks from the worktree that it runs in, so each needs the file.
pub fn unguarded(cx: &Context) -> Result<Vec<Problem>> {
    let here = cx.work_dir()?;
    let worktrees = cx.repo().worktrees().list()?;
    let main = worktrees.iter().find(|(_, git_dir)| git_dir == cx.repo().common_dir()).map(|(top, _)| top.as_path());
    // Skip the checkouts that saf has made for itself.
    let others = worktrees.iter().map(|(top, _)| top.as_path());
    let others = others.filter(|top| *top != here && !top.starts_with(cx.local().shared_directory()));
    let tops = Vec::from_iter([here].into_iter().chain(others));

    let protected = protected_tree(cx)?;
    let mut problems = Vec::new();
    for client in Client::ALL {
        let path = Layout::of(client).path;
        let is_committed = cx
            .repo()
            .objects()
            .file_at(protected, path)?
            .is_some_and(|text| calls_guard(&String::from_utf8_lossy(&text)));
        if !is_committed && !tops.iter().any(|top| is_present(top, client)) {
            continue;
        }
        if is_present(here, client) && is_ignored(cx, path)? {
            let message =
                format!("Git ignores `{path}`, so {client} runs without the guard in a new worktree or clone");
            let fix = format!("git add --force {}", shell(format!(":/{path}")));
            problems.push(Problem::new(Code::HooksInactive, message).at(path).fix(fix));
        }
        // Codex reads the main worktree's file in every worktree.
        let reads_own_file = |top: &Path| client != Client::Codex || main.is_none_or(|main| main == top);
        for top in tops.iter().filter(|top| reads_own_file(top) && !is_present(top, client)) {
            let init = format!("saf init --agent {client}");
            let message = format!(
                "the worktree `{}` has no guard for {client}; there, merge the branch that has `{path}`, or run `{init}`",
                top.display()
            );
            let problem = Problem::new(Code::HooksInactive, message).at(path);
            problems.push(if *top == here { problem.fix(init) } else { problem });
        }
    }
    Ok(problems)
}

fn is_ignored(cx: &Context, path: &str) -> Result<bool> {
    Ok(!cx.repo().index().is_tracked(path.as_bytes())? && !cx.repo().work_tree().ignored(&[path.into()])?.is_empty())
}
