use std::process::ExitCode;

use saf_engine::{CommandError, CommandResult};
use saf_rules::schema::{self, SCHEMAS};
use serde_json::json;

use crate::ui::Ui;

/// Print the JSON Schema of a record
#[derive(clap::Args)]
pub struct Args {
    /// The schema; without it, list them
    name: Option<String>,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    let names = SCHEMAS.map(|(name, _)| name.to_owned());
    let Some(name) = &args.name else { return ui.report(json!({"ok": true, "schemas": names}), names.clone()) };
    let unknown = || CommandError::usage(format!("there is no schema `{name}`; expected one of {}", names.join(", ")));
    ui.print(schema::find(name).ok_or_else(unknown)?).map(|()| ExitCode::SUCCESS)
}
