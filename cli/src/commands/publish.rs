use std::path::PathBuf;
use std::process::ExitCode;

use saf_engine::{CommandResult, Context};
use saf_report::PublicationResult;
use saf_rules::review::evaluate_publication;

use crate::input;
use crate::ui::{Ui, exit_code};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether a pull request may be auto-merged, and list what is missing
    Evaluate {
        /// {head_sha, diff_digest, author_identity, authorized_reviewers, approvals}
        pull_request: PathBuf,
        /// Its evidence manifest
        evidence: PathBuf,
        /// The platform attestation
        platform: Option<PathBuf>,
    },
    /// Ask GitHub to auto-merge a pull request's exact head, if nothing is missing
    Request {
        number: u64,
        /// How GitHub is to merge it
        #[arg(long, value_parser = ["merge", "squash", "rebase"], default_value = "merge")]
        method: String,
    },
}

pub fn run(ui: &Ui, command: &Command) -> CommandResult<ExitCode> {
    let eligibility = match command {
        Command::Evaluate { pull_request, evidence, platform } => {
            let platform = platform.as_deref().map(input::read_json).transpose()?.unwrap_or_default();
            evaluate_publication(
                &input::read_json(pull_request)?,
                &input::read_json(evidence)?,
                &platform,
                &saf_store::now(),
            )
        }
        Command::Request { number, method } => {
            let _progress = ui.progress("asking GitHub");
            saf_github::publish::request(&Context::discover()?, *number, method)?
        }
    };
    let result = PublicationResult::from(eligibility);
    ui.print_json(&result).map(|()| exit_code(result.eligible))
}
