use std::io::IsTerminal;
use std::process::ExitCode;

use saf_engine::{CommandError, CommandResult, Context};
use saf_gaffer::{Message, Report, Request, Route, Status};
use saf_rules::{quote, scope};
use serde_json::json;

use crate::ui::{Ui, exit_code, ok_with};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Plan the intent, have agents do it, and leave the verified commits on a new branch
    Run {
        /// What is to be done
        #[arg(value_parser = crate::input::reason)]
        intent: String,
        /// Keep the work inside this capsule, and run its commands too
        #[arg(long, value_name = "ID")]
        capsule: Option<String>,
        /// SOLO (one worker) or DECOMPOSE (one for each item) [default: by the plan]
        #[arg(long, value_parser = |text: &str| serde_json::from_value::<Route>(json!(text.to_uppercase())))]
        route: Option<Route>,
    },
    /// Go on with a run that was interrupted
    Resume { run_id: String },
    /// Show a run, or list them all
    Status { run_id: Option<String> },
}

pub fn run(ui: &Ui, command: &Command) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    let progress = |message: Message| match message {
        Message::Step(_) if !std::io::stderr().is_terminal() => {}
        Message::Step(line) | Message::Note(line) => ui.note(line),
    };
    let confirm = |question: &str| {
        let answer = ui.ask(&format!("{} [y/N] ", quote::terminal(question)));
        matches!(answer.as_deref(), Some("y" | "yes"))
    };
    let (report, interruption) = match command {
        Command::Run { intent, capsule, route } => saf_gaffer::start(
            &cx,
            &Request { intent, capsule: capsule.as_deref(), route: *route, confirm: &confirm },
            &progress,
        )?,
        Command::Resume { run_id } => saf_gaffer::resume(&cx, run_id, &progress)?,
        Command::Status { run_id: Some(id) } => {
            let report = saf_gaffer::status(&cx, id)?;
            return ui.report(ok_with(&report), describe(&report));
        }
        Command::Status { run_id: None } => {
            let runs = saf_gaffer::runs(&cx)?;
            let lines = runs.iter().map(heading).chain(runs.is_empty().then(|| "No runs.".to_owned()));
            return ui.report(json!({"ok": true, "runs": runs}), lines);
        }
    };
    let is_ok = matches!(report.status, Status::Ready | Status::Planned) && interruption.is_none();
    let mut fields = ok_with(&report);
    fields["ok"] = json!(is_ok);
    if !ui.json || is_ok {
        ui.report(&fields, describe(&report))?;
    }
    if is_ok {
        return Ok(exit_code(true));
    }
    let error = interruption.unwrap_or_else(|| CommandError::refused(report.problems));
    fields["problems"] = json!(error.problems);
    Ok(ui.fail_with("gaffer run", &error, &fields))
}

/// The name that a value has in JSON, such as `READY`.
fn name_of(value: impl serde::Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}

fn heading(report: &Report) -> String {
    let intent = report.intent.lines().next().unwrap_or_default();
    format!("{}  {}  {}  {intent:.60}", report.run_id, name_of(report.status), report.risk)
}

fn describe(report: &Report) -> Vec<String> {
    let mut lines = vec![heading(report)];
    for item in &report.items {
        let outcome = match (item.failure_class, &item.commit) {
            _ if !item.waiting_for.is_empty() => format!("for {}", item.waiting_for.join(", ")),
            (Some(class), _) => class.to_string(),
            (None, Some(commit)) => format!("{commit:.12}"),
            (None, None) => scope::list(&item.scopes),
        };
        let (state, class) = (name_of(item.state), name_of(item.class));
        lines.push(format!("  {:20} {state:9} {class:7}  attempts: {}  {outcome}", item.id, item.attempts));
    }
    if let Some(branch) = &report.branch {
        lines.push(format!("Branch:    {branch}"));
    }
    if let Some(path) = &report.evidence {
        lines.push(format!("Evidence:  {}", path.display()));
        if report.status == Status::Blocked {
            lines.push(format!("Attempts:  {} (their output and patches)", path.with_file_name("attempts").display()));
        }
    }
    lines
}
