//! The last few calls: to count an action once that arrives twice, and to know that an `ask` ran.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::adapters::{Agent, Call};
use crate::verdict::{Decision, Verdict};

const MAX_REMEMBERED: usize = 128;
/// The agents that also run the hooks of another's configuration.
const ECHOING: [Agent; 2] = [Agent::Copilot, Agent::Cursor];
/// The same action by another route comes at once. Later than this, it is a new one.
const ECHO_SECONDS: i64 = 30;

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

fn mark(call: &Call) -> String {
    let action = json!([call.agent.name(), call.session, call.action]);
    saf_canon::sha256_hex(action.to_string().as_bytes()).chars().take(16).collect()
}

impl Calls {
    /// If this call has just come by another route, the verdict that it got then; `Some(None)` for a plain allow.
    pub fn echo_of(&mut self, call: &Call, now: i64) -> Option<Option<Verdict>> {
        let mark = mark(call);
        let is_echo = |seen: &&mut Seen| {
            seen.mark == mark && !seen.routes.contains(&call.route) && now - seen.time <= ECHO_SECONDS
        };
        let seen = self.seen.iter_mut().rev().find(is_echo)?;
        seen.routes.push(call.route.clone());
        Some(seen.verdict.clone())
    }

    pub fn note_seen(&mut self, call: &Call, verdict: &Verdict, now: i64) {
        self.seen.retain(|seen| now - seen.time <= ECHO_SECONDS);
        if !ECHOING.contains(&call.agent) {
            return;
        }
        let verdict = (verdict.decision != Decision::Allow).then(|| verdict.clone());
        self.seen.push(Seen { mark: mark(call), routes: vec![call.route.clone()], time: now, verdict });
        self.seen.drain(..self.seen.len().saturating_sub(MAX_REMEMBERED));
    }

    /// Notes that a person is asked, or with `None` that they are not: an earlier question was then declined.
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

    /// The question that a person must have said yes to, since this call has run.
    pub fn take_asked(&mut self, call: &Call) -> Option<Asked> {
        let mark = mark(call);
        let is_it =
            |asked: &Asked| asked.mark == mark && (asked.id.is_none() || call.id.is_none() || asked.id == call.id);
        self.asked.iter().position(is_it).map(|index| self.asked.remove(index))
    }
}
