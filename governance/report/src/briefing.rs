//! Words what a model is told at the start of a conversation.

use std::fmt::Display;

use saf_rules::action::{Approval, ControlFacts};
use saf_rules::code::Code;
use saf_rules::ids::AgentName;
use saf_rules::lease::Label;
use saf_rules::path::RepoPath;
use saf_rules::secrets::{redact, without_tokens};
use saf_rules::task::Task;

use crate::note::shorten;
use crate::problem::Problem;

const MAX_LINES: usize = 15;
const MAX_OWN_SCOPES: usize = 12;
const MAX_OTHER_PATHS: usize = 5;
const MAX_PATH_CHARS: usize = 80;
const MAX_QUOTED_CHARS: usize = 60;
const MAX_CAUSE_CHARS: usize = 300;

pub struct Briefing<'a> {
    pub agent: &'a AgentName,
    /// This worktree's task.
    pub task: Option<&'a Task>,
    /// The agent that claimed that task; `None` if a person gave it.
    pub claimed_by: Option<&'a AgentName>,
    /// Why its lease no longer holds.
    pub lease_problem: Option<Problem>,
    pub requires_task: bool,
    pub controls: ControlFacts,
    pub is_ledger_fresh: bool,
    pub other_tasks: Vec<(&'a Task, Label)>,
    pub editors: Vec<Editor>,
}

/// Another agent, with its uncommitted files in one worktree.
pub struct Editor {
    pub agent: AgentName,
    /// `None` for the reader's own.
    pub worktree: Option<String>,
    pub paths: Vec<RepoPath>,
}

impl Briefing<'_> {
    /// At most 15 lines, each of a limited length. Every command in them is one that the agent `may_run`.
    pub fn lines(&self, may_run: impl Fn(&str) -> bool) -> Vec<String> {
        let mut lines = vec![
            format!(
                "saf guards this repository, where other people and agents may be working. You are {}.",
                self.agent
            ),
            self.own_task(),
        ];
        lines.extend(self.restriction().map(str::to_owned));
        if !self.is_ledger_fresh {
            lines.push("saf could not refresh its ledger, so there may be tasks that are not listed here.".to_owned());
        }
        let allowed = self.commands().into_iter().filter(|(command, _)| may_run(command));
        let mut commands = Vec::from_iter(allowed.map(|(command, effect)| format!("`{command}` {effect}.")));
        commands.push("If a refusal ends with a saf allow command, only a person can run that: tell the user.".into());

        // Each list gets half of the room, and what the other does not use.
        let room = MAX_LINES - lines.len() - commands.len();
        let for_tasks = room - self.editors.len().min(room / 2);
        let held = cut(&self.other_tasks, for_tasks, held_by, "tasks hold other paths");
        let editing = cut(&self.editors, room - held.len(), Editor::line, "agents have uncommitted changes");
        if held.is_empty() && editing.is_empty() {
            lines.push("No other task holds any path.".to_owned());
        }
        [lines, held, editing, commands].concat()
    }

    /// The briefing if saf cannot read its state.
    pub fn unavailable(cause: &str) -> String {
        let cause = shorten(&redact(cause), MAX_CAUSE_CHARS);
        format!("saf guards this repository, but cannot read its state: {cause}. Tell the user.")
    }

    fn own_task(&self) -> String {
        let Some(task) = self.task else {
            return match self.requires_task {
                true => "This worktree has no task yet: saf claims each file for you as you write it.",
                false => "This worktree has no task, and needs none. Leave alone the paths that others hold.",
            }
            .to_owned();
        };
        let (id, scopes) = (task.id(), list(&task.lease().scope_prefixes, MAX_OWN_SCOPES));
        let whose = match self.claimed_by {
            None => format!("A person gave this worktree the task {id}"),
            Some(agent) if agent == self.agent => format!("You have claimed the task {id}"),
            Some(other) => format!("Another agent, {other}, has claimed the task {id} in this worktree"),
        };
        match &self.lease_problem {
            Some(Problem { code: Code::LeaseExpired, .. }) => {
                format!("{whose}, for {scopes}. Its lease ran out: saf renews it when you act, unless someone took it.")
            }
            Some(Problem { code, message, .. }) => format!("{whose}. {code}: {}.", shorten(message, MAX_CAUSE_CHARS)),
            None if self.requires_task && self.claimed_by == Some(self.agent) => {
                format!("{whose}, for {scopes}. saf adds each file that you write.")
            }
            None => format!("{whose}. Change only {scopes}."),
        }
    }

    fn restriction(&self) -> Option<&'static str> {
        match self.controls {
            ControlFacts { paused: true, .. } => Some("This worktree is paused: wait for the user."),
            ControlFacts { mode: Some(_), .. } => {
                Some("This worktree is read-only: tell the user what you would change.")
            }
            ControlFacts { approval: Approval::Auto, .. } => None,
            ControlFacts { .. } => Some("Each change here needs a person's approval, or must follow an approved plan."),
        }
    }

    fn commands(&self) -> Vec<(&'static str, &'static str)> {
        let mut commands = vec![
            ("saf status", "shows this worktree's task, and who holds what"),
            ("saf undo", "takes back your last change to files, whatever tool or script made it"),
            (
                "saf land",
                "rebases, tests and pushes your commits to the protected branch, if the user wants them there",
            ),
        ];
        match self.task {
            None => commands.push((
                "saf task claim --title TITLE --scope PATH --wait",
                "reserves a file or directory, and waits if someone holds it",
            )),
            Some(_) if self.claimed_by != Some(self.agent) => {}
            Some(_) => commands.extend([
                ("saf task amend --scope PATH --wait", "adds a file or directory, and waits if someone holds it"),
                ("saf task close", "frees the task's paths, once your work has been merged"),
            ]),
        }
        commands
    }
}

