//! One agent's way from `saf start` to a landing. The guard must allow all that it does.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::kit::{Agent, CLIENTS, Run, Worktree};
use crate::soak::runner::run_or_kill;

/// More than an agent needs if every other lands first, and it is killed now and then.
const MAX_LANDS: usize = 60;

/// What has happened to all agents.
#[derive(Default)]
pub struct Outcomes {
    counts: Mutex<BTreeMap<String, usize>>,
    /// How long the last command took that was not killed.
    usual_time: Mutex<Option<Duration>>,
}

impl Outcomes {
    pub fn counts(&self) -> BTreeMap<String, usize> {
        self.counts.lock().unwrap().clone()
    }

    fn count(&self, outcome: &str) {
        *self.counts.lock().unwrap().entry(outcome.to_owned()).or_default() += 1;
    }
}

pub struct SoakAgent<'s> {
    name: String,
    agent: Agent,
    here: Worktree,
    shared_file: String,
    rival_file: String,
    rng: fastrand::Rng,
    outcomes: &'s Outcomes,
}

impl<'s> SoakAgent<'s> {
    pub fn new(number: usize, clone: &Worktree, shared: usize, rng: fastrand::Rng, outcomes: &'s Outcomes) -> Self {
        let name = format!("agent{number}");
        Self {
            agent: clone.agent(CLIENTS[number % CLIENTS.len()], &name),
            here: clone.clone(),
            shared_file: format!("shared/{shared}.txt"),
            rival_file: format!("rivals/{}.{}", number / 2, number % 2),
            name,
            rng,
            outcomes,
        }
    }

    /// The line that it adds, and to which file.
    pub fn work(&self) -> (String, String) {
        (self.name.clone(), self.shared_file.clone())
    }

    pub fn start(&mut self) {
        let started = self.run_until_not_killed(&format!("saf start {} --json", self.name));
        self.here = self.here.cd(started.ok().json()["path"].as_str().unwrap());
        self.agent = self.agent.at(&self.here);
    }

    pub fn work_and_land(&mut self) {
        self.write(&self.shared_file, &format!("{}{}\n", self.here.read(&self.shared_file), self.name));
        self.write(&self.rival_file, &self.name);
        self.commit();
        for _ in 0..MAX_LANDS {
            let land = self.run_until_not_killed("saf land --json");
            let code = land.json()["problems"][0]["code"].as_str().unwrap_or("landed").to_owned();
            self.outcomes.count(&code);
            match code.as_str() {
                "landed" if land.code == Some(0) => return,
                "LAND_CONFLICT" => self.keep_both_sides(),
                "VERIFICATION_FAILED" => {
                    land.says("has a rival");
                    self.agent.run(&format!("git rm -q {} && git commit -qm 'Give way'", self.rival_file)).ok();
                }
                "SCOPE_HELD" => self.wait_for_path(land.json()["problems"][0]["fix"].as_str().unwrap()),
                _ => panic!("{}: {land}", self.name),
            }
        }
        panic!("{} never landed", self.name);
    }

    /// On a busy machine the guard's claim is deferred, and another agent may get the file first. The commit or the land
    /// is then refused.
    fn commit(&self) {
        loop {
            let committed = self.agent.run(&format!("git add -A && git commit -qm {}", self.name));
            if committed.ran().code == Some(0) {
                return;
            }
            let fixes = committed.ran().fixes("SCOPE_HELD");
            let wait = fixes.iter().find(|fix| fix.ends_with(" --wait"));
            self.wait_for_path(wait.unwrap_or_else(|| panic!("no way to wait: {}", committed.ran())));
        }
    }

    fn keep_both_sides(&self) {
        let conflicted = self.here.read(&self.shared_file);
        let lines = conflicted.split_inclusive('\n').filter(|line| !line.starts_with(['<', '=', '>']));
        self.write(&self.shared_file, &String::from_iter(lines));
        self.agent.run(&format!("git add {}", self.shared_file)).ok();
    }

    /// If another task holds the file, it runs the command that the refusal offers for waiting.
    fn write(&self, path: &str, content: &str) {
        loop {
            let written = self.agent.write(path, content);
            if written.verdict == "allow" {
                return;
            }
            let wait = written.blocked("SCOPE_HELD").heard.split('`').find(|text| text.ends_with(" --wait"));
            self.outcomes.count("SCOPE_HELD");
            self.wait_for_path(wait.unwrap_or_else(|| panic!("no way to wait: {}", written.heard)));
        }
    }

    fn wait_for_path(&self, fix: &str) {
        assert!(fix.ends_with(" --wait"), "{fix}");
        let waited = self.agent.run(fix);
        if waited.ran().code != Some(0) {
            waited.ran().refused("SCOPE_HELD");
        }
    }

    /// A third of the runs are killed at some point, and their client then reports no end.
    fn run_until_not_killed(&mut self, line: &str) -> Run {
        loop {
            let call = self.agent.command_call(line);
            self.agent.before(&call).ok();
            let usual = self.outcomes.usual_time.lock().unwrap().unwrap_or(Duration::from_millis(200));
            let (share, is_killed, started) = (self.rng.f64(), self.rng.usize(..3) == 0, Instant::now());
            let run = run_or_kill(
                &self.here,
                self.here.command("sh").args(["-c", line]),
                is_killed.then(|| usual.mul_f64(share)),
            );
            if run.code.is_some() {
                *self.outcomes.usual_time.lock().unwrap() = Some(started.elapsed());
                self.agent.after(&call);
                return run;
            }
            self.outcomes.count("killed");
        }
    }
}
