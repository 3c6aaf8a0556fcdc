use std::process::ExitCode;

use saf_engine::{CommandError, CommandResult};
use saf_rules::code::Code;
use serde_json::json;

use crate::ui::Ui;

/// Say what a problem code means, and what to do about it
#[derive(clap::Args)]
pub struct Args {
    /// The code, such as OUT_OF_SCOPE; without it, list them
    code: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    let Some(name) = &args.code else {
        let summary =
            |code: &Code| format!("{code:30} {}", saf_report::explanation(*code).lines().next().unwrap_or_default());
        return ui.report(json!({"ok": true, "codes": Code::ALL}), Code::ALL.iter().map(summary));
    };
    let code = Code::find(name)
        .ok_or_else(|| CommandError::usage(format!("there is no code `{name}`; `saf explain` lists them")))?;
    let lines = [code.name(), ""].into_iter().chain(saf_report::explanation(code).lines());
    ui.report(
        json!({"ok": true, "code": code, "explanation": saf_report::explanation(code).replace('\n', " ")}),
        lines.map(str::to_owned),
    )
}
