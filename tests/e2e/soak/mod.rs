//! Many workers at once, some careless and some killed, against a server with `pre-receive`.
//!
//! `SAF_SOAK_SEED` decides what each worker tries, and `SAF_SOAK_ROUNDS` how many tasks. The scheduler
//! decides the rest, so a seed makes a fault likely to return, and not certain.

mod history;
mod landing;
mod oracle;
mod runner;
mod steps;
mod worker;

use std::sync::RwLock;

use self::history::History;
use self::runner::Runner;
use self::steps::StepLog;
use self::worker::Worker;
use crate::kit::{Team, Worktree};

const CLONES: usize = 8;
const WORKERS: usize = 32;
/// A shared path, which any task may claim and change.
const SHARED: &str = "Cargo.lock";
/// How many more rounds may run while a required outcome is missing.
const MAX_EXTRA_ROUNDS: u64 = 20;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn clone(team: &Team, number: usize) -> Worktree {
    let clone = team.member(&format!("clone{number}"));
    // Killing a worker would not kill a real server, so `receive-pack` gets a process group of its own.
    clone.sh(r#"git config remote.origin.receivepack "perl -e 'setpgrp; exec @ARGV' git-receive-pack""#).ok();
    clone.sh("git config saf.timeout 600 && git config maintenance.auto false").ok();
    clone
}

fn clone_with_worktrees(team: &Team, number: usize) -> Worktree {
    let clone = clone(team, number);
    for worker in (number..WORKERS).step_by(CLONES) {
        clone.sh(&format!("git worktree add -q --detach ../worker{worker}")).passes();
    }
    clone
}

/// Runs the rounds, and then checks that every worker that was killed can still work.
fn run_workers(team: &Team, clones: &[Worktree], step_log: &StepLog, seed: u64, rounds: u64) {
    let in_use = Vec::from_iter(clones.iter().map(|_| RwLock::new(())));
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut workers = Vec::from_iter((0..WORKERS).map(|number| {
        let (name, clone) = (format!("worker{number}"), number % CLONES);
        let runner = Runner::new(&name, team.directory(&name), &clones[clone], &in_use[clone], step_log);
        Worker::new(number, runner, rng.fork())
    }));
    let mut all = |act: &(dyn Fn(&mut Worker) + Sync)| {
        std::thread::scope(|threads| workers.iter_mut().for_each(|worker| drop(threads.spawn(|| act(worker)))));
    };
    all(&|worker| (0..rounds).for_each(|_| worker.run_round()));
    for _ in (0..MAX_EXTRA_ROUNDS).take_while(|_| !step_log.missing_outcomes().is_empty()) {
        all(&|worker| worker.run_round());
    }
    all(&|worker| worker.finish());
}

#[test]
fn thirty_two_workers_in_eight_clones() {
    let (seed, rounds) = (setting("SAF_SOAK_SEED", 1), setting("SAF_SOAK_ROUNDS", 1));
    let team = Team::with(&[(".gitattributes", &format!("{SHARED} merge=union\n"))]).check_on_server();
    team.origin.sh("git config core.logAllRefUpdates always && git config receive.autoGc false").ok();
    let start = team.origin.head();
    let clones = Vec::from_iter((0..CLONES).map(|number| clone_with_worktrees(&team, number)));
    let step_log = StepLog::default();
    run_workers(&team, &clones, &step_log, seed, rounds);
    println!("seed {seed}, {rounds} rounds: {:#?}", step_log.counts());

    let (history, steps) = (History::read(&team.origin, &start), step_log.steps());
    let faults = [
        oracle::broken_chains(&history),
        oracle::overlapping_leases(&history),
        oracle::lost_acknowledgements(&history, &steps),
        oracle::wrongly_accepted(&history, &steps),
        oracle::wrongly_refused(&history, &steps),
    ]
    .concat();
    assert!(faults.is_empty(), "{} faults with seed {seed}:\n\n{}", faults.len(), faults.join("\n\n"));
    assert_eq!(step_log.missing_outcomes(), [""; 0]);

    for repository in clones.iter().chain([&team.origin]) {
        repository.sh("saf log --verify && git fsck --no-dangling").ok();
    }
    for clone in &clones {
        clone.sh("git fetch -q && saf doctor").ok();
    }
    assert_eq!(clones[0].tasks(), Vec::<serde_json::Value>::new());
    assert_eq!(team.origin.out("find . -name '*.lock'"), "");
}
