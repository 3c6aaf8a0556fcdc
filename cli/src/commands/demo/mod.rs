mod agent;
mod sandbox;
mod steps;

use std::path::PathBuf;
use std::process::ExitCode;

use saf_engine::{CommandError, CommandResult, Error};
use serde_json::json;

use self::sandbox::Sandbox;
use crate::ui::Ui;

/// Watch two agents collide, undo, get refused and land, in a temporary directory
#[derive(clap::Args)]
pub struct Args {
    /// Work in this new or empty directory, and leave it to explore
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    let temporary =
        tempfile::tempdir().map_err(|error| Error::new(format!("cannot make a temporary directory: {error}")))?;
    let root = args.keep.as_deref().unwrap_or(temporary.path());
    if root.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(CommandError::usage(format!("`{}` is not empty", root.display())));
    }
    let mut sandbox = Sandbox::new(ui, root)?;
    steps::run(&mut sandbox)?;
    let kept = args.keep.as_ref().map(|directory| directory.to_string_lossy());
    let mut lines = vec![
        String::new(),
        "Now run `saf init --agent claude` (or codex, cursor, …) in a repository of your own.".to_owned(),
    ];
    if let Some(kept) = &kept {
        lines.push(format!("The repositories are in {kept}."));
    }
    ui.report(json!({"ok": true, "steps": sandbox.steps(), "directory": kept}), lines)
}
