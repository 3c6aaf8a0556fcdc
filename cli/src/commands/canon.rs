use std::path::PathBuf;
use std::process::ExitCode;

use saf_engine::CommandResult;
use serde_json::json;

use crate::input;
use crate::ui::Ui;

/// Print the canonical form of a JSON document, or its digest
#[derive(clap::Args)]
pub struct Args {
    /// Print the SHA-256 digest
    #[arg(long)]
    digest: bool,
    /// The document, or - for stdin
    #[arg(default_value = "-")]
    file: PathBuf,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    let form =
        saf_canon::canonicalize_text(&input::read(&args.file)?).map_err(|error| input::invalid(&args.file, error))?;
    if args.digest {
        let digest = saf_canon::sha256_hex(form.as_bytes());
        return ui.report(json!({"ok": true, "digest": digest}), [digest.clone()]);
    }
    ui.print(&(form + "\n")).map(|()| ExitCode::SUCCESS)
}
