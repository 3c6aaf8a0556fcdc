use std::ffi::OsString;
use std::process::ExitCode;

use saf_engine::CommandResult;
use saf_git_hooks::install::{HOOKS, SERVER_HOOK};
use saf_git_hooks::protocol::Hook;
use serde_json::json;

use crate::ui::Ui;

/// Run one Git hook; for hook managers
#[derive(clap::Args)]
pub struct Args {
    /// pre-commit, prepare-commit-msg, reference-transaction, pre-push or pre-receive
    #[arg(value_parser = |name: &str| Hook::named(name).ok_or_else(|| format!("expected one of {}, {SERVER_HOOK}", HOOKS.join(", "))))]
    pub name: Hook,
    /// The arguments that Git gave the hook
    #[arg(value_name = "ARG")]
    args: Vec<OsString>,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    args.name.run(&args.args)?;
    ui.report(json!({"ok": true}), [])
}
