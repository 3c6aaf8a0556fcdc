//! Runs one worker's commands, kills some of them, and records them all.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, RwLock};
use std::time::{Duration, Instant, SystemTime};

use super::steps::{Intent, Step, StepLog};
use crate::kit::{LEDGER, Run, Worktree};

/// Runs `command`, and kills its process group if it still runs after `delay`.
pub fn run_or_kill(tree: &Worktree, command: &mut Command, delay: Option<Duration>) -> Run {
    command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (started, mut child) = (Instant::now(), command.spawn().unwrap());
    while let Some(delay) = delay
        && child.try_wait().unwrap().is_none()
    {
        if started.elapsed() >= delay {
            // The child is not reaped yet, so the id is still its own.
            let _ = tree.sh(&format!("kill -9 -{}", child.id()));
            break;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Run::ended(command, &child.wait_with_output().unwrap())
}

pub struct Runner<'s> {
    pub name: String,
    pub tree: Worktree,
    clone: &'s Worktree,
    /// Shared by every command that is running in the clone.
    in_use: &'s RwLock<()>,
    step_log: &'s StepLog,
}

impl<'s> Runner<'s> {
    pub fn new(name: &str, tree: Worktree, clone: &'s Worktree, in_use: &'s RwLock<()>, step_log: &'s StepLog) -> Self {
        Self { name: name.to_owned(), tree, clone, in_use, step_log }
    }

    /// Runs `line`. With `kill_at`, its process group is killed after that share of the usual time.
    pub fn run(&self, verb: &'static str, intent: Intent, line: &str, kill_at: Option<f64>) -> Arc<Step> {
        let mut command = self.tree.command("sh");
        command.args(["-c", line]);
        for variable in ["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL", "SAF_ACTOR"] {
            command.env(variable, format!("{}@example.com", self.name));
        }
        let running = self.in_use.read().unwrap();
        let (started, before) = (SystemTime::now(), self.ledger_tip());
        let delay = kill_at.map(|share| self.step_log.usual_time(verb).mul_f64(share));
        let run = run_or_kill(&self.tree, &mut command, delay);
        let (ledgers, took) = ([before, self.ledger_tip()], started.elapsed().unwrap());
        drop(running);
        let step = self.step_log.record(Step { worker: self.name.clone(), verb, intent, started, took, ledgers, run });
        if step.was_killed() {
            self.remove_gits_locks();
        }
        step
    }

    /// Empty while there is no ledger. Nothing packs the server's refs.
    fn ledger_tip(&self) -> String {
        std::fs::read_to_string(self.tree.dir.join("../origin.git").join(LEDGER)).unwrap_or_default().trim().to_owned()
    }

    /// Deletes Git's stale lock files, as a user must after a crash. saf must clear the ledger's lock itself.
    fn remove_gits_locks(&self) {
        let find = format!("find .git '(' -name '*.lock' -o -name packed-refs.new ')' ! -path '.git/{LEDGER}.lock'");
        if !self.clone.sh(&find).stdout.is_empty() {
            let _alone = self.in_use.write().unwrap();
            let _ = self.clone.sh(&format!("{find} -delete"));
        }
    }
}
