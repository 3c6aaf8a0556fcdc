//! `saf workspace`.

mod args;
mod text;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use saf_engine::{CommandError, CommandResult, WorktreeStatus};
use saf_workspace::{Batch, Confirm, Content, Edit, Options, Transaction, Workspace, WorkspaceResult, answer, mcp};
use serde_json::{Value, json};

pub use self::args::Args;
use self::args::{Command, Inspect, Recovery};
use crate::input;
use crate::ui::Ui;

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    let root = args.root.clone().unwrap_or_else(Workspace::default_root);
    let wait = Duration::from_secs(args.wait);
    let result = Workspace::open(&root, Options { wait, ..Options::default() }).and_then(|workspace| {
        if workspace.has_uncommitted_policy()? {
            ui.note(WorktreeStatus::UNCOMMITTED_POLICY);
        }
        let _progress = (!matches!(args.command, Command::Mcp { .. })).then(|| ui.progress("working"));
        perform(&workspace, &args.command, &root, wait)
    });
    let fields = answer(&result);
    match result {
        Ok(Value::Null) => Ok(ExitCode::SUCCESS),
        Ok(_) if ui.json => ui.report(fields, []),
        Ok(_) => text::print(ui, &fields).map(|()| ExitCode::SUCCESS),
        Err(error) => {
            if !ui.json {
                text::print_output(ui, &fields)?;
            }
            let error = CommandError { note: text::stage_note(&fields), ..error.cause };
            Ok(ui.fail_with("workspace", &error, &fields))
        }
    }
}

fn perform(workspace: &Workspace, command: &Command, root: &Path, wait: Duration) -> WorkspaceResult<Value> {
    let batch = |file: &Path| Batch::from_json(&input::read(file)?);
    let with_class = |transaction: Transaction| {
        let mut value = json!(transaction);
        value["class"] = json!(workspace.recovery_class(&transaction.id)?);
        Ok(value)
    };
    Ok(match command {
        Command::Status => workspace.status()?,
        Command::Policy => workspace.policy(),
        Command::Lease => workspace.lock_status()?,
        Command::Propose { batch: Some(file), .. } => json!(workspace.propose(&batch(file)?)?),
        Command::Propose { path, from, .. } => {
            // A file is read more than once, so the content of a pipe must be kept in memory.
            let from = from.clone().unwrap_or_default();
            let content = if from.is_file() && from != Path::new("-") {
                Content::File(from)
            } else {
                Content::Bytes(input::read(&from)?)
            };
            json!(workspace.propose(&Batch::of(path.as_deref().unwrap_or_default(), Edit::WriteFile(content)))?)
        }
        Command::Commit { id, consent } => json!(workspace.commit(id, &consent.given())?),
        Command::Apply { file, dry_run: true, .. } => json!(workspace.preview(&batch(file)?)?),
        Command::Apply { file, consent, .. } => json!(workspace.apply(&batch(file)?, &consent.given())?),
        Command::Run { approve, release, argv } => {
            json!(workspace.run(argv, &Confirm { approve: *approve, release: *release, ..Confirm::default() })?)
        }
        Command::Rollback { id, confirm } => json!(workspace.rollback(id, &Confirm::paths(confirm))?),
        Command::Restore { id, path, to } => json!(workspace.restore_displaced(id, path, to.as_deref())?),
        Command::Transactions => json!({"transactions": workspace.transactions()?}),
        Command::Transaction(Inspect::Inspect { id }) => json!(workspace.transaction(id)?),
        Command::Checkpoint(Inspect::Inspect { id }) => workspace.checkpoint(id)?,
        Command::Recovery(Recovery::Status) => {
            let unresolved = workspace.unresolved()?.map(|(id, class)| json!({"id": id, "class": class}));
            json!({"unresolved": Vec::from_iter(unresolved)})
        }
        Command::Recovery(Recovery::Inspect { id }) => return with_class(workspace.transaction(id)?),
        Command::Recovery(Recovery::Resume { id }) => return with_class(workspace.resume(id)?),
        Command::Recovery(Recovery::Rollback { id, keep }) => {
            return with_class(workspace.recovery_rollback(id, keep)?);
        }
        Command::Gc => json!(workspace.gc()?),
        Command::Mcp { confirm_up_to } => {
            mcp::Server { root: root.to_owned(), wait, confirm_up_to: *confirm_up_to }.serve()?;
            Value::Null
        }
    })
}
