use std::process::ExitCode;

use saf_engine::{CommandError, CommandResult, Context, Error, setup};
use saf_git_hooks::install;
use saf_guard::adapters::Client;
use saf_guard::configure::{self, Removal};
use saf_report::Problem;
use saf_rules::code::Code;
use serde_json::json;

use crate::ui::Ui;

pub fn run(ui: &Ui) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    let mut notes = install::uninstall(cx.repo())?;
    notes.extend(saf_git_hooks::restore_lfs_hooks(cx.repo()));
    setup::uninstall(&cx)?;
    let mut problems = Vec::new();
    match saf_guard::undo::remove_all(cx.local()) {
        Ok(removed) if removed.changes == 0 => {}
        Ok(removed) => notes.push(format!("Removed what was saved for `saf undo`: {removed}")),
        Err(error) => problems.extend_from_slice(error.problems()),
    }
    for agent in Client::ALL.into_iter().filter(|_| cx.repo().work_dir().is_some()) {
        match configure::remove(&cx, cx.work_dir()?, agent) {
            Ok(Some(Removal::Done(path))) => notes.push(format!("Took the guard out of {path}")),
            Ok(Some(Removal::Kept(path))) => notes.push(format!(
                "Left the guard in {path}, which Git tracks for the whole team. {agent} needs saf until it is taken out there."
            )),
            Ok(None) => {}
            Err(error) => {
                problems.push(Problem::new(Code::CannotCheck, format!("{error}; take `saf guard` out by hand")))
            }
        }
    }
    if !problems.is_empty() {
        return Err(CommandError {
            note: Some("Everything else has been uninstalled.".to_owned()),
            ..Error::with_problems(problems).into()
        });
    }
    let done = "The hooks are as they were. The policy, the ledger and the audit log stay.".to_owned();
    ui.report(json!({"ok": true, "notes": notes}), notes.iter().cloned().chain([done]))
}
