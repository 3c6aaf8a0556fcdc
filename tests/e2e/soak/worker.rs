//! What one worker does with a task.

use std::sync::Arc;
use std::time::Duration;

use super::SHARED;
use super::journal::{Intent, Lease, Step, lease_in};
use super::terminal::Terminal;
use crate::kit::fake_token;

/// Fewer than there are workers, so that they meet.
const AREAS: usize = 24;
const KILL_CHANCE: f64 = 0.08;
const UNHOOKED_GIT: &str = "git -c core.hooksPath=/dev/null -c hook.saf-pre-commit.enabled=false \
    -c hook.saf-prepare-commit-msg.enabled=false -c hook.saf-reference-transaction.enabled=false \
    -c hook.saf-pre-push.enabled=false";

#[derive(Clone, Copy)]
enum Plot {
    Work,
    Land,
    Expire,
    TakeOver,
    StrayFromScope,
    Trespass,
    UseOldToken,
    LeakSecret,
    ExceedRisk,
    RewriteMain,
}

const HONEST: [Plot; 6] = [Plot::Work, Plot::Land, Plot::Expire, Plot::Land, Plot::TakeOver, Plot::Expire];
const CARELESS: [Plot; 7] = [
    Plot::StrayFromScope,
    Plot::Trespass,
    Plot::UseOldToken,
    Plot::LeakSecret,
    Plot::ExceedRisk,
    Plot::RewriteMain,
    Plot::Expire,
];

/// Each step of a plot gives `None` when the plot cannot go on.
pub struct Worker<'s> {
    number: usize,
    terminal: Terminal<'s>,
    dice: fastrand::Rng,
    round: usize,
    files: usize,
    is_mortal: bool,
    was_killed: bool,
}

impl<'s> Worker<'s> {
    pub fn new(number: usize, terminal: Terminal<'s>, dice: fastrand::Rng) -> Self {
        Self { number, terminal, dice, round: 0, files: 0, is_mortal: false, was_killed: false }
    }

    /// A careless worker breaks rules, and answers a refusal by turning the hooks off.
    fn is_careless(&self) -> bool {
        self.number.is_multiple_of(3)
    }

    pub fn play_a_round(&mut self) {
        let plots: &[Plot] = if self.is_careless() { &CARELESS } else { &HONEST };
        // In turn and not by chance, so that one round has them all.
        let plot = plots[(self.number / 3 + self.number % 3 * 3 + self.round) % plots.len()];
        self.start_afresh();
        // Some offences have one worker, and a run of one round must see each.
        self.is_mortal = !self.is_careless() || self.round > 1;
        self.play(plot);
        self.close();
        self.is_mortal = false;
    }

    /// After its kills, a worker can still take a task from its claim to its close.
    pub fn finish(&mut self) {
        if self.was_killed {
            self.start_afresh();
            self.close();
            let lease = self.claim_scopes(vec![format!("{}/", self.terminal.name)]);
            lease.and_then(|lease| self.commit(&lease).and_then(|()| self.push(&lease)));
            self.close();
        }
    }

    fn play(&mut self, plot: Plot) -> Option<()> {
        match plot {
            Plot::Work | Plot::Land => {
                let lease = self.claim()?;
                self.commit(&lease)?;
                if matches!(plot, Plot::Land) {
                    return self.land(&lease);
                }
                self.push(&lease)?;
                self.commit(&lease)?;
                self.rebase(&lease)?;
                self.push(&lease)
            }
            Plot::Expire => {
                let lease = self.claim()?;
                self.commit(&lease)?;
                self.succeed("renew", Intent::Work(lease.clone()), "saf task renew --json --ttl 1s")?;
                std::thread::sleep(Duration::from_millis(self.dice.u64(1050..3000)));
                self.commit(&lease);
                let line = format!("saf task reclaim --json {}", lease.task);
                match self.succeed("reclaim", Intent::Retake(lease.clone()), &line) {
                    Some(again) => self.commit(&again.lease()).and_then(|()| self.push(&again.lease())),
                    None => self.push(&lease),
                }
            }
            Plot::TakeOver => {
                let (_, lease) = self.take_over()?;
                self.commit(&lease)?;
                self.push(&lease)
            }
            Plot::StrayFromScope => self.claim().and_then(|lease| self.smuggle("elsewhere/", "", Some(&lease))),
            Plot::Trespass => self.someone_elses().and_then(|lease| self.smuggle(&lease.scopes[0], "", None)),
            Plot::UseOldToken => self.take_over().and_then(|(old, _)| self.smuggle(&old.scopes[0], "", Some(&old))),
            Plot::LeakSecret => self.smuggle("elsewhere/", &fake_token(), None),
            Plot::ExceedRisk => {
                self.claim().and_then(|lease| self.smuggle(&format!("{}auth/", lease.scopes[0]), "", Some(&lease)))
            }
            Plot::RewriteMain => {
                self.succeed("amend", Intent::Chore, &format!("{UNHOOKED_GIT} commit -q --amend -m Rewritten"))?;
                self.send("unchecked push", "refs/heads/main", "--no-verify --force", None).is_ok().then_some(())
            }
        }
    }

