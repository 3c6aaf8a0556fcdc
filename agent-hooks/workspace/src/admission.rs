//! Whether a read, a change or a command may go ahead. This is the only module that asks the guard.
//!
//! A denial, by the guard or by `immutable`, is final. It is reported before any missing approval, which the caller
//! could still give.

use saf_engine::{CommandResult, Error, WorktreeStatus};
use saf_guard::action::Action;
use saf_guard::controls::{Controls, Mode};
use saf_guard::gatekeeper::{Gatekeeper, command_action};
use saf_guard::verdict::{Decision, Verdict};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::policy::{ToolEffect, Validator};
use saf_rules::quote::shell;
use saf_snapshot::PathState;

use crate::confirm::Confirm;
use crate::effects::{CommandEffects, built_in};
use crate::entry::Entry;
use crate::error::{collect_all, refuse_if_any};
use crate::journal::Journal;
use crate::root::Root;
use crate::snapshot;

/// The most paths that a denial names, and the most problems that repeat the same long fix.
const MAX_NAMED: usize = 50;

pub(crate) fn mode(root: &Root) -> CommandResult<Mode> {
    Ok(root.git().map(Controls::of).transpose()?.unwrap_or_default().mode)
}

pub(crate) fn require_mode(root: &Root, needed: Mode) -> CommandResult<()> {
    mode(root)?.require(needed)
}

/// A command that the guard does not deny.
pub(crate) struct CheckedCommand {
    pub effects: CommandEffects,
    verdict: Verdict,
}

impl CheckedCommand {
    pub fn missing_approvals(&self, confirm: &Confirm) -> Vec<Problem> {
        let mut problems = self.effects.missing_approvals(confirm);
        problems.extend(unanswered_question(&self.verdict, confirm));
        problems
    }
}

pub(crate) fn check_read(root: &Root, path: &str) -> CommandResult<()> {
    let verdict = with_gatekeeper(root, |guard| guard.check(&Action::Read(vec![root.path().join(path)])))?;
    refuse_if_any(denial(&verdict).map(|problem| problem.at(path)))
}

pub(crate) fn check_command(root: &Root, argv: &[String]) -> CommandResult<CheckedCommand> {
    with_gatekeeper(root, |guard| classify_command(root, guard, argv))
}

pub(crate) fn check_validators(root: &Root, validators: &[Validator]) -> CommandResult<Vec<CheckedCommand>> {
    with_gatekeeper(root, |guard| collect_all(validators.iter().map(|it| classify_command(root, guard, &it.argv))))
}

/// The last check before a command runs. It applies the guard's controls, and counts against the task's budget.
/// Returns the guard's question, if it has one that `confirm` does not answer.
pub(crate) fn admit_command(root: &Root, argv: &[String], confirm: &Confirm) -> CommandResult<Option<Problem>> {
    let verdict = with_gatekeeper(root, |guard| guard.admit(&command_action(argv), confirm.approve))?;
    refuse_denied_command(&verdict)?;
    Ok(unanswered_question(&verdict, confirm))
}

/// Refuses the changes in `journal` that nobody can approve.
pub(crate) fn check_denials(root: &Root, journal: &Journal) -> CommandResult<()> {
    with_gatekeeper(root, |guard| {
        let verdict = guard.check(&write_action(root, journal.changed()))?;
        refuse_denied_changes(root, guard, journal, &verdict)
    })
}

/// Checks all that a commit needs. If nothing is missing, it is counted against the task's budget.
pub(crate) fn admit_changes(root: &Root, journal: &Journal, confirm: &Confirm) -> CommandResult<()> {
    with_gatekeeper(root, |guard| {
        let risky = journal.changed().filter(|entry| entry.risk().is_some_and(|risk| risk.level.needs_confirmation()));
        let risky = Vec::from_iter(risky);
        let mut problems = confirm.unconfirmed(root, risky.iter().copied());
        let mut unapproved = unapproved_validators(root, guard, &journal.validate, confirm)?;

        let action = write_action(root, journal.changed());
        let verdict = if problems.is_empty() && unapproved.is_empty() {
            guard.admit(&action, confirm.approve)?
        } else {
            guard.check(&action)?
        };
        refuse_denied_changes(root, guard, journal, &verdict)?;
        unapproved.extend(unanswered_question(&verdict, confirm));
        if problems.is_empty() && unapproved.is_empty() {
            return Ok(());
        }

        let fix = commit_command(root, &journal.id, &risky, confirm.approve || !unapproved.is_empty());
        problems.extend(unapproved);
        let with_fix = |(index, problem): (usize, Problem)| if index < MAX_NAMED { problem.fix(&fix) } else { problem };
        refuse_if_any(problems.into_iter().enumerate().map(with_fix))
    })
}

/// Checks what a command or a validator has changed, which could not be known before it ran.
pub(crate) fn check_changes_by_commands(root: &Root, journal: &Journal) -> CommandResult<()> {
    let changed = Vec::from_iter(journal.changed_by_commands().filter(|entry| entry.change.is_some()));
    if changed.is_empty() {
        return Ok(());
    }
    collect_all(changed.iter().map(|entry| {
        root.path_rules().check(root.path(), &entry.path)?;
        if entry.after == PathState::Absent { Ok(()) } else { root.tree().check_boundary(&entry.path, true) }
    }))?;
    check_denials(root, journal)?;

    let Some(up_to) = journal.ceiling else { return Ok(()) };
    let too_risky = journal.changed().filter(|entry| entry.risk().is_some_and(|risk| risk.level > up_to));
    let problems = Confirm { up_to, ..Confirm::default() }.unconfirmed(root, too_risky);
    // The fix is for a person. It has `--approve` because the guard does not let an agent run that.
    let words = journal.command.as_ref().map(|argv| Vec::from_iter(argv.iter().map(shell)).join(" "));
    let fix = words.map(|words| root.command_line(&format!("run --approve -- {words}")));
    refuse_if_any(problems.into_iter().map(|problem| Problem { fix: fix.clone(), ..problem }))
}

