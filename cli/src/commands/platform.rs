use std::path::PathBuf;
use std::process::ExitCode;

use saf_engine::{CommandResult, Context};
use saf_github::platform::{self, Observation};

use crate::input;
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read the rulesets, branch protection and security settings, and print them as a sealed record
    Attest {
        /// Also write it here; the gates read .safrs/platform-attestation.json
        #[arg(long, value_name = "FILE")]
        write: Option<PathBuf>,
    },
}

pub fn run(ui: &Ui, Command::Attest { write }: &Command) -> CommandResult<ExitCode> {
    let _progress = ui.progress("asking GitHub");
    let Observation { attestation, notes } = platform::attest(&Context::discover()?)?;
    let text = input::store(write.as_deref(), &attestation)?;
    notes.iter().for_each(|note| ui.note(note));
    ui.print(&text).map(|()| ExitCode::SUCCESS)
}
