use std::io::IsTerminal;
use std::process::ExitCode;

use saf_engine::{CommandError, CommandResult, Context};
use saf_gaffer::{Report, Request, Route, Status};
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
    let progress = |line: &str| {
        if std::io::stderr().is_terminal() {
            ui.note(line);
        }
    };
    let (report, interruption) = match command {
        Command::Run { intent, capsule, route } => {
            saf_gaffer::start(&cx, &Request { intent, capsule: capsule.as_deref(), route: *route }, &progress)?
        }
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

fn word(value: impl serde::Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}

fn heading(report: &Report) -> String {
    let intent = report.intent.lines().next().unwrap_or_default();
    format!("{}  {}  {}  {intent:.60}", report.run_id, word(report.status), report.risk)
}

fn describe(report: &Report) -> Vec<String> {
    let mut lines = vec![heading(report)];
    lines.extend(report.items.iter().map(|item| {
        let scopes = || saf_rules::scope::list(&item.scopes);
        let outcome =
            item.failure_class.map(word).or(item.commit.as_ref().map(|id| format!("{id:.12}"))).unwrap_or_else(scopes);
        format!(
            "  {:20} {:9} {:7}  attempts: {}  {outcome}",
            item.id,
            word(item.state),
            word(item.class),
            item.attempts
        )
    }));
    lines.extend(report.branch.iter().map(|branch| format!("Branch:    {branch}")));
    lines.extend(report.evidence.iter().map(|path| format!("Evidence:  {}", path.display())));
    let attempts =
        report.evidence.iter().filter(|_| report.status == Status::Blocked).map(|path| path.with_file_name("attempts"));
    lines.extend(attempts.map(|path| format!("Attempts:  {} (their output and patches)", path.display())));
    lines
}
