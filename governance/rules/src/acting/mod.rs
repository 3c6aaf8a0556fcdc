//! Decides which agent, if any, a process works for.
//!
//! The guard records each command that it lets run. A process is an agent's if it, or an ancestor, runs such a command
//! and started during that call. Neither the time nor a client's variable decides alone: people type while agents run.

mod fingerprint;
mod process;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::fingerprint::{Fingerprint, Invocation, short_digest};
use self::process::Shell;
pub use self::process::{Process, Start};
use crate::code::Code;
use crate::document::Version1;
use crate::ids::AgentName;

/// The client is one of this many callers: it starts its hook directly, or through a shell.
const CLIENT_CALLERS: usize = 2;
/// An editor starts its terminals and its agent's hooks from different children.
const EDITOR_CALLERS: usize = 4;

/// A command that the guard has let run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AllowedCommand {
    pub version: Version1,
    pub agent: AgentName,
    /// The short digest of the client's id for the conversation.
    pub session: Option<String>,
    pub fingerprint: Fingerprint,
    pub directory: PathBuf,
    /// What a person has said yes to, if it runs.
    pub approved: Vec<Code>,
    /// The ancestors of the guard's process, the nearest first.
    pub callers: Vec<Start>,
    /// Whether the client types its commands into a shell that stays open, as a person does.
    pub is_typed: bool,
}

/// The time of a call, between the starts of the guard's two processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub began: Start,
    pub ended: Option<Start>,
}

impl Span {
    /// Whether a process may have started during the call.
    pub fn covers(&self, start: Start) -> bool {
        start.time >= self.began.time && self.ended.is_none_or(|ended| start.is_before(ended))
    }
}

pub struct ProcessFacts {
    /// The process, then its parent, and so on.
    pub lineage: Vec<Process>,
    /// The short digests of the conversations that its environment names.
    pub sessions: Vec<String>,
}

/// The agent that the process works for, and what a person has approved for its command.
pub fn acting_agent<'a>(
    facts: &ProcessFacts,
    commands: &'a [(Span, AllowedCommand)],
) -> Option<(&'a AgentName, &'a [Code])> {
    let candidates = || commands.iter().map(|(span, command)| Candidate::new(facts, *span, command));
    let running = candidates().filter_map(|candidate| Some((candidate.rank(candidate.outermost_match()?), candidate)));
    match running.min_by_key(|(rank, _)| *rank) {
        Some((_, Candidate { command, .. })) => Some((&command.agent, &command.approved)),
        None => candidates().find(Candidate::may_have_been_replaced).map(|found| (&found.command.agent, &[][..])),
    }
}

/// One command, held against the lineage. A depth is an index into that.
struct Candidate<'f, 'a> {
    lineage: &'f [Process],
    span: Span,
    command: &'a AllowedCommand,
    /// The depth of the nearest ancestor that the guard has too, and its place among the guard's callers.
    /// `None` in a sandbox, which hides them.
    shared: Option<(usize, usize)>,
    is_named: bool,
}

impl<'f, 'a> Candidate<'f, 'a> {
    fn new(facts: &'f ProcessFacts, span: Span, command: &'a AllowedCommand) -> Self {
        let place = |process: &Process| command.callers.iter().position(|caller| *caller == process.start);
        let shared = facts.lineage.iter().enumerate().find_map(|(depth, process)| Some((depth, place(process)?)));
        let is_named = command.session.as_ref().is_some_and(|session| facts.sessions.contains(session));
        Self { lineage: &facts.lineage, span, command, shared, is_named }
    }

    /// The process, and those of its ancestors that are not the guard's.
    fn own_lineage(&self) -> &'f [Process] {
        &self.lineage[..self.shared.map_or(self.lineage.len(), |(depth, _)| depth)]
    }

    fn descends_from_one_of(&self, callers: usize) -> bool {
        self.shared.is_none_or(|(_, place)| place < callers)
    }

    fn outermost_match(&self) -> Option<usize> {
        self.started_in_call().rfind(|&depth| {
            let process = &self.lineage[depth];
            // The shell of a terminal that a person has just opened looks like that of `… | bash`.
            self.command.fingerprint.is_run_by(process)
                && (!process.is_prompt() || self.descends_from_one_of(CLIENT_CALLERS))
                && !self.has_others_shell(depth)
        })
    }

    /// A script that ends in `exec`, or leaves a child behind, leaves no trace of the command but the environment.
    fn may_have_been_replaced(&self) -> bool {
        // A line that is not on record is one that a person typed at the client's own prompt.
        let is_plain = |depth: usize| !matches!(self.lineage[depth].shell(), Some(Shell::Lines(_)));
        let outermost = self.started_in_call().next_back();
        self.is_named && outermost.is_some_and(|depth| is_plain(depth) && !self.has_others_shell(depth))
    }

    fn started_in_call(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.own_lineage().len()).filter(|&depth| {
            let start = self.lineage[depth].start;
            self.span.covers(start) && !self.is_older(start)
        })
    }

    fn is_older(&self, start: Start) -> bool {
        // A sandbox numbers its processes afresh, so their ids break no tie.
        if self.shared.is_some() { start.is_before(self.span.began) } else { start.time < self.span.began.time }
    }

    /// Whether the process comes from a shell that the client has not given this command to.
    fn has_others_shell(&self, depth: usize) -> bool {
        let (ancestors, shared) = self.lineage[depth + 1..].split_at(self.own_lineage().len() - depth - 1);
        // A person is back at the shell from which they started the client.
        if shared.first().is_some_and(Process::is_prompt) && !self.descends_from_one_of(CLIENT_CALLERS) {
            return true;
        }
        let may_stay_open = self.command.is_typed && self.descends_from_one_of(EDITOR_CALLERS);
        if !may_stay_open && ancestors.iter().any(Process::is_prompt) {
            return true;
        }
        match ancestors.first().and_then(|parent| Some((parent.shell()?, self.is_older(parent.start)))) {
            Some((_, true)) => !may_stay_open,
            Some((Shell::Lines(lines), _)) => !lines.iter().any(|line| self.command.fingerprint.may_be_in(line)),
            _ => false,
        }
    }

    /// The least wins. An agent may start another client, so the nearest client comes first. Then the outermost
    /// command, since a script may run the very words of another call, even of one that a person has declined.
    fn rank(&self, depth: usize) -> impl Ord + Copy + use<> {
        let steps = self.lineage[depth].directory.as_deref().map(|here| steps_between(here, &self.command.directory));
        let began = (self.span.began.time, self.span.began.id);
        (self.own_lineage().len(), !self.is_named, Reverse(depth), steps, Reverse(began))
    }
}

fn steps_between(one: &Path, other: &Path) -> usize {
    let shared = one.components().zip(other.components()).take_while(|(one, other)| one == other).count();
    one.components().count() + other.components().count() - 2 * shared
}
