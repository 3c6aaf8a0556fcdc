//! Whether a transaction may go ahead: this workspace's policy, a person's confirmation, and the shared guard.
//! A denial comes before a need for approval, and nothing lifts it.

use std::collections::HashSet;

use saf_guard::action::Action;
use saf_guard::gatekeeper::Gatekeeper;
use saf_guard::verdict::{Decision, Verdict};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::quote::shell;

use crate::boundary::normalize;
use crate::commands::{Capability, Judged};
use crate::journal::Journal;
use crate::risk::{Operation, assess};
use crate::state::{Entry, State};
use crate::{Error, Level, Result, Workspace};

/// With more paths than this, a fix or a refusal does not name each.
const MAX_NAMED: usize = 50;

/// What the caller has agreed to.
#[derive(Clone, Debug)]
pub struct Confirm {
    /// For a rollback, the transaction's id stands for all its paths.
    pub paths: Vec<String>,
    /// The highest level for which `paths` count.
    pub up_to: Level,
    pub approve: bool,
    pub release: bool,
}

impl Default for Confirm {
    fn default() -> Self {
        Self { paths: Vec::new(), up_to: Level::High, approve: false, release: false }
    }
}

impl Confirm {
    pub fn paths(paths: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { paths: paths.into_iter().map(|path| path.to_string()).collect(), ..Self::default() }
    }
}

pub(crate) fn denial(verdict: &Verdict) -> Option<Problem> {
    (verdict.decision >= Decision::Deny).then(|| Problem::new(verdict.reason_code, &verdict.message))
}

/// The guard's question, unless `--approve` has answered it.
pub(crate) fn question(verdict: &Verdict, confirm: &Confirm) -> Option<Problem> {
    let message = || format!("the guard asks ({}): {}", verdict.reason_code, verdict.message);
    (verdict.decision == Decision::Ask && !confirm.approve).then(|| Problem::new(Code::ApprovalRequired, message()))
}

impl Workspace {
    pub(crate) fn assessed(&self, entry: Entry, operation: Operation) -> Entry {
        let (path, bytes) = (format!("{}{}", self.prefix, entry.path), entry.before.bytes().max(entry.after.bytes()));
        let own = assess(&path, operation, bytes, &self.settings, &self.policy);
        let above = self.enclosing.iter().map(|above| above.assess(&entry.path, operation, bytes));
        let risk = above.fold(own, |a, b| if (b.level, b.tier) > (a.level, a.tier) { b } else { a });
        Entry { change: Some((operation, risk)), ..entry }
    }

    pub(crate) fn immutability(&self, entry: &Entry) -> Option<Problem> {
        let (_, risk) = self.assessed(entry.clone(), Operation::Write).change?;
        (risk.level == Level::Deny).then(|| Problem::new(Code::PolicyDenied, risk.reason).at(&entry.path))
    }

    /// The paths that `given` stands for, as they are compared.
    pub(crate) fn named(&self, given: &[String]) -> Result<HashSet<String>> {
        let names = given.iter().map(|path| match normalize(self.tree.root(), path) {
            // On Unix, a command can make a name with a backslash in it.
            normalized if path.contains('\\') => {
                Ok(Vec::from_iter(normalized.into_iter().chain([path.trim_start_matches("./").to_owned()])))
            }
            normalized => normalized.map(|path| vec![path]),
        });
        Ok(Error::gather(names)?.iter().flatten().map(|path| self.settings.comparable(path)).collect())
    }

    /// The start of a command that a person can paste.
    pub(crate) fn command_line(&self, rest: &str) -> String {
        let is_default = dunce::canonicalize(Self::default_root()).is_ok_and(|root| root == self.tree.root());
        let root = format!(" --root {}", shell(self.tree.root().as_os_str().as_encoded_bytes()));
        format!("saf workspace{} {rest}", if is_default { "" } else { &root })
    }

