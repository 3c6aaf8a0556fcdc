use std::process::ExitCode;

use saf_engine::{CommandResult, Context, hooks};
use saf_report::Problem;
use saf_rules::code::Code;
use serde_json::json;

use crate::ui::Ui;

/// Let this worktree's next refused commit or push through, once, within ten minutes
#[derive(clap::Args)]
pub struct Args {
    /// Why; it goes into the audit log
    #[arg(long, value_name = "TEXT", value_parser = crate::input::reason)]
    reason: String,
}

const CONFIRM: &str = "This lets the next refused commit or push through, and is logged. Type \"yes\" to confirm: ";

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    let why_not = match ui.ask(CONFIRM).as_deref() {
        Some("yes") => None,
        Some(_) => Some("the override was not confirmed"),
        None => Some("an override needs a person at a terminal"),
    };
    if let Some(message) = why_not {
        return Err(Problem::new(Code::HumanOnly, message).into());
    }
    let expires_at = hooks::grant_override(&cx, &args.reason)?;
    let line = format!("The next refused commit or push here goes through, until {expires_at}.");
    ui.report(json!({"ok": true, "expires_at": expires_at}), [line])
}
