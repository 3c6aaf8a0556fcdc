//! What one worker does with a task.

use std::sync::Arc;
use std::time::Duration;

use super::SHARED;
use super::runner::Runner;
use super::steps::{Intent, Lease, Step, lease_in};
use crate::kit::fake_token;

/// Directories to claim. There are fewer than workers, so that claims collide.
const AREAS: usize = 24;
const KILL_CHANCE: f64 = 0.08;
const UNHOOKED_GIT: &str = "git -c core.hooksPath=/dev/null -c hook.saf-pre-commit.enabled=false \
    -c hook.saf-prepare-commit-msg.enabled=false -c hook.saf-reference-transaction.enabled=false \
    -c hook.saf-pre-push.enabled=false";

#[derive(Clone, Copy)]
enum Scenario {
    Work,
    Land,
    Expire,
    TakeOver,
    EditOutsideScope,
    EditHeldScope,
    UseOldToken,
    LeakSecret,
    ExceedRisk,
    RewriteMain,
}

const HONEST: [Scenario; 6] =
    [Scenario::Work, Scenario::Land, Scenario::Expire, Scenario::Land, Scenario::TakeOver, Scenario::Expire];
const CARELESS: [Scenario; 7] = [
    Scenario::EditOutsideScope,
    Scenario::EditHeldScope,
    Scenario::UseOldToken,
    Scenario::LeakSecret,
    Scenario::ExceedRisk,
    Scenario::RewriteMain,
    Scenario::Expire,
];

/// Each step of a scenario returns `None` if the scenario cannot go on.
pub struct Worker<'s> {
    number: usize,
    runner: Runner<'s>,
    rng: fastrand::Rng,
    round: usize,
    files: usize,
    may_be_killed: bool,
    was_killed: bool,
}

impl<'s> Worker<'s> {
    pub fn new(number: usize, runner: Runner<'s>, rng: fastrand::Rng) -> Self {
        Self { number, runner, rng, round: 0, files: 0, may_be_killed: false, was_killed: false }
    }

    /// A careless worker breaks rules, and answers a refusal by turning the hooks off.
    fn is_careless(&self) -> bool {
        self.number.is_multiple_of(3)
    }

    pub fn run_round(&mut self) {
        let scenarios: &[Scenario] = if self.is_careless() { &CARELESS } else { &HONEST };
        // Scenarios are assigned in turn, so that each occurs in the first round.
        let scenario = scenarios[(self.number / 3 + self.number % 3 * 3 + self.round) % scenarios.len()];
        self.start_new_branch();
        // Some careless scenarios have only one worker, so none of those is killed in the first round.
        self.may_be_killed = !self.is_careless() || self.round > 1;
        self.run_scenario(scenario);
        self.close();
        self.may_be_killed = false;
    }

    /// After its kills, a worker can still take a task from its claim to its close.
    pub fn finish(&mut self) {
        if self.was_killed {
            self.start_new_branch();
            self.close();
            let lease = self.claim_scopes(vec![format!("{}/", self.runner.name)]);
            lease.and_then(|lease| self.commit(&lease).and_then(|()| self.push(&lease)));
            self.close();
        }
    }

