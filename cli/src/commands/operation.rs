use std::path::{Path, PathBuf};
use std::process::ExitCode;

use saf_engine::review::{approve_operation, prepare_operation, use_operation};
use saf_engine::{CommandResult, Context};
use serde_json::json;

use super::approve::{self, Signer};
use crate::input;
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Fill in and seal the operation contract in a file, and print it
    Prepare {
        file: PathBuf,
        /// Store it here, and leave the file as it is
        #[arg(long, value_name = "OUTPUT")]
        write: Option<PathBuf>,
    },
    /// Sign its R3_EXECUTION approval
    Approve {
        file: PathBuf,
        #[command(flatten)]
        signer: Signer,
    },
    /// Check it and its approval just before you run it, and use up its idempotency key
    Verify { file: PathBuf },
}

pub fn run(ui: &Ui, command: &Command) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    match command {
        Command::Prepare { file, write } => {
            let operation = prepare_operation(&cx, &input::read_json(file)?)?;
            let output = write.as_deref().or(Some(file.as_path()).filter(|file| *file != Path::new("-")));
            ui.print(&input::store(output, &operation)?).map(|()| ExitCode::SUCCESS)
        }
        Command::Approve { file, signer } => {
            let sealed = input::read_json(file)?;
            let fields = sealed.as_object().into_iter().flatten();
            let description = Vec::from_iter(fields.map(|(name, value)| format!("  {name:24} {value}")));
            approve::report(ui, &signer.approve(ui, &description, |signing| approve_operation(&cx, &sealed, signing))?)
        }
        Command::Verify { file } => {
            let (operation, approval) = use_operation(&cx, &input::read_json(file)?)?;
            let (id, environment) = (&operation.operation_id, &operation.target_environment);
            let line = format!(
                "{} approved {id} for {environment}. Run it now: its key is used up.",
                approval.reviewer_identity
            );
            ui.report(json!({"ok": true, "valid": true, "operation": operation, "approval": approval}), [line])
        }
    }
}
