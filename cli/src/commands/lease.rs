//! `saf lease`: checks files of lease events, and applies a workflow's request to the ledger.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;

use saf_engine::tasks::{TaskView, authority_apply};
use saf_engine::{CommandError, CommandResult, Context, Kind, Labels};
use saf_report::task_reason;
use saf_rules::lease::{self, Event, Lease};
use saf_rules::{document, quote, secrets};
use serde_json::json;

use crate::input;
use crate::ui::{Ui, append_to_step_summary, exit_code, ok_with};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the digests, sequence and tokens of a file with one event a line
    Verify { events: PathBuf },
    /// Print the state that a chain of events leads to
    Replay { events: PathBuf },
    /// Say whether a worker's own record of its lease still holds
    Reconcile { events: PathBuf, local: PathBuf },
    /// Decide the request in the SAFRS_* variables, and write the ledger; for workflows
    AuthorityApply,
}

pub fn run(ui: &Ui, command: &Command) -> CommandResult<ExitCode> {
    let (ok, value) = match command {
        Command::Verify { events } => {
            let errors = read_chain(events)?.err().unwrap_or_default();
            (errors.is_empty(), json!({"valid": errors.is_empty(), "errors": errors}))
        }
        Command::Replay { events } => match read_chain(events)? {
            Ok(chain) => (true, json!(Lease::replay(&chain))),
            Err(errors) => (false, json!({"valid": false, "errors": errors})),
        },
        Command::Reconcile { events, local } => match reconcile(events, local)? {
            Ok(()) => (true, json!({"decision": "allow", "reason": "the lease is live, and this worker's"})),
            Err(reason) => (false, json!({"decision": "stop", "reason": secrets::redact(&reason)})),
        },
        Command::AuthorityApply => return apply_request(ui),
    };
    ui.print_json(value).map(|()| exit_code(ok))
}

fn read_chain(path: &Path) -> CommandResult<Result<Vec<Event>, Vec<String>>> {
    let in_file = |error: &String| secrets::redact(&format!("{}: {error}", path.display()));
    Ok(lease::read_chain(&input::read(path)?).map_err(|errors| errors.iter().map(in_file).collect()))
}

fn reconcile(events: &Path, local: &Path) -> CommandResult<Result<(), String>> {
    Ok(match (read_chain(events)?, document::from_bytes(&input::read(local)?)) {
        (Err(errors), _) => Err(format!("the chain is invalid: {}", errors.join("; "))),
        (_, Err(error)) => Err(format!("`{}` is invalid: {error}", local.display())),
        (Ok(chain), Ok(local)) => lease::reconcile(Lease::replay(&chain).as_ref(), &local, &saf_store::now())
            .map_err(|violation| task_reason(&violation)),
    })
}

fn apply_request(ui: &Ui) -> CommandResult<ExitCode> {
    let required = |name: &str| CommandError::usage(format!("`{name}` is not set"));
    let event = variable("SAFRS_LEASE_ACTION")?.ok_or_else(|| required("SAFRS_LEASE_ACTION"))?;
    let id = variable("SAFRS_TASK_ID")?.ok_or_else(|| required("SAFRS_TASK_ID"))?;
    let payload = variable("SAFRS_LEASE_PAYLOAD")?.unwrap_or_else(|| "{}".to_owned());
    let run_url = variable("SAFRS_AUTHORITY_RUN_URL")?;
    let cx = Context::discover()?;
    let (line, value) = match authority_apply(&cx, event, &id, payload.as_bytes(), run_url) {
        Ok(task) => {
            let Lease { sequence, fencing_token, .. } = task.lease();
            (
                format!("GRANT {event} {id} sequence={sequence} fencing_token={fencing_token}"),
                ok_with(TaskView::new(&task, &Labels::new(&cx))),
            )
        }
        Err(error) if error.kind == Kind::Refused => {
            let reasons = error.problems.iter().map(|problem| match &problem.path {
                Some(path) => format!("`{path}` is {}", problem.message),
                None => problem.message.clone(),
            });
            (format!("DENY: {}", Vec::from_iter(reasons).join("; ")), json!({"ok": false, "problems": error.problems}))
        }
        Err(error) => return Err(error),
    };
    ui.report(&value, [line.clone()])?;
    append_to_step_summary(&quote::markdown(&line))?;
    Ok(exit_code(value["ok"] == true))
}

fn variable<T: FromStr<Err: std::fmt::Display>>(name: &str) -> CommandResult<Option<T>> {
    let text = std::env::var(name).ok().filter(|text| !text.trim().is_empty());
    text.map(|text| text.trim().parse())
        .transpose()
        .map_err(|error| CommandError::usage(format!("`{name}` is invalid: {error}")))
}
