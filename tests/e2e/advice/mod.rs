//! Every command that a refusal offers works when pasted, loses nothing, and touches no other worktree.
//!
//! `SAF_ADVICE_SEED` picks the states in which refusals are made, and `SAF_ADVICE_ROUNDS` how many.

mod cases;
mod inventory;
mod scenario;

use std::collections::BTreeSet;

use self::inventory::{Inventory, copy_tree};
use self::scenario::{Fault, Scenario};
use crate::kit::{Run, Sandbox};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// The fixes of every problem, and the commands in the note.
fn offered(refusal: &Run) -> BTreeSet<String> {
    let mut commands = BTreeSet::new();
    for line in refusal.stdout.lines().chain(refusal.stderr.lines()) {
        let line = line.trim_start_matches("remote:").trim();
        match line.strip_prefix("fix: ").or(line.strip_prefix("or:  ")) {
            Some(fix) => drop(commands.insert(fix.to_owned())),
            None => {
                commands.extend(line.split('`').skip(1).step_by(2).filter(|it| it.starts_with("git ")).map(Into::into))
            }
        }
    }
    commands
}

/// Pastes `command` where the refusal was read.
fn paste(scenario: &Scenario, command: &str, before: &Inventory, context: &str) -> bool {
    assert!(!command.contains("stash") && !command.contains("update-ref -d"), "{context}");
    // Nobody lets go of a path here, so a wait can only run out.
    if command.ends_with(" --wait") {
        let run = scenario.shell().sh(&format!("{command}=1s"));
        run.refused(if scenario.is_offline { "LEDGER_UNREACHABLE" } else { "SCOPE_HELD" });
        return false;
    }
    let run = scenario.shell().sh(command);
    let needs_remote = command.contains("saf task") && !command.ends_with("saf task leave");
    let is_expected_offline = scenario.is_offline && needs_remote && run.stderr.contains("LEDGER_UNREACHABLE");
    assert!(run.code == Some(0) || is_expected_offline, "{context}\n=== the fix failed\n{run}");
    let rewrites = ["--rebase", "--force-with-lease"].iter().any(|flag| command.contains(flag));
    let harm = before.harm(&Inventory::of(scenario), rewrites);
    assert!(harm.is_empty(), "{context}\n=== the fix did harm: {harm:#?}\n{run}");
    !is_expected_offline
}

#[test]
fn every_offered_command_is_safe_to_paste() {
    let (seed, rounds) = (setting("SAF_ADVICE_SEED", 1), setting("SAF_ADVICE_ROUNDS", 33));
    let mut rng = fastrand::Rng::with_seed(seed);
    let (team, copies) = (scenario::team(), Sandbox::new());
    // Worktrees know each other by absolute paths, so a state is put back where it was.
    let (root, start, refused) = (team.path(""), copies.path("start"), copies.path("refused"));
    copy_tree(&root, &start);
    let mut pasted = 0;
    for (round, fault) in (0..rounds).zip(Fault::ALL.into_iter().cycle()) {
        copy_tree(&start, &root);
        let scenario = Scenario::pick(&team, fault, &mut rng);
        let refusal = scenario.run();
        let context = format!("seed {seed}, round {round}: {scenario:?}\n{refusal}");
        assert!(refusal.code != Some(0) && refusal.to_string().contains("saf: "), "not refused: {context}");

        let before = Inventory::of(&scenario);
        copy_tree(&root, &refused);
        let mut worked = 0;
        for (number, command) in offered(&refusal).iter().enumerate() {
            if number > 0 {
                copy_tree(&refused, &root);
                // Git takes a copied file for an edited one until the index is refreshed.
                scenario.worktree.sh("git status").ok();
            }
            worked += u64::from(paste(&scenario, command, &before, &context));
        }
        assert!(worked > 0 || !fault.ends_the_lease() || !scenario.is_offline, "no fix works offline: {context}");
        pasted += worked;
    }
    assert!(pasted >= rounds / 2, "only {pasted} commands were offered in {rounds} rounds");
}