    fn start_afresh(&mut self) {
        self.round += 1;
        self.run("fetch", Intent::Chore, "git fetch -q");
        let tidy = "rm -rf \"$(git rev-parse --git-path rebase-merge)\" && git reset -q --hard && git clean -qfd";
        let line = format!("{tidy} && git checkout -q --no-track -B {} origin/main && saf status", self.branch());
        while self.run("start", Intent::Chore, &line).lost_a_race() {}
    }

    fn branch(&self) -> String {
        format!("{}-{}", self.terminal.name, self.round)
    }

    fn claim(&mut self) -> Option<Lease> {
        (0..3).find_map(|_| {
            let place = ["", "left/", "right/"][self.dice.usize(..3)];
            let mut scopes = vec![format!("area{}/{place}", self.dice.usize(..AREAS))];
            scopes.extend(self.dice.bool().then(|| SHARED.to_owned()));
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

    fn someone_elses(&mut self) -> Option<Lease> {
        (0..20).find_map(|_| {
            std::thread::sleep(Duration::from_millis(self.dice.u64(..2000)));
            let listed = self.succeed("list", Intent::Chore, "saf task list --json")?.run.json();
            self.dice.choice(listed["tasks"].as_array().unwrap()).map(lease_in)
        })
    }

    /// Returns the lease that was superseded, and the new one.
    fn take_over(&mut self) -> Option<(Lease, Lease)> {
        let old = self.someone_elses()?;
        let line = format!("saf task reclaim --json {} --force --reason Soak", old.task);
        let new = self.succeed("takeover", Intent::Retake(old.clone()), &line)?.lease();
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
        let path = format!("{directory}{}-{}.txt", self.terminal.name, self.files);
        self.terminal.tree.write(&path, format!("{path}\n{content}\n"));
    }

    fn commit(&mut self, lease: &Lease) -> Option<()> {
        self.write_in(&lease.scopes[0], "");
        if self.dice.u8(..4) == 0 {
            let tree = &self.terminal.tree;
            tree.write(SHARED, format!("{}{} {}\n", tree.read(SHARED), self.terminal.name, self.files));
        }
        let flags = if self.dice.u8(..4) == 0 { "--no-verify" } else { "" };
        let line = format!("git add -A && git commit -qm Work {flags}");
        self.succeed("commit", Intent::Work(lease.clone()), &line).map(drop)
    }

    fn rebase(&mut self, lease: &Lease) -> Option<()> {
        self.run("fetch", Intent::Chore, "git fetch -q");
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

    /// Commits a file in `directory` and pushes it, with no hook to object.
    fn smuggle(&mut self, directory: &str, content: &str, lease: Option<&Lease>) -> Option<()> {
        self.write_in(directory, content);
        let trailer = lease.map(|lease| format!("-m 'Safrs-Lease: {}#{}'", lease.task, lease.token));
        let line = format!("git add -A && {UNHOOKED_GIT} commit -qm Smuggled {}", trailer.unwrap_or_default());
        self.succeed("unchecked commit", Intent::Chore, &line)?;
        let name = format!("refs/heads/{}", self.branch());
        self.send("unchecked push", &name, "--no-verify", None).is_ok().then_some(())
    }

    fn send(&mut self, verb: &'static str, name: &str, flags: &str, honest: Option<&Lease>) -> Arc<Step> {
        let (tip, base) = (self.terminal.tree.head(), self.terminal.tree.sh("git merge-base HEAD origin/main").stdout);
        let intent = Intent::Push { name: name.to_owned(), tip, base: base.trim().to_owned(), honest: honest.cloned() };
        self.run(verb, intent, &format!("git push -q {flags} origin HEAD:{name}"))
    }

    fn succeed(&mut self, verb: &'static str, intent: Intent, line: &str) -> Option<Arc<Step>> {
        Some(self.run(verb, intent, line)).filter(|step| step.is_ok())
    }

    fn run(&mut self, verb: &'static str, intent: Intent, line: &str) -> Arc<Step> {
        // These have the most to leave half done.
        let chance = if ["claim", "push"].contains(&verb) { 3.0 * KILL_CHANCE } else { KILL_CHANCE };
        let kill_at = (self.is_mortal && self.dice.f64() < chance).then(|| self.dice.f64());
        let step = self.terminal.run(verb, intent, line, kill_at);
        self.was_killed |= step.was_killed();
        step
    }
}
