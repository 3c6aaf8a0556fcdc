//! Agents that start, share files, resolve their conflicts, are killed and land, with no person.

mod agent;

use std::collections::BTreeSet;

use serde_json::json;

use self::agent::{Outcomes, SoakAgent};
use super::setting;
use crate::kit::{Team, Worktree};

const CLONES: usize = 4;
const AGENTS: usize = 16;
const SHARED_FILES: usize = 5;

/// Agents 2N and 2N+1 are rivals. Their files merge cleanly, and no commit passes with both.
const VERIFY: &str = r#"
for file in rivals/*.0; do [ ! -e "$file" ] || [ ! -e "${file%0}1" ] || { echo "$file has a rival"; exit 1; }; done
! grep -r '^[<=>]\{7\}' shared || exit 1
git diff --quiet HEAD && git rev-parse HEAD >> ~/verified
"#;

fn team(require_task: bool) -> Team {
    let settings = json!({"require_task": require_task, "verify": [{"id": "test", "run": ["sh", "verify.sh"]}]});
    let mut files = vec![(".safrs/saf.json".to_owned(), settings.to_string()), ("verify.sh".into(), VERIFY.into())];
    files.extend((0..SHARED_FILES).map(|number| (format!("shared/{number}.txt"), "first\n".to_owned())));
    let team = Team::with(&Vec::from_iter(files.iter().map(|(path, text)| (&path[..], &text[..])))).check_on_server();
    team.origin.sh("git config core.logAllRefUpdates always && git config receive.autoGc false").ok();
    team
}

fn soak(require_task: bool) {
    let (seed, rounds) = (setting("SAF_SOAK_SEED", 1), setting("SAF_SOAK_ROUNDS", 1));
    let team = team(require_task);
    let start = team.origin.head();
    let clones = Vec::from_iter((0..CLONES).map(|number| super::clone(&team, number)));
    let (mut rng, outcomes) = (fastrand::Rng::with_seed(seed), Outcomes::default());
    let mut work = Vec::new();
    for round in 0..rounds as usize {
        let mut agents = Vec::from_iter((0..AGENTS).map(|number| {
            let clone = &clones[rng.usize(..CLONES)];
            SoakAgent::new(round * AGENTS + number, clone, rng.usize(..SHARED_FILES), rng.fork(), &outcomes)
        }));
        // All start before any lands, so that those who share a file are sure to conflict.
        for step in [SoakAgent::start, SoakAgent::work_and_land] {
            std::thread::scope(|threads| agents.iter_mut().for_each(|agent| drop(threads.spawn(move || step(agent)))));
        }
        work.extend(agents.iter().map(SoakAgent::work));
    }
    println!("seed {seed}, {rounds} rounds: {:#?}", outcomes.counts());
    for outcome in ["killed", "LAND_CONFLICT", "VERIFICATION_FAILED"] {
        assert!(outcomes.counts().contains_key(outcome), "seed {seed} had no {outcome}");
    }

    every_tip_was_verified(&team, &start);
    nothing_is_lost(&team.origin, &work);
    for clone in &clones {
        assert_eq!(clone.out("find .git -name '*.lock'"), "");
        assert_eq!(clone.sh("saf board --json").ok().json()["needs_you"], json!([]));
        clone.sh("saf log --verify && git fsck --no-dangling").ok();
    }
    assert_eq!(clones[0].tasks(), Vec::<serde_json::Value>::new());
}

/// The server's reflog has every tip that the protected branch has had.
fn every_tip_was_verified(team: &Team, start: &str) {
    let verified = team.directory("home").read("verified");
    let mut older = start.to_owned();
    for tip in team.origin.out("git log --walk-reflogs --format=%H main").lines().rev() {
        assert!(verified.contains(tip), "{tip} landed unverified");
        team.origin.sh(&format!("git merge-base --is-ancestor {older} {tip}")).ok();
        let rivals = team.origin.out(&format!("git ls-tree --name-only {tip} rivals/"));
        let pairs = BTreeSet::from_iter(rivals.lines().map(|file| file.split('.').next()));
        assert_eq!(pairs.len(), rivals.lines().count(), "two rivals are in {tip}:\n{rivals}");
        older = tip.to_owned();
    }
    assert_eq!(older, team.origin.head());
}

/// `work` has each agent's name, which is its commit's subject and its line, and the file that the line is in.
fn nothing_is_lost(origin: &Worktree, work: &[(String, String)]) {
    let times_in = |text: &str, name: &str| text.lines().filter(|line| *line == name).count();
    let subjects = origin.out("git log --format=%s main");
    for (name, file) in work {
        assert_eq!(times_in(&subjects, name), 1, "the commit of {name}:\n{subjects}");
        assert_eq!(times_in(&origin.out(&format!("git show main:{file}")), name), 1, "the line of {name} in {file}");
    }
    assert_eq!(origin.out("git ls-tree --name-only main rivals/").lines().count(), work.len() / 2);
}

#[test]
fn sixteen_agents_share_files_and_land() {
    soak(false);
}

#[test]
fn sixteen_agents_land_under_require_task() {
    soak(true);
}
