//! Text for the model that blocks nothing. Each note is said once, in the first reply that can carry it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use saf_forecast::Changed;
use saf_report::Problem;
use saf_rules::acting::short_digest;
use saf_rules::action::{ActionFacts, Decision, check, most_severe};
use saf_rules::code::Code;
use saf_rules::document::Version1;
use saf_store::stamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::adapters::{Call, Phase};
use crate::briefing::briefing;
use crate::calls::REPEAT_SECONDS;
use crate::event::Event;
use crate::forecast;
use crate::guard::may_run;
use crate::verdict::to_problem;

const PART: &str = "notes";
/// The limit of both the notes that wait and those that are remembered. The oldest go first.
const MAX_STORED: usize = 256;
/// Notes with these codes are about a change to a file. They are news again once that change has been taken back.
const ABOUT_A_CHANGE: [Code; 2] = [Code::OutOfScope, Code::ScopeHeld];

/// The notes that one call of the hook has for its agent.
#[derive(Default)]
pub struct Notes {
    new: Vec<Problem>,
    /// What the forecast is to look at, by the top of each work tree.
    pub changed: BTreeMap<PathBuf, Changed>,
}

/// What one agent has been told, and has still to be.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Inbox {
    version: Version1,
    is_briefed: bool,
    /// The route and the time of a start that may yet arrive by a second route.
    last_start: Option<(String, i64)>,
    waiting: Vec<Problem>,
    /// The notes that have been said or are waiting.
    known: Vec<Known>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Known {
    digest: String,
    /// For a note about a change: the file, and its [`stamp`] after the last such change.
    file: Option<(String, String)>,
}

#[derive(Default)]
struct Due {
    briefing: bool,
    notes: Vec<Problem>,
}

impl Notes {
    /// The agent hears it in this reply if its client can carry that, and else in the next. A fix that the agent may
    /// not run is put to a person. A note that the agent has had is not repeated.
    pub fn add(&mut self, note: Problem) {
        self.new.push(note);
    }

    /// Adds what is wrong with an action and does not block it, such as each path that will need review.
    pub fn add_allowed(&mut self, facts: &ActionFacts) {
        let allowed = check(facts).into_iter().filter(|violation| most_severe([violation]).0 == Decision::Allow);
        self.new.extend(allowed.map(|violation| to_problem(&violation)));
    }

    /// The text for the reply to `event`. Unless the reply `can_carry` it, there is none, and the notes wait.
    pub fn deliver(self, event: &Event, can_carry: bool) -> Option<String> {
        let Event { cx, call, agent, .. } = *event;
        let (agents, root) = (cx.local().agents(), cx.work_dir().ok()?);
        // The forecast knows itself what is news: the same words may be, once a conflict has come back.
        let forecast = forecast::notes(event, self.changed, can_carry);
        // `None` if there is nothing to store or to say.
        let update = || {
            let old: Inbox = agents.part(agent, PART).unwrap_or_default();
            let mut inbox = old.clone();
            inbox.waiting.extend(forecast.iter().cloned());
            inbox.receive(&self.new, root);
            if call.phase == Phase::Start {
                inbox.start(call, saf_store::now().unix());
            }
            let due = if can_carry { inbox.take_due(call.phase) } else { Due::default() };
            (inbox != old || due.briefing || !due.notes.is_empty()).then_some((inbox, due))
        };
        // Nearly every call has nothing to say, and so needs no lock.
        update()?;
        let due = {
            let _lock = cx.local().lock_guard().ok()?;
            let (inbox, due) = update()?;
            // It is better to say a thing twice than never.
            let _ = agents.save_part(agent, PART, &inbox);
            due
        };

        let mut lines = if due.briefing { briefing(event) } else { Vec::new() };
        lines.extend(saf_report::notes(&due.notes, |fixes| may_run(cx, fixes).unwrap_or_default()));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

/// Leaves a note for the next action of `agent`, from outside its hook. The guard's state is the lock on the notes.
pub(crate) fn leave(
    cx: &saf_engine::Context,
    _lock: &saf_store::GuardState,
    agent: &saf_rules::ids::AgentName,
    note: Problem,
) -> saf_engine::Result<()> {
    let agents = cx.local().agents();
    let mut inbox: Inbox = agents.part(agent, PART).unwrap_or_default();
    inbox.waiting.push(note);
    Ok(agents.save_part(agent, PART, &inbox)?)
}

impl Inbox {
    fn receive(&mut self, notes: &[Problem], root: &Path) {
        for note in notes.iter().take(MAX_STORED) {
            let path = note.path.as_ref().filter(|_| ABOUT_A_CHANGE.contains(&note.code));
            let path = path.map(|path| root.join(path).to_string_lossy().into_owned());
            // The message about a held path changes as its lease runs down.
            let subject = json!([note.code, note.path, path.as_ref().unwrap_or(&note.message)]);
            let digest = short_digest(subject.to_string());
            let file = path.map(|path| (path.clone(), stamp(&path)));
            match self.known.iter_mut().find(|known| known.digest == digest) {
                Some(known) => known.file = file,
                None => {
                    self.known.push(Known { digest, file });
                    self.waiting.push(note.clone());
                }
            }
        }
        // A file that has changed without a new note has been put back, by the agent or by a person.
        self.known.retain(|known| known.file.as_ref().is_none_or(|(path, old)| stamp(path) == *old));
        self.known.drain(..self.known.len().saturating_sub(MAX_STORED));
        self.waiting.drain(..self.waiting.len().saturating_sub(MAX_STORED));
    }

    /// The model has lost its briefing, or never had one.
    fn start(&mut self, call: &Call, now: i64) {
        if call.reaches_model && call.client.repeats_calls() {
            let last = self.last_start.take();
            if last.is_some_and(|(route, time)| route != call.route && now - time <= REPEAT_SECONDS) {
                return;
            }
            self.last_start = Some((call.route.clone(), now));
        }
        self.is_briefed = false;
    }

    fn take_due(&mut self, phase: Phase) -> Due {
        let notes = std::mem::take(&mut self.waiting);
        // By itself, a late briefing waits for the action's end. The model reads it no later, and a refusal stays short.
        let briefing = !self.is_briefed && (phase != Phase::Before || !notes.is_empty());
        self.is_briefed |= briefing;
        Due { briefing, notes }
    }
}
