//! `saf task`: claims tasks, and moves them through their life.

mod args;
mod view;

use std::process::ExitCode;
use std::rc::Rc;

use saf_engine::tasks::{Amendment, NewTask, TaskManager, TaskView};
use saf_engine::{CommandResult, Context, Labels};
use saf_git_hooks::install;
use saf_rules::ids::TaskId;
use saf_rules::task::Task;
use serde_json::json;

pub use self::args::Command;
use crate::input;
use crate::ui::{Ui, describe, ok_with};

/// Every clone reads a claimed contract, and holds several forms of it in memory.
const MAX_CONTRACT_BYTES: u64 = 4 << 20;

pub fn run(ui: &Ui, command: &Command) -> CommandResult<ExitCode> {
    let cx = match command {
        Command::Claim(_) | Command::Join { .. } => Context::discover()?.with_own_task(),
        _ => Context::discover()?,
    };
    let _progress = ui.progress("asking the remote");
    let manager = || TaskManager::open(&cx);
    let (heading, task) = match command {
        Command::Claim(claim) => {
            let task = self::claim(&manager()?, claim)?;
            ui.warn(
                "claimed, but nothing checks your commits",
                &install::inspect(cx.repo()).unwrap_or_default().problems,
            );
            ("Claimed", task)
        }
        Command::Amend(args::Amend { add, drop, risk }) => {
            ("Amended", manager()?.amend(&Amendment { add, drop, risk: *risk })?)
        }
        Command::Renew(term) => ("Renewed", manager()?.renew(&term.expiry())?),
        Command::State { state } => ("Moved", manager()?.set_state(*state)?),
        Command::Reclaim { target, term, owner } => (
            "Reclaimed",
            manager()?.reclaim(target.id.as_ref(), &term.expiry(), target.force(), owner.owner_id.as_deref())?,
        ),
        Command::Join { id } => ("Joined", manager()?.join(id)?),
        Command::Close(target) => {
            return report_unbound(ui, &cx, manager()?.close(target.id.as_ref(), target.force())?);
        }
        Command::Leave => return report_unbound(ui, &cx, manager()?.leave()?),
        Command::Sweep => return view::swept(ui, &cx, &manager()?.sweep()?),
        Command::List { all, cached, full } => return view::list(ui, &cx, *all, *cached, *full),
        Command::Show { id } => return view::show(ui, &cx, id.as_ref()),
    };
    report(ui, &cx, heading, &task)
}

fn claim(manager: &TaskManager, args: &args::Claim) -> CommandResult<Rc<Task>> {
    let owner = args.owner.owner_id.as_deref();
    if let Some(file) = &args.contract {
        return manager.claim_contract(&input::read_json_up_to(file, MAX_CONTRACT_BYTES)?, owner);
    }
    let title = args.title.as_deref().unwrap_or_default();
    manager.claim(
        &NewTask { title, scopes: &args.scopes, id: args.id.clone(), risk: args.risk, expiry: args.term.expiry() },
        owner,
    )
}

fn report_unbound(ui: &Ui, cx: &Context, (id, task): (TaskId, Option<Rc<Task>>)) -> CommandResult<ExitCode> {
    match task {
        Some(task) => report(ui, cx, if task.lease().terminal { "Ended" } else { "Left" }, &task),
        None => ui.report(json!({"ok": true, "task_id": id}), [format!("Left {id}, which is not in the ledger")]),
    }
}

fn report(ui: &Ui, cx: &Context, heading: &str, task: &Task) -> CommandResult<ExitCode> {
    let view = TaskView::new(task, &Labels::new(cx));
    ui.report(ok_with(&view), describe(heading, &view))
}