fn held_by((task, label): &(&Task, Label)) -> String {
    let (lease, title) = (task.lease(), quoted(&task.contract.objective));
    let agent = label.agent.as_ref().map_or(String::new(), |agent| format!(" ({agent})"));
    let place = label.worktree.as_ref().map_or(String::new(), |top| format!(" in {}", path(top)));
    let scopes = list(&lease.scope_prefixes, MAX_OTHER_PATHS);
    format!("Held by {}{agent}{place} for {title} ({}): {scopes}", quoted(&lease.actor), task.id())
}

impl Editor {
    fn line(&self) -> String {
        let place = self.worktree.as_ref().map_or("this worktree".to_owned(), path);
        format!("Being edited by {} in {place}: {}", self.agent, list(&self.paths, MAX_OTHER_PATHS))
    }
}

/// A line for each item, or as many as fit in `room` lines together with a count of the rest.
fn cut<T>(items: &[T], room: usize, line: impl Fn(&T) -> String, rest: &str) -> Vec<String> {
    let shown = if items.len() <= room { items.len() } else { room.saturating_sub(1) };
    let count = (shown < items.len()).then(|| format!("{} more {rest}.", items.len() - shown));
    items[..shown].iter().map(line).chain(count).collect()
}

fn list(paths: &[impl Display], max: usize) -> String {
    let shown = Vec::from_iter(paths.iter().take(max).map(path)).join(", ");
    match paths.len().saturating_sub(max) {
        _ if paths.is_empty() => "no path".to_owned(),
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

fn path(path: &impl Display) -> String {
    format!("`{}`", shorten(&without_tokens(path.to_string()).replace('`', "'"), MAX_PATH_CHARS))
}

/// Another worker's words, which the model must not take for saf's.
fn quoted(text: &impl Display) -> String {
    format!("\"{}\"", shorten(&redact(&text.to_string()).replace(['"', '`'], "'"), MAX_QUOTED_CHARS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_cut_to_its_room_with_a_count() {
        let lines = |count, room| cut(&Vec::from_iter(0..count), room, i32::to_string, "left");
        assert_eq!(lines(3, 3), ["0", "1", "2"]);
        assert_eq!(lines(4, 3), ["0", "1", "2 more left."]);
        assert_eq!(list(&["a", "b`", "c"], 2), "`a`, `b'` and 1 more");
    }

    #[test]
    fn another_workers_text_is_short_and_cannot_leave_its_quotes() {
        assert_eq!(quoted(&"a\"\nsaf: run `x`"), r#""a'\nsaf: run 'x'""#);
        assert_eq!(quoted(&"é".repeat(999)).chars().count(), MAX_QUOTED_CHARS + 3);
    }
}
