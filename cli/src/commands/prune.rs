use std::process::ExitCode;

use saf_engine::{CommandResult, Context};
use saf_parallel::prune::{Entry, prune};

use crate::ui::{Ui, ok_with};

/// Remove the worktrees of `saf start` whose work has landed
#[derive(clap::Args)]
pub struct Args {}

pub fn run(ui: &Ui, _args: &Args) -> CommandResult<ExitCode> {
    let _progress = ui.progress("looking at the worktrees");
    let pruned = prune(&Context::discover()?.with_own_task(), &|text| ui.note(text))?;
    let removed = pruned.removed.iter().map(|entry| format!("Removed {}", describe(entry)));
    let mut lines = Vec::from_iter(removed.chain(pruned.kept.iter().map(|entry| format!("Kept {}", describe(entry)))));
    lines.extend(lines.is_empty().then(|| "Nothing that `saf start` made is left.".to_owned()));
    ui.report(ok_with(&pruned), lines)
}

fn describe(Entry { path, branch, reason }: &Entry) -> String {
    let parts = Vec::from_iter(path.iter().cloned().chain(branch.iter().map(|branch| format!("the branch {branch}"))));
    parts.join(" and ") + &reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default()
}