    fn run_scenario(&mut self, scenario: Scenario) -> Option<()> {
        match scenario {
            Scenario::Work | Scenario::Land => {
                let lease = self.claim()?;
                self.commit(&lease)?;
                if matches!(scenario, Scenario::Land) {
                    return self.land(&lease);
                }
                self.push(&lease)?;
                self.commit(&lease)?;
                self.rebase(&lease)?;
                self.push(&lease)
            }
            Scenario::Expire => {
                let lease = self.claim()?;
                self.commit(&lease)?;
                self.succeed("renew", Intent::Work(lease.clone()), "saf task renew --json --ttl 1s")?;
                std::thread::sleep(Duration::from_millis(self.rng.u64(1050..3000)));
                self.commit(&lease);
                let line = format!("saf task reclaim --json {}", lease.task);
                match self.succeed("reclaim", Intent::Reclaim(lease.clone()), &line) {
                    Some(again) => self.commit(&again.lease()).and_then(|()| self.push(&again.lease())),
                    None => self.push(&lease),
                }
            }
            Scenario::TakeOver => {
                let (_, lease) = self.take_over()?;
                self.commit(&lease)?;
                self.push(&lease)
            }
            Scenario::EditOutsideScope => {
                self.claim().and_then(|lease| self.push_unchecked("elsewhere/", "", Some(&lease)))
            }
            Scenario::EditHeldScope => {
                self.pick_live_lease().and_then(|lease| self.push_unchecked(&lease.scopes[0], "", None))
            }
            Scenario::UseOldToken => {
                self.take_over().and_then(|(old, _)| self.push_unchecked(&old.scopes[0], "", Some(&old)))
            }
            Scenario::LeakSecret => self.push_unchecked("elsewhere/", &fake_token(), None),
            Scenario::ExceedRisk => self
                .claim()
                .and_then(|lease| self.push_unchecked(&format!("{}auth/", lease.scopes[0]), "", Some(&lease))),
            Scenario::RewriteMain => {
                self.succeed(
                    "amend",
                    Intent::AlwaysAllowed,
                    &format!("{UNHOOKED_GIT} commit -q --amend -m Rewritten"),
                )?;
                self.send("unchecked push", "refs/heads/main", "--no-verify --force", None).is_ok().then_some(())
            }
        }
    }

    fn start_new_branch(&mut self) {
        self.round += 1;
        self.run("fetch", Intent::AlwaysAllowed, "git fetch -q");
        let clean = "rm -rf \"$(git rev-parse --git-path rebase-merge)\" && git reset -q --hard && git clean -qfd";
        let line = format!("{clean} && git checkout -q --no-track -B {} origin/main && saf status", self.branch());
        while self.run("start", Intent::AlwaysAllowed, &line).lost_a_race() {}
    }

    fn branch(&self) -> String {
        format!("{}-{}", self.runner.name, self.round)
    }

    fn claim(&mut self) -> Option<Lease> {
        (0..3).find_map(|_| {
            let place = ["", "left/", "right/"][self.rng.usize(..3)];
            let mut scopes = vec![format!("area{}/{place}", self.rng.usize(..AREAS))];
            scopes.extend(self.rng.bool().then(|| SHARED.to_owned()));
            self.claim_scopes(scopes)
        })
    }

    fn claim_scopes(&mut self, scopes: Vec<String>) -> Option<Lease> {
        let line = format!("saf task claim --json --title Soak --scope {}", scopes.join(" --scope "));
        let step = self.run("claim", Intent::Claim { scopes }, &line);
        if step.was_killed() {
            self.close();
        }
        step.is_ok().then(|| step.lease())
    }

    fn pick_live_lease(&mut self) -> Option<Lease> {
        (0..20).find_map(|_| {
            std::thread::sleep(Duration::from_millis(self.rng.u64(..2000)));
            let listed = self.succeed("list", Intent::AlwaysAllowed, "saf task list --json")?.run.json();
            self.rng.choice(listed["tasks"].as_array().unwrap()).map(lease_in)
        })
    }

    /// Returns the lease that was superseded, and the new one.
    fn take_over(&mut self) -> Option<(Lease, Lease)> {
        let old = self.pick_live_lease()?;
        let line = format!("saf task reclaim --json {} --force --reason Soak", old.task);
        let new = self.succeed("takeover", Intent::Reclaim(old.clone()), &line)?.lease();
        Some((old, new))
    }

    fn close(&mut self) {
        for _ in 0..10 {
            let step = self.run("close", Intent::Close, "saf task close --json");
            if !step.was_killed() && step.codes() != ["LEDGER_UNREACHABLE"] {
                break;
            }
        }
    }

