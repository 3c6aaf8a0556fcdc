//! A merge commit in the ledger cannot hide the removal of a task, an event or a used key.

use pretty_assertions::assert_eq;

use crate::kit::{LEDGER, Team, Worktree};

const CLAIM: &str = "--id TASK-20260101-SAME --scope";

fn actors(worktree: &Worktree) -> Vec<String> {
    worktree.tasks().iter().map(|task| task["actor"].as_str().unwrap().to_owned()).collect()
}

/// Pushes the ledger, changed by the shell line `edit`, as a commit that looks like saf's and has these `parents`.
fn push_merge(team: &Team, edit: &str, parents: &str) -> crate::kit::Run {
    let forge = team.forge_ledger(|forge| drop(forge.out(edit)));
    forge.sh(&format!(
        "git config user.email saf@localhost && tip=$(git rev-parse HEAD~) &&
        commit() {{ git commit-tree -m 'MERGE two ledgers' HEAD^{{tree}} \"$@\"; }} &&
        git push -q origin $(commit {parents}):{LEDGER}"
    ))
}

#[test]
fn a_loss_under_a_merge_is_noticed_and_restored() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    let rival = team.repository("rival");
    rival.sh("saf init && git add -A && git commit -qm Start").ok();
    rival.claim("Rival", &format!("{CLAIM} docs/"));
    bob.claim("Docs", "--scope README.md");
    let id = ana.claim("Paging", &format!("{CLAIM} src/orders"));
    ana.sh("saf task renew").ok();
    let key = format!("operations/00/{}", "0".repeat(64));
    team.plant_in_ledger(|forge| _ = forge.write(&key, r#"{"at":"2026-01-01T00:00:00Z","by":"ana","version":1}"#));
    let tree = || team.origin.out(&format!("git rev-parse {LEDGER}^{{tree}}"));
    let (before, holders) = (tree(), actors(&ana));
    assert_eq!(actors(&bob), holders);

    let drop = format!("rm -r live/{id}");
    let swap = format!("git -C ../rival archive {LEDGER} live/{id} | tar -x");
    let cut = format!("head -n 1 live/{id}/events.jsonl > cut && mv cut live/{id}/events.jsonl");
    let shard = &saf_canon::sha256_hex(id.as_bytes())[..2];
    let archive = format!("mkdir -p archive/{shard} && mv live/{id} archive/{shard}/");
    for (edit, parents) in [
        (&*drop, "-p $tip -p $tip~"),
        (&drop, "-p $(commit) -p $tip"),
        (&drop, "-p $(commit -p $tip -p $tip~ -p $(commit))"),
        (&cut, "-p $(commit) -p $tip"),
        (&swap, "-p $tip -p $(commit)"),
        (&swap, "-p $(commit -p $tip) -p $tip"),
        (&archive, "-p $tip -p $tip~"),
        ("rm -r operations", "-p $(commit) -p $tip"),
    ] {
        push_merge(&team, edit, parents).ok();
        bob.sh("git fetch -q && saf task list --cached").ok().says("ana@example.com");
        ana.sh("saf task list").refused("LEDGER_REWRITTEN");
        ana.sh("saf doctor --repair").ok();
        assert_eq!((tree(), actors(&bob)), (before.clone(), holders.clone()), "{edit} {parents}");
    }

    let team = team.check_on_server();
    for edit in [&*drop, &swap, &cut, &archive, "rm -r operations"] {
        push_merge(&team, edit, "-p $(commit) -p $tip").exits(1).says("LEDGER_INVALID");
    }
}

#[test]
fn a_repair_that_chooses_between_two_chains_passes_in_every_clone() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.claim("Paging", &format!("{CLAIM} src/orders"));
    team.origin.sh(&format!("git update-ref -d {LEDGER}")).ok();
    let bob = team.member("bob");
    bob.claim("Docs", &format!("{CLAIM} docs"));
    ana.sh("saf doctor --repair && saf task renew").ok();
    assert_eq!(actors(&bob), ["ana@example.com"]);
}
