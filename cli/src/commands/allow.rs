use std::process::ExitCode;

use saf_engine::{CommandResult, Context};
use saf_guard::requests;
use saf_rules::action::requests::{AllowRequest, GRANT_SECONDS};
use serde_json::{Value, json};

use crate::ui::{Ui, ok_with};

/// List the agents' actions that wait for a person, or let one pass once
#[derive(clap::Args)]
pub struct Args {
    /// The id at the end of the agent's refusal
    id: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    let Some(id) = &args.id else { return list(ui, &requests::waiting(&cx)?) };
    let request = requests::allow(&cx, id)?;
    let done = format!("Allowed once, within {} minutes. Tell the agent to try again.", GRANT_SECONDS / 60);
    ui.report(ok_with(to_json(&request)), describe(&request).into_iter().chain([done]))
}

fn list(ui: &Ui, waiting: &[AllowRequest]) -> CommandResult<ExitCode> {
    let mut lines = Vec::new();
    for request in waiting {
        lines.extend((!lines.is_empty()).then(String::new));
        lines.extend(describe(request));
        lines.push(format!("  to allow it: saf allow {}", request.id));
    }
    lines.extend(waiting.is_empty().then(|| "Nothing waits for a person.".to_owned()));
    ui.report(json!({"ok": true, "waiting": Vec::from_iter(waiting.iter().map(to_json))}), lines)
}

fn describe(AllowRequest { question, .. }: &AllowRequest) -> Vec<String> {
    let mut lines = vec![format!("{} in {}", question.agent, question.worktree), format!("  {}", question.action)];
    lines.extend(question.reasons.iter().map(|reason| format!("  {reason}")));
    lines
}

fn to_json(AllowRequest { id, question, .. }: &AllowRequest) -> Value {
    json!({
        "id": id,
        "agent": question.agent,
        "action": question.action,
        "reason_code": question.reason_code,
        "reasons": question.reasons,
        "worktree": question.worktree,
    })
}
