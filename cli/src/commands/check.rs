use std::process::ExitCode;

use saf_engine::{CommandResult, Context, check};

use crate::ui::{Ui, exit_code};

/// Check the staged change, or a range of commits, and change nothing
#[derive(clap::Args)]
pub struct Args {
    /// Check the commits that this revision does not have [default with --head: review_base_ref]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Check the commits up to this revision [default with --base: HEAD]
    #[arg(long, value_name = "REF")]
    head: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    let _progress = ui.progress("checking");
    let check = match (args.base.as_deref(), args.head.as_deref()) {
        (None, None) => check::check_staged(&cx)?,
        (base, head) => check::check_range(&cx, base, head.unwrap_or("HEAD"))?,
    };
    let plural = if check.paths.len() == 1 { "" } else { "s" };
    let summary = format!(
        "{}: {} changed path{plural}, risk {}",
        if check.ok { "ok" } else { "refused" },
        check.paths.len(),
        check.risk
    );
    let reasons = check.risk_reasons.iter().filter(|_| check.risk.needs_approval()).map(|reason| format!("  {reason}"));
    ui.report(&check, [summary].into_iter().chain(reasons))?;
    if !ui.json {
        ui.warn("change refused", &check.problems);
    }
    Ok(exit_code(check.ok))
}