/// The worktree's status is read anew each time, because a command or another process may have changed it.
fn with_gatekeeper<T>(root: &Root, act: impl FnOnce(&Gatekeeper) -> CommandResult<T>) -> CommandResult<T> {
    let status = root.git().map(WorktreeStatus::of).transpose()?;
    act(&Gatekeeper::new(root.path(), root.git().zip(status.as_ref()))?)
}

/// A command's effects come from the settings and from the guard, never from the caller.
fn classify_command(root: &Root, guard: &Gatekeeper, argv: &[String]) -> CommandResult<CheckedCommand> {
    let action = command_action(argv);
    let traits = guard.examine(&action);
    if traits.is_ruinous {
        let message = "the workspace never runs `git reset --hard`, or deletes all of `/` or `~`";
        return Err(Problem::new(Code::PolicyDenied, message).into());
    }
    let verdict = guard.check(&action)?;
    refuse_denied_command(&verdict)?;

    let mut known = built_in(argv, traits.read_only).to_vec();
    known.extend(root.settings().declared_effects(argv));
    let mut detected = Vec::new();
    detected.extend(traits.reaches_network.then_some(ToolEffect::AccessesNetwork));
    detected.extend(traits.publishes.then_some(ToolEffect::MutatesExternalState));
    Ok(CheckedCommand { effects: CommandEffects::new(known, detected), verdict })
}

fn unapproved_validators(
    root: &Root,
    guard: &Gatekeeper,
    validators: &[Validator],
    confirm: &Confirm,
) -> CommandResult<Vec<Problem>> {
    let mut commands = Vec::new();
    for validator in validators {
        commands.push(classify_command(root, guard, &validator.argv)?);
    }
    // Scanning all files is slow, so do it only when the result can matter.
    let needs_scan = !confirm.approve && commands.iter().any(|it| it.effects.relies_on_checkpoint());
    if needs_scan && !snapshot::take(root)?.is_complete {
        for command in &mut commands {
            command.effects.limit_to_partial_rollback();
        }
    }
    // A validator is never allowed to change something outside this machine.
    let confirm = Confirm { release: false, ..confirm.clone() };
    Ok(commands.iter().flat_map(|it| it.missing_approvals(&confirm)).collect())
}

fn write_action<'e>(root: &Root, entries: impl IntoIterator<Item = &'e Entry>) -> Action {
    // A trailing `/` tells the guard that a path which does not exist yet is a directory.
    let name = |entry: &Entry| format!("{}{}", entry.path, if entry.after.is_directory() { "/" } else { "" });
    Action::Write(entries.into_iter().map(|entry| root.path().join(name(entry))).collect())
}

/// `verdict` is the guard's on all the changes together.
fn refuse_denied_changes(root: &Root, guard: &Gatekeeper, journal: &Journal, verdict: &Verdict) -> CommandResult<()> {
    let mut problems = Vec::from_iter(journal.changed().filter_map(|entry| root.risk().check_not_immutable(entry)));
    if verdict.decision == Decision::Deny {
        // The verdict does not say which paths are denied, so ask about each.
        for entry in journal.changed() {
            if problems.len() >= MAX_NAMED {
                break;
            }
            let verdict = guard.check(&write_action(root, [entry]))?;
            problems.extend(denial(&verdict).map(|problem| problem.at(&entry.path)));
        }
    }
    if problems.is_empty() {
        problems.extend(denial(verdict));
    }
    refuse_if_any(problems)
}

fn refuse_denied_command(verdict: &Verdict) -> CommandResult<()> {
    match denial(verdict) {
        // The guard also denies a Git command when it cannot inspect the hooks. That is not a refusal.
        Some(problem) if problem.code == Code::CannotCheck => Err(Error::with_problems([problem]).into()),
        problem => refuse_if_any(problem),
    }
}

fn denial(verdict: &Verdict) -> Option<Problem> {
    (verdict.decision >= Decision::Deny).then(|| Problem::new(verdict.reason_code, &verdict.message))
}

fn unanswered_question(verdict: &Verdict, confirm: &Confirm) -> Option<Problem> {
    let message = || format!("the guard asks ({}): {}", verdict.reason_code, verdict.message);
    (verdict.decision == Decision::Ask && !confirm.approve).then(|| Problem::new(Code::ApprovalRequired, message()))
}

/// The command that commits the proposal `id` with all that it needs.
fn commit_command(root: &Root, id: &str, to_confirm: &[&Entry], needs_approval: bool) -> String {
    let mut arguments = format!("commit {id}");
    for Entry { path, .. } in to_confirm {
        // `./` keeps a name that starts with `-` from being read as an option.
        let start = if path.starts_with('-') { "./" } else { "" };
        arguments += &format!(" --confirm {}", shell(format!("{start}{path}")));
    }
    if needs_approval {
        arguments += " --approve";
    }
    root.command_line(&arguments)
}
