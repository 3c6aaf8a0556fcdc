//! The record of each command that a worker ran, and of its result.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use crate::kit::Run;

/// Each of these must occur at least once, or the run has not tested enough.
const REQUIRED_OUTCOMES: [&str; 17] = [
    "claim ok",
    "claim SCOPE_HELD",
    "claim killed",
    "reclaim ok",
    "takeover ok",
    "commit ok",
    "commit LEASE_EXPIRED",
    "rebase ok",
    "push ok",
    "push killed",
    "land ok",
    "unchecked push OUT_OF_SCOPE",
    "unchecked push SCOPE_HELD",
    "unchecked push LEASE_LOST",
    "unchecked push SECRET_FOUND",
    "unchecked push RISK_EXCEEDS_CONTRACT",
    "unchecked push PROTECTED_REF",
];

#[derive(Clone, Debug)]
pub struct Lease {
    pub task: String,
    pub token: u64,
    pub scopes: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Intent {
    Claim {
        scopes: Vec<String>,
    },
    /// A reclaim or a takeover.
    Reclaim(Lease),
    /// Anything that a live lease entitles its holder to.
    Work(Lease),
    /// `honest` is the lease if the worker has kept the rules, and `None` if it has broken one on purpose.
    Push {
        name: String,
        tip: String,
        /// The newest commit of `main` that `tip` has.
        base: String,
        honest: Option<Lease>,
    },
    Close,
    /// Something that saf has no reason ever to refuse.
    AlwaysAllowed,
}

pub struct Step {
    pub worker: String,
    pub verb: &'static str,
    pub intent: Intent,
    pub started: SystemTime,
    pub took: Duration,
    /// The server's ledger commit just before it, and just after.
    pub ledgers: [String; 2],
    pub run: Run,
}

impl Step {
    pub fn is_ok(&self) -> bool {
        self.run.code == Some(0)
    }

    pub fn was_killed(&self) -> bool {
        self.run.code.is_none()
    }

    /// The first and the last second in which it ran.
    pub fn seconds(&self) -> (i64, i64) {
        let unix = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs().cast_signed();
        (unix(self.started), unix(self.started + self.took))
    }

    /// The lease that a task command acknowledged.
    pub fn lease(&self) -> Lease {
        lease_in(&self.run.json())
    }

    /// saf's problem codes, from JSON, a hook or the server.
    pub fn codes(&self) -> Vec<String> {
        let json: serde_json::Value = serde_json::from_str(&self.run.stdout).unwrap_or_default();
        let in_json = json["problems"].as_array().into_iter().flatten().filter_map(|problem| problem["code"].as_str());
        let lines = self.run.stderr.lines().map(|line| line.trim_start_matches("remote:"));
        let is_code = |word: &&str| word.contains('_') && word.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        let in_text = lines.filter_map(|line| line.split_whitespace().next()).filter(is_code);
        Vec::from_iter(std::collections::BTreeSet::from_iter(in_json.chain(in_text).map(str::to_owned)))
    }

    /// Whether Git itself rejected it, because another worker had locked or moved a ref.
    pub fn lost_a_race(&self) -> bool {
        let signs =
            ["cannot lock ref", ".lock': File exists", "(fetch first)", "(non-fast-forward)", "incorrect old value"];
        let said = &self.run.stderr;
        self.codes().is_empty() && !said.contains("saf:") && signs.iter().any(|sign| said.contains(sign))
    }

    fn outcomes(&self) -> Vec<String> {
        match self.run.code {
            Some(0) => vec!["ok".to_owned()],
            None => vec!["killed".to_owned()],
            Some(_) if self.lost_a_race() => vec!["lost a race".to_owned()],
            Some(_) => self.codes(),
        }
    }
}

pub fn lease_in(task: &serde_json::Value) -> Lease {
    Lease {
        task: task["task_id"].as_str().unwrap().to_owned(),
        token: task["fencing_token"].as_u64().unwrap(),
        scopes: serde_json::from_value(task["scopes"].clone()).unwrap(),
    }
}

#[derive(Default)]
pub struct StepLog(Mutex<Vec<Arc<Step>>>);

impl StepLog {
    pub fn record(&self, step: Step) -> Arc<Step> {
        let step = Arc::new(step);
        self.0.lock().unwrap().push(step.clone());
        step
    }

    /// In the order in which they ended.
    pub fn steps(&self) -> Vec<Arc<Step>> {
        self.0.lock().unwrap().clone()
    }

    /// How long `verb` last took, so that a kill falls within it on any machine.
    pub fn usual_time(&self, verb: &str) -> Duration {
        let last = self.steps().into_iter().rfind(|step| step.verb == verb && step.is_ok());
        last.map_or(Duration::from_millis(300), |step| step.took)
    }

    pub fn counts(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for step in self.steps() {
            for outcome in step.outcomes() {
                *counts.entry(format!("{} {outcome}", step.verb)).or_default() += 1;
            }
        }
        counts
    }

    pub fn missing_outcomes(&self) -> Vec<&'static str> {
        let counts = self.counts();
        REQUIRED_OUTCOMES.into_iter().filter(|event| !counts.contains_key(*event)).collect()
    }
}
