use std::path::{Path, PathBuf};
use std::process::ExitCode;

use saf_engine::{CommandError, CommandResult, Context, work_tree_policy};
use saf_rules::contract;
use serde_json::json;

use crate::input;
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compile a request into a contract, under this repository's policy files
    Compile {
        /// The request, or - for stdin
        input: PathBuf,
        /// Store the contract here, and print its digest
        #[arg(long, value_name = "OUTPUT")]
        write: Option<PathBuf>,
    },
}

pub fn run(ui: &Ui, Command::Compile { input, write }: &Command) -> CommandResult<ExitCode> {
    let request = input::read_json(input)?;
    let cx = Context::discover().ok();
    let root = cx.as_ref().and_then(|cx| cx.repo().work_dir()).unwrap_or(Path::new("."));
    let contract = contract::compile(&request, &work_tree_policy(root)?).map_err(|error| {
        let mut error = CommandError::from(error);
        error.problems = error.problems.into_iter().map(|problem| problem.at(input.display())).collect();
        error
    })?;
    let stored = input::store(write.as_deref(), &contract)?;
    let Some(output) = write else { return ui.print(&stored).map(|()| ExitCode::SUCCESS) };
    let (digest, path) = (&contract.contract_digest, output.to_string_lossy());
    ui.report(json!({"ok": true, "contract_digest": digest, "path": path}), [format!("{digest}  {path}")])
}