    fn writing<'e>(&self, entries: impl IntoIterator<Item = &'e Entry>) -> Action {
        // With a last `/`, the guard knows that a new path is a directory.
        let name = |entry: &Entry| format!("{}{}", entry.path, if entry.after.is_directory() { "/" } else { "" });
        Action::Write(entries.into_iter().map(|entry| self.tree.root().join(name(entry))).collect())
    }

    /// Refuses what nobody can approve.
    pub(crate) fn check_denials(&self, journal: &Journal) -> Result<()> {
        self.with_gatekeeper(|guard| self.deny(guard, journal, &guard.weigh(&self.writing(journal.changed()))?))
    }

    fn deny(&self, guard: &Gatekeeper, journal: &Journal, verdict: &Verdict) -> Result<()> {
        let mut problems = Vec::from_iter(journal.changed().filter_map(|entry| self.immutability(entry)));
        if verdict.decision == Decision::Deny {
            for entry in journal.changed() {
                if problems.len() < MAX_NAMED {
                    problems
                        .extend(denial(&guard.weigh(&self.writing([entry]))?).map(|problem| problem.at(&entry.path)));
                }
            }
        }
        problems.extend(denial(verdict).filter(|_| problems.is_empty()));
        Error::unless_empty(problems)
    }

    /// One problem for each path that `needs` a confirmation at its level, and has none that counts.
    pub(crate) fn unconfirmed(
        &self,
        journal: &Journal,
        confirm: &Confirm,
        needs: impl Fn(Level) -> bool,
    ) -> Vec<Problem> {
        let given: HashSet<_> = confirm.paths.chunks(1).filter_map(|path| self.named(path).ok()).flatten().collect();
        let lacking = journal.changed().filter_map(|entry| {
            let (_, risk) = entry.change.as_ref().filter(|(_, risk)| needs(risk.level))?;
            let level = serde_json::json!(risk.level);
            let message = match risk.level > confirm.up_to {
                true => format!("a person must confirm this {} change: {}", level.as_str()?, risk.reason),
                false if given.contains(&self.settings.comparable(&entry.path)) => return None,
                false => format!("this {} change needs a confirmation: {}", level.as_str()?, risk.reason),
            };
            Some(Problem::new(Code::ApprovalRequired, message).at(&entry.path))
        });
        lacking.collect()
    }

    /// Judges what a command or a validator has changed, which nobody could know before it ran.
    pub(crate) fn check_what_commands_changed(&self, journal: &Journal) -> Result<()> {
        let changed = Vec::from_iter(journal.by_commands().filter(|entry| entry.change.is_some()));
        if changed.is_empty() {
            return Ok(());
        }
        Error::gather(changed.iter().map(|entry| {
            self.rules.check(self.tree.root(), &entry.path)?;
            if entry.after == State::Absent { Ok(()) } else { self.tree.check_boundary(&entry.path, true) }
        }))?;
        self.check_denials(journal)?;
        let Some(up_to) = journal.ceiling else { return Ok(()) };
        let above = self.unconfirmed(journal, &Confirm { up_to, ..Confirm::default() }, |level| level > up_to);
        // With `--approve`, the guard keeps an agent from running it.
        let fix = journal.command.as_ref().map(|argv| Vec::from_iter(argv.iter().map(shell)).join(" "));
        let fix = fix.map(|words| self.command_line(&format!("run --approve -- {words}")));
        Error::unless_empty(above.into_iter().map(|problem| Problem { fix: fix.clone(), ..problem }).collect())
    }

    /// Checks all that a commit needs, and counts it against the task's budget.
    pub(crate) fn authorize(&self, journal: &Journal, confirm: &Confirm) -> Result<()> {
        self.with_gatekeeper(|guard| {
            let needs = |level| matches!(level, Level::Medium | Level::High);
            let (mut unconfirmed, mut unapproved) = (self.unconfirmed(journal, confirm, needs), Vec::new());
            let approval = Confirm { release: false, ..confirm.clone() };
            let judged = journal.validate.iter().map(|validator| self.judge_command(guard, &validator.argv));
            let mut judged: Vec<_> = judged.collect::<Result<_>>()?;
            let relies_on_checkpoint = |it: &Judged| !it.only_reads() && it.capability == Capability::Full;
            if !confirm.approve && judged.iter().any(relies_on_checkpoint) && !self.snapshot()?.1 {
                judged
                    .iter_mut()
                    .filter(|it| relies_on_checkpoint(it))
                    .for_each(|it| it.capability = Capability::Partial);
            }
            unapproved.extend(judged.iter().flat_map(|it| it.lacking(&approval)));
            let action = self.writing(journal.changed());
            let is_complete = unconfirmed.is_empty() && unapproved.is_empty();
            let verdict = if is_complete { guard.admit(&action, confirm.approve) } else { guard.weigh(&action) }?;
            self.deny(guard, journal, &verdict)?;
            unapproved.extend(question(&verdict, confirm));
            if unconfirmed.is_empty() && unapproved.is_empty() {
                return Ok(());
            }

            let risky =
                journal.changed().filter(|entry| entry.change.as_ref().is_some_and(|(_, risk)| needs(risk.level)));
            let mut flags = Vec::from_iter(risky.map(|entry| {
                format!(
                    " --confirm {}",
                    shell(format!("{}{}", if entry.path.starts_with('-') { "./" } else { "" }, entry.path))
                )
            }));
            flags.extend((confirm.approve || !unapproved.is_empty()).then(|| " --approve".to_owned()));
            let fix = self.command_line(&format!("commit {}{}", journal.id, flags.concat()));
            unconfirmed.extend(unapproved);
            let problems = unconfirmed.into_iter().enumerate();
            Error::unless_empty(
                problems.map(|(index, problem)| if index < MAX_NAMED { problem.fix(&fix) } else { problem }).collect(),
            )
        })
    }
}
