//! Many workers at once, some careless and some killed, against a server with `pre-receive`.
//!
//! `SAF_SOAK_SEED` decides what each worker tries, and `SAF_SOAK_ROUNDS` how many tasks. The scheduler
//! decides the rest, so a seed makes a fault likely to return, and not certain.

mod history;
mod journal;
mod oracle;
mod terminal;
mod worker;

use std::sync::RwLock;

use self::history::History;
use self::journal::Journal;
use self::terminal::Terminal;
use self::worker::Worker;
use crate::kit::{Team, Worktree};

const CLONES: usize = 8;
const WORKERS: usize = 32;
/// Any task may name it and change it.
const SHARED: &str = "Cargo.lock";
/// How many more rounds may be played for something that has not happened yet.
const SPARE_ROUNDS: u64 = 20;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn clone_with_worktrees(team: &Team, number: usize) -> Worktree {
    let clone = team.member(&format!("clone{number}"));
    // A worker's death does not kill a real server, so this one gets a process group of its own.
    clone.sh(r#"git config remote.origin.receivepack "perl -e 'setpgrp; exec @ARGV' git-receive-pack""#).ok();
    clone.sh("git config saf.timeout 600 && git config maintenance.auto false").ok();
    for worker in (number..WORKERS).step_by(CLONES) {
        clone.sh(&format!("git worktree add -q --detach ../worker{worker}")).passes();
    }
    clone
}

/// Plays the rounds, and then has every worker that was killed show that it can still work.
fn play(team: &Team, clones: &[Worktree], journal: &Journal, seed: u64, rounds: u64) {
    let in_use = Vec::from_iter(clones.iter().map(|_| RwLock::new(())));
    let mut dice = fastrand::Rng::with_seed(seed);
    let mut workers = Vec::from_iter((0..WORKERS).map(|number| {
        let (name, clone) = (format!("worker{number}"), number % CLONES);
        let terminal = Terminal::new(&name, team.directory(&name), &clones[clone], &in_use[clone], journal);
        Worker::new(number, terminal, dice.fork())
    }));
    let mut all = |act: &(dyn Fn(&mut Worker) + Sync)| {
        std::thread::scope(|threads| workers.iter_mut().for_each(|worker| drop(threads.spawn(|| act(worker)))));
    };
    all(&|worker| (0..rounds).for_each(|_| worker.play_a_round()));
    for _ in (0..SPARE_ROUNDS).take_while(|_| !journal.yet_to_happen().is_empty()) {
        all(&|worker| worker.play_a_round());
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
    let journal = Journal::default();
    play(&team, &clones, &journal, seed, rounds);
    println!("seed {seed}, {rounds} rounds: {:#?}", journal.tally());

    let (history, steps) = (History::read(&team.origin, &start), journal.steps());
    let faults = [
        oracle::broken_chains(&history),
        oracle::overlapping_leases(&history),
        oracle::lost_acknowledgements(&history, &steps),
        oracle::wrongly_accepted(&history, &steps),
        oracle::wrongly_refused(&history, &steps),
    ]
    .concat();
    assert!(faults.is_empty(), "{} faults with seed {seed}:\n\n{}", faults.len(), faults.join("\n\n"));
    assert_eq!(journal.yet_to_happen(), [""; 0]);

    for repository in clones.iter().chain([&team.origin]) {
        repository.sh("saf log --verify && git fsck --no-dangling").ok();
    }
    for clone in &clones {
        clone.sh("git fetch -q && saf doctor").ok();
    }
    assert_eq!(clones[0].tasks(), Vec::<serde_json::Value>::new());
    assert_eq!(team.origin.out("find . -name '*.lock'"), "");
}
