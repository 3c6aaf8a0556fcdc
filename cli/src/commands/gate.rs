use std::process::ExitCode;

use saf_engine::review::{HostQuery, Review, run_gate};
use saf_engine::{CommandResult, Context, Result};
use saf_report::GateResult;
use saf_rules::quote::markdown;
use saf_rules::review::Gate;

use super::pull_request::PullRequestArg;
use crate::ui::{Ui, append_to_step_summary, exit_code};

/// Check a change with one of the eight gates, or with all; for CI
#[derive(clap::Args)]
pub struct Args {
    /// contract, lease, risk, budgets, verification, review, evidence or platform, with or without `safrs.`
    #[arg(required_unless_present = "all")]
    id: Option<Gate>,
    /// All eight
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// What the change will be merged into [default: the pull request's base, else review_base_ref]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The change [default: the pull request's head, else HEAD]
    #[arg(long, value_name = "REF")]
    head: Option<String>,
    #[command(flatten)]
    pull_request: PullRequestArg,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    let _progress = ui.progress("running the gates");
    let pull_request = args.pull_request.find(&cx)?;
    let review = Review::open(&cx, pull_request.range(args.base.as_deref(), args.head.as_deref()))?;
    let ask_host = |query: &HostQuery| pull_request.reviews(&cx, query);
    let gates = Gate::ALL.into_iter().filter(|gate| args.id.is_none_or(|id| id == *gate));
    let results: Vec<_> = gates.map(|gate| run_gate(&review, gate, &ask_host)).collect::<Result<_>>()?;
    append_to_step_summary(&table(&results))?;
    match &results[..] {
        [only] => ui.print_json(only)?,
        all => ui.print_json(all)?,
    }
    Ok(exit_code(results.iter().all(GateResult::passed)))
}

/// The job's summary. It gives only each gate's reason, and leaves out the output of `verify` commands.
fn table(results: &[GateResult]) -> String {
    let rows =
        results.iter().map(|gate| format!("| {} | {} | {} |\n", gate.check_id, gate.status, markdown(&gate.reason)));
    format!("| Gate | Verdict | Reason |\n| --- | --- | --- |\n{}", String::from_iter(rows))
}
