use std::process::ExitCode;

use saf_engine::{Error, Result};
use saf_rules::problem::Code;
use serde_json::json;

use crate::ui::Ui;

/// Say what a problem code means, and what to do about it
#[derive(clap::Args)]
pub struct Args {
    /// The code, such as OUT_OF_SCOPE; without it, list them
    code: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCode> {
    let Some(name) = &args.code else {
        let summary = |code: &Code| format!("{code:30} {}", code.explanation().lines().next().unwrap_or_default());
        return ui.report(json!({"ok": true, "codes": Code::ALL}), Code::ALL.iter().map(summary));
    };
    let code =
        Code::find(name).ok_or_else(|| Error::usage(format!("there is no code `{name}`; `saf explain` lists them")))?;
    let lines = [code.name(), ""].into_iter().chain(code.explanation().lines());
    ui.report(
        json!({"ok": true, "code": code, "explanation": code.explanation().replace('\n', " ")}),
        lines.map(str::to_owned),
    )
}
