//! Runs a command, and records what it changed as a transaction.

use std::time::Duration;

use saf_engine::process::{self, Ending};
use saf_guard::controls::Mode;
use saf_guard::gatekeeper::command_action;
use saf_guard::tool_effects::ToolEffect;
use saf_rules::code::Code;
use saf_rules::quote::shell;
use serde::Serialize;

use crate::authorize::denial;
use crate::commands::{Capability, Judged};
use crate::journal::Journal;
use crate::validate::redacted;
use crate::{Confirm, Error, Result, Stage, Transaction, Workspace};

/// Ends the id of the checkpoint of all files, which stands until the command's changes are known.
const BEFORE: &str = "-BEFORE";
const LONGEST_RUN: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, Serialize)]
pub struct Ran {
    #[serde(flatten)]
    pub transaction: Transaction,
    #[serde(flatten)]
    pub output: Output,
}

/// The last megabyte of each stream, redacted.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Output {
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Workspace {
    /// Runs `argv` in the root, without a shell. It is no sandbox: ignored and outside files are not restored.
    pub fn run(&self, argv: &[String], confirm: &Confirm) -> Result<Ran> {
        if argv.is_empty() {
            return Err(Error::new(Code::InputInvalid, "there is no command to run"));
        }
        let mut journal = Journal { command: Some(redacted(argv)), ..self.new_journal(Vec::new()) };
        let mut output = Output::default();
        let outcome = self.judge_and_run(argv, confirm, &mut journal, &mut output);
        match outcome {
            Err(refusal) if journal.stage == Stage::Proposed => {
                let _ = (self.cx.is_some() || self.store.directory.exists())
                    .then(|| self.audit("run", &journal, Some(&refusal)));
                Err(refusal)
            }
            outcome => match self.conclude("run", &journal, outcome) {
                Ok(transaction) => Ok(Ran { transaction, output }),
                Err(error) => Err(error.with(output)),
            },
        }
    }

    fn judge_and_run(
        &self,
        argv: &[String],
        confirm: &Confirm,
        journal: &mut Journal,
        output: &mut Output,
    ) -> Result<()> {
        let mut judged = self.with_gatekeeper(|guard| self.judge_command(guard, argv))?;
        if judged.only_reads() {
            self.admit(argv, &mut judged, confirm)?;
            self.store.create()?;
            self.audit("run", journal, None)?;
            let ran = self.execute(argv, &judged, output);
            self.advance(journal, if ran.is_ok() { Stage::Confirmed } else { Stage::RolledBack })?;
            return ran;
        }
        self.require_mode(Mode::Execute)?;
        self.require_consent(argv, &judged, confirm)?;
        let _lease = self.begin()?;
        let (snapshot, is_whole) = self.snapshot()?;
        journal.entries = snapshot.entries;
        if !is_whole {
            judged.capability = judged.capability.max(Capability::Partial);
        }
        self.admit(argv, &mut judged, confirm)?;
        (journal.capability, journal.ignored) = (judged.capability, Some(snapshot.ignored));
        journal.ceiling = Some(confirm.up_to);
        self.make_checkpoint(journal, format!("{}{BEFORE}", journal.id), |entry| &entry.before)?;
        self.store.mark_latest(&journal.id)?;
        self.advance(journal, Stage::Checkpointed)?;

        let ran = self.store.with_heartbeat(|| self.execute(argv, &judged, output));
        self.record_changes(journal, false)
            .map_err(|cause| self.give_up(journal, Code::CommitRecoveryFailed, cause))?;
        match ran.and_then(|()| self.check_what_commands_changed(journal)) {
            Ok(()) => self.finish(journal),
            Err(failure) => Err(self.take_back(journal, usize::MAX, failure)),
        }
    }

    fn require_consent(&self, argv: &[String], judged: &Judged, confirm: &Confirm) -> Result<()> {
        let lacking = judged.lacking(confirm);
        if lacking.is_empty() {
            return Ok(());
        }
        let release = if judged.effects.contains(&ToolEffect::MutatesExternalState) { " --release" } else { "" };
        let words = Vec::from_iter(redacted(argv).iter().map(shell)).join(" ");
        let fix = self.command_line(&format!("run --approve{release} -- {words}"));
        Error::unless_empty(lacking.into_iter().map(|problem| problem.fix(&fix)).collect())
    }

    /// The last word before it runs: the guard's controls and the task's budget.
    fn admit(&self, argv: &[String], judged: &mut Judged, confirm: &Confirm) -> Result<()> {
        self.require_consent(argv, judged, confirm)?;
        judged.verdict = self.with_gatekeeper(|guard| Ok(guard.admit(&command_action(argv), confirm.approve)?))?;
        Error::unless_empty(Vec::from_iter(denial(&judged.verdict)))?;
        self.require_consent(argv, judged, confirm)
    }

    fn execute(&self, argv: &[String], judged: &Judged, output: &mut Output) -> Result<()> {
        let command = process::command(argv, self.tree.root());
        let finished = match judged.effects.contains(&ToolEffect::StartsPersistentProcesses) {
            true => process::run_leaving_processes(command, LONGEST_RUN),
            false => process::run(command, Vec::new(), LONGEST_RUN),
        };
        let finished = finished
            .map_err(|error| Error::new(Code::CommandFailed, format!("the command could not start: {error}")))?;
        let exit_code = if let Ending::Exited(code) = finished.ending { code } else { None };
        let [stdout, stderr] = self.without_credentials([&finished.stdout, &finished.stderr]);
        *output = Output { exit_code, stdout, stderr };
        finished.failure().map_or(Ok(()), |how| Err(Error::new(Code::CommandFailed, format!("the command {how}"))))
    }
}