    /// Each file is new, so no rebase has a conflict, and its name tells a change from all others.
    fn write_in(&mut self, directory: &str, content: &str) {
        self.files += 1;
        let path = format!("{directory}{}-{}.txt", self.runner.name, self.files);
        self.runner.tree.write(&path, format!("{path}\n{content}\n"));
    }

    fn commit(&mut self, lease: &Lease) -> Option<()> {
        self.write_in(&lease.scopes[0], "");
        if self.rng.u8(..4) == 0 {
            let tree = &self.runner.tree;
            tree.write(SHARED, format!("{}{} {}\n", tree.read(SHARED), self.runner.name, self.files));
        }
        let flags = if self.rng.u8(..4) == 0 { "--no-verify" } else { "" };
        let line = format!("git add -A && git commit -qm Work {flags}");
        self.succeed("commit", Intent::Work(lease.clone()), &line).map(drop)
    }

    fn rebase(&mut self, lease: &Lease) -> Option<()> {
        self.run("fetch", Intent::AlwaysAllowed, "git fetch -q");
        self.succeed("rebase", Intent::Work(lease.clone()), "git rebase -q origin/main").map(drop)
    }

    fn push(&mut self, lease: &Lease) -> Option<()> {
        let name = format!("refs/heads/{}", self.branch());
        let mut step = self.send("push", &name, "--force", Some(lease));
        if self.is_careless() && !step.codes().is_empty() {
            step = self.send("unchecked push", &name, "--no-verify --force", Some(lease));
        }
        step.is_ok().then_some(())
    }

    fn land(&mut self, lease: &Lease) -> Option<()> {
        for _ in 0..3 {
            self.rebase(lease)?;
            let step = self.send("land", "refs/heads/main", "", Some(lease));
            if !step.lost_a_race() && step.codes() != ["PROTECTED_REF"] {
                break;
            }
        }
        Some(())
    }

    /// Commits a file in `directory` and pushes it, with the local hooks off.
    fn push_unchecked(&mut self, directory: &str, content: &str, lease: Option<&Lease>) -> Option<()> {
        self.write_in(directory, content);
        let trailer = lease.map(|lease| format!("-m 'Safrs-Lease: {}#{}'", lease.task, lease.token));
        let line = format!("git add -A && {UNHOOKED_GIT} commit -qm Smuggled {}", trailer.unwrap_or_default());
        self.succeed("unchecked commit", Intent::AlwaysAllowed, &line)?;
        let name = format!("refs/heads/{}", self.branch());
        self.send("unchecked push", &name, "--no-verify", None).is_ok().then_some(())
    }

    fn send(&mut self, verb: &'static str, name: &str, flags: &str, honest: Option<&Lease>) -> Arc<Step> {
        let (tip, base) = (self.runner.tree.head(), self.runner.tree.sh("git merge-base HEAD origin/main").stdout);
        let intent = Intent::Push { name: name.to_owned(), tip, base: base.trim().to_owned(), honest: honest.cloned() };
        self.run(verb, intent, &format!("git push -q {flags} origin HEAD:{name}"))
    }

    fn succeed(&mut self, verb: &'static str, intent: Intent, line: &str) -> Option<Arc<Step>> {
        Some(self.run(verb, intent, line)).filter(|step| step.is_ok())
    }

    fn run(&mut self, verb: &'static str, intent: Intent, line: &str) -> Arc<Step> {
        // A claim and a push have the most steps that a kill can come between.
        let chance = if ["claim", "push"].contains(&verb) { 3.0 * KILL_CHANCE } else { KILL_CHANCE };
        let kill_at = (self.may_be_killed && self.rng.f64() < chance).then(|| self.rng.f64());
        let step = self.runner.run(verb, intent, line, kill_at);
        self.was_killed |= step.was_killed();
        step
    }
}
