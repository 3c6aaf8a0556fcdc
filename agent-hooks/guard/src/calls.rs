//! Remembers recent calls, to count an action once if it arrives twice, and to notice when a person approves one.

use saf_rules::acting::short_digest;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::adapters::Call;
use crate::verdict::{Decision, Verdict};

const MAX_REMEMBERED: usize = 128;
/// A repeat comes at once. The same action after this long is a new one.
pub const REPEAT_SECONDS: i64 = 30;

#[derive(Default, Serialize, Deserialize)]
pub struct Calls {
    seen: Vec<Seen>,
    asked: Vec<Asked>,
}

#[derive(Serialize, Deserialize)]
struct Seen {
    mark: String,
    routes: Vec<String>,
    time: i64,
    /// `None` for a plain allow, which is nearly all of them.
    verdict: Option<Verdict>,
}

/// A call that was put before a person.
#[derive(Serialize, Deserialize)]
pub struct Asked {
    mark: String,
    id: Option<String>,
    pub verdict: Verdict,
    pub plan_steps: usize,
}

pub enum Repeat {
    Allowed,
    NotAllowed(Verdict),
}

/// A short digest that is the same for the same action in the same session.
fn mark(call: &Call) -> String {
    let action = json!([call.client.name(), call.session, call.action]);
    short_digest(action.to_string())
}

impl Calls {
    /// Tells whether this call has just come by another route, and how it was answered then.
    pub fn repeat_of(&mut self, call: &Call, now: i64) -> Option<Repeat> {
        let mark = mark(call);
        let is_same = |seen: &&mut Seen| {
            seen.mark == mark && !seen.routes.contains(&call.route) && now - seen.time <= REPEAT_SECONDS
        };
        let seen = self.seen.iter_mut().rev().find(is_same)?;
        seen.routes.push(call.route.clone());
        Some(seen.verdict.clone().map_or(Repeat::Allowed, Repeat::NotAllowed))
    }

    pub fn note_seen(&mut self, call: &Call, verdict: &Verdict, now: i64) {
        self.seen.retain(|seen| now - seen.time <= REPEAT_SECONDS);
        if !call.client.repeats_calls() {
            return;
        }
        let verdict = (verdict.decision != Decision::Allow).then(|| verdict.clone());
        self.seen.push(Seen { mark: mark(call), routes: vec![call.route.clone()], time: now, verdict });
        self.seen.drain(..self.seen.len().saturating_sub(MAX_REMEMBERED));
    }

    /// Records the question that this call puts to a person, if any. An earlier question about the same action
    /// is dropped: it must have been declined, since the action has come again.
    pub fn note_asked(&mut self, call: &Call, question: Option<(&Verdict, usize)>) {
        let mark = mark(call);
        self.asked.retain(|asked| asked.mark != mark || (asked.id.is_some() && asked.id != call.id));
        self.asked.extend(question.map(|(verdict, plan_steps)| Asked {
            mark,
            id: call.id.clone(),
            verdict: verdict.clone(),
            plan_steps,
        }));
        self.asked.drain(..self.asked.len().saturating_sub(MAX_REMEMBERED));
    }

    /// Removes the question about a call that has now run, which means that the person said yes.
    pub fn take_asked(&mut self, call: &Call) -> Option<Asked> {
        let mark = mark(call);
        let is_it =
            |asked: &Asked| asked.mark == mark && (asked.id.is_none() || call.id.is_none() || asked.id == call.id);
        self.asked.iter().position(is_it).map(|index| self.asked.remove(index))
    }
}
