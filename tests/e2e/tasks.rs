//! The task commands, `status`, `log` and `override`.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::kit::{LEDGER, Sandbox, Team, Worktree};

fn events(worktree: &Worktree, id: &str) -> Vec<Value> {
    let shown = worktree.sh(&format!("saf task show {id} --json")).ok().json();
    shown["events"].as_array().unwrap().iter().map(|event| event["event_type"].clone()).collect()
}

#[test]
fn a_claim_takes_its_defaults_from_where_it_is_made() {
    let ana = Team::new().member("ana");
    let line =
        "SAF_ACTOR=agent:one saf task claim --title 'Tidy up!' --scope . --scope ../AUTH --scope ../../new.md --json";
    let task = ana.cd("src/orders").sh(line).ok().json();
    let id = task["task_id"].as_str().unwrap();
    assert!(id.starts_with("TASK-2") && id.ends_with("-TIDY-UP"), "{id}");
    let scopes = ["src/orders/", "src/AUTH/", "new.md"];
    let expected = json!({"ok": true, "task_id": id, "actor": "agent:one", "state": "CLAIMED", "scopes": scopes, "risk": "R2", "fencing_token": 1, "expires_at": task["expires_at"]});
    assert_eq!((&task, &ana.tasks()[0]), (&expected, &expected));
    let budgets = &ana.sh("saf task show --json").ok().json()["contract"]["budgets"];
    assert_eq!((&budgets["diff_lines"], &budgets["spend"]), (&json!(20000), &json!("unmetered")));

    ana.sh(&ana.sh("saf task claim --title Second --scope docs").fix("WORKTREE_BOUND")).ok();
    assert_eq!(ana.claim("Tidy up", "--scope docs"), format!("{id}-2"));
    assert_eq!(ana.sh("saf task list --all --json").ok().json()["tasks"].as_array().unwrap().len(), 2);
}

#[test]
fn a_claim_from_a_contract_file() {
    let ana = Team::new().member("ana");
    ana.claim("First", "--scope docs");
    let mut contract = ana.sh("saf task show --json").ok().json()["contract"].take();
    ana.sh("saf task close").ok();
    contract["task_id"] = json!("TASK-20270104-FILE");
    contract["budgets"]["changed_files"] = json!(1);
    ana.write("../edited.json", contract.to_string())
        .sh("saf task claim --contract ../edited.json")
        .exits(1)
        .says("contract_digest");

    contract.as_object_mut().unwrap().remove("contract_digest");
    ana.write("../input.json", contract.to_string());
    ana.sh("saf contract compile ../input.json --write ../file.json && saf task claim --contract ../file.json").ok();
    ana.edit("docs/a").commit("docs/b").refused("BUDGET_EXCEEDED");
}

#[test]
fn amend_is_one_ledger_commit_and_keeps_the_state() {
    let team = Team::new();
    let ana = team.member("ana");
    team.member("bob").claim("Invoices", "--scope src/billing");
    let id = ana.claim("Paging", "--scope src/orders --scope README.md");
    ana.sh(&ana.sh("saf task state REVIEW").fix("LEASE_DENIED")).ok();
    let before = team.origin.out(&format!("git rev-parse {LEDGER}"));
    ana.sh("saf task amend --scope src").refused("SCOPE_HELD");

    let task = ana.sh("saf task amend --scope src/auth --drop-scope README.md --json").ok().json();
    assert_eq!(
        [&task["scopes"], &task["risk"], &task["state"]],
        [&json!(["src/orders/", "src/auth/"]), &json!("R2"), &json!("REVIEW")]
    );
    assert_eq!(team.origin.out(&format!("git rev-parse {LEDGER}~")), before);
    team.origin.sh(&format!("git show {LEDGER}:live/{id}/events.jsonl | saf lease verify -")).ok();

    assert_eq!(ana.sh("saf task amend --drop-scope src/auth --json").ok().json()["risk"], "R2");
    ana.sh("saf task amend --risk R1").exits(1).says("cannot be lowered");
    ana.sh("saf task state merged && saf task state CLOSED").ok();
    assert_eq!(team.origin.out(&format!("git ls-tree --name-only {LEDGER}:live")).lines().count(), 1);
}

#[test]
fn a_push_renews_a_lease_that_is_past_half_its_life() {
    // The lease has 8 hours left, so it is past half its life if it began more than 8 hours ago.
    for (hours_ago, expected) in [(7, &["CLAIM"][..]), (9, &["CLAIM", "RENEW"])] {
        let team = Team::new();
        let ana = team.member("ana");
        let id = ana.claim("Paging", "--scope src/orders");
        let began = json!(saf_store::now().plus(-hours_ago * 3600));
        team.plant_in_ledger(|ledger| {
            ledger.edit_record("live/*/events.jsonl", Some("event_digest"), |claim| claim["occurred_at"] = began);
        });
        // The clone must forget the real claim to accept the backdated one.
        ana.sh(&format!("git update-ref -d {LEDGER} && git update-ref -d refs/safrs/fetched && git fetch -q")).ok();
        ana.commit("src/orders/list.py").passes();
        ana.sh("git push -q").passes();
        assert_eq!(events(&ana, &id), expected);
    }
}

#[test]
fn join_and_leave() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    let id = ana.claim("Paging", "--scope src/orders");
    bob.sh(&format!("saf task join {id}")).ok();
    ana.sh("saf task amend --scope docs").ok();
    bob.sh("git fetch -q").passes();
    bob.edit("docs/api.md").commit("src/orders/list.py").passes();
    bob.sh("saf task renew").refused("TASK_HELD");
    bob.sh(&bob.sh("saf task close").fix("TASK_HELD")).ok();
    bob.sh("git push -q && saf log").passes().says("join").says("leave");
    bob.commit("src/orders/list.py").refused("SCOPE_HELD");
    assert_eq!(events(&ana, &id), ["CLAIM", "RELEASE", "RECLAIM"]);
}

#[test]
fn the_task_of_a_worktree_that_is_gone_needs_no_force() {
    for removal in ["git worktree remove ../agent", "rm -rf ../agent"] {
        let ana = Team::new().member("ana");
        ana.sh("git worktree add -q ../agent").ok();
        let id = ana.cd("../agent").claim("Paging", "--scope src/orders");
        ana.sh(&format!("saf task close {id}")).refused("TASK_HELD");
        ana.sh(removal).ok();
        ana.sh(&ana.sh("saf task claim --title Mine --scope src/orders").fix("SCOPE_HELD")).ok().says("CLOSED");
    }
}

#[test]
fn sweep_or_a_claim_closes_what_was_merged_in_any_way() {
    let squash = "git merge -q --squash origin/work && git commit -qm Squashed";
    let changed_since = format!("{squash} && echo x > src/orders/a && git commit -qam Later");
    for merge in ["git merge -q --no-ff --no-edit origin/work", "git cherry-pick ..origin/work", squash, &changed_since]
    {
        for deletion in ["", ":work"] {
            let team = Team::new();
            let ana = team.member("ana");
            let id = ana.claim("Paging", "--scope src/orders");
            ana.commit("src/orders/a").passes();
            ana.sh("git push -q").passes();
            ana.commit("src/orders/a").passes();
            ana.sh("git push -q --dry-run origin HEAD:refs/heads/typo").passes();
            ana.commit("src/orders/b").passes();
            ana.sh("git push -q origin HEAD:refs/heads/work").passes();
            assert_eq!(ana.sh("saf task sweep --json").ok().json()["tasks"], json!([]));

            let host = team.directory("founder");
            host.sh_without_hooks("git fetch -q && git merge -q origin/main").ok();
            host.edit("README.md")
                .sh_without_hooks(&format!("git commit -qm Other && {merge} && git push -q origin main {deletion}"))
                .ok();
            let bob = team.member("bob");
            let end = if deletion.is_empty() {
                "saf task sweep"
            } else {
                "saf task claim --title Next --scope src/orders && saf task close"
            };
            bob.sh(&format!("{end} && saf task show {id}")).ok().says("CLOSED");
            assert_eq!(bob.tasks(), Vec::<Value>::new(), "{merge} {deletion}");
            ana.sh("git fetch -q").passes();
            ana.commit("src/orders/c").refused("LEASE_EXPIRED");
        }
    }
}

#[test]
fn status_and_check_change_nothing() {
    let team = Team::new();
    let ana = team.member("ana");
    team.member("bob").claim("Invoices", "--scope src/billing");
    let id = ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    ana.edit("src/auth/login.py").write("Cargo.lock", "x").write("notes.txt", "x");
    let log = ana.out("saf log");

    let status = ana.sh("saf status --json").ok().json();
    assert_eq!(
        [&status["task"]["task_id"], &status["other_tasks"][0]["actor"]],
        [&json!(id), &json!("bob@example.com")]
    );
    assert_eq!(status["outside_scope"], json!(["src/auth/login.py", "notes.txt"]));
    assert_eq!(status["budgets"]["diff_lines"], json!({"used": 1, "limit": 20000}));
    ana.sh("saf status").ok().says("8 h left").says("notes.txt").says(" ago");

    let check = ana.sh("saf check --json").exits(1).json();
    assert_eq!([&check["risk"], &check["problems"][1]["code"]], ["R2", "RISK_EXCEEDS_CONTRACT"]);
    assert_eq!(check["risk_reasons"], json!(["actual_diff: src/auth/login.py is a sensitive path (R2)"]));
    assert_eq!(ana.sh("saf check --head HEAD --json").ok().json()["paths"], json!(["src/orders/list.py"]));
    assert_eq!(ana.out("saf log"), log);
}

#[test]
fn the_audit_log_shows_an_edit_a_gap_and_a_cut() {
    let ana = Team::new().member("ana");
    ana.claim("Paging", "--scope src/orders");
    ana.commit("docs/api.md").refused("OUT_OF_SCOPE");
    ana.sh("saf task close").ok();
    ana.sh("saf log").ok().says("claim").says("OUT_OF_SCOPE  docs/api.md");
    ana.sh("saf log --verify").ok();

    let path = ".git/safrs-control-plane/audit.jsonl";
    let log = ana.read(path);
    let lines: Vec<_> = log.split_inclusive('\n').collect();
    for damaged in [log.replace("docs/api.md", "x"), [lines[0], lines[2]].concat(), lines[..2].concat(), String::new()]
    {
        ana.write(path, damaged).sh("saf log --verify").exits(1).refused("AUDIT_BROKEN");
    }
}

#[cfg(unix)]
fn at_a_terminal(worktree: &Worktree, typed: &str, args: &str) -> crate::kit::Run {
    let spawn = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    worktree.sh(&format!("echo {typed} | python3 -c '{spawn}' saf {args}"))
}

#[cfg(unix)]
#[test]
fn an_override_needs_a_person_and_works_once() {
    let ana = Team::new().member("ana");
    ana.claim("Paging", "--scope src/orders");
    ana.sh("echo yes | saf override --reason Hotfix").exits(1).refused("HUMAN_ONLY");
    at_a_terminal(&ana, "no", "override --reason Hotfix").exits(1);
    ana.commit("docs/api.md").refused("OUT_OF_SCOPE");

    at_a_terminal(&ana, "yes", "override --reason Hotfix").ok();
    ana.sh("git commit -qm Hotfix").passes();
    ana.sh("git push").refused("OUT_OF_SCOPE");
    at_a_terminal(&ana, "yes", "override --reason Hotfix").ok();
    ana.commit("src/orders/list.py").passes();
    ana.sh("git push -q --dry-run && git push -q").passes();
    ana.commit("docs/api.md").refused("OUT_OF_SCOPE");
    assert_eq!(ana.out("saf log").matches("override_used").count(), 2);
}

#[cfg(unix)]
#[test]
fn init_asks_a_single_author_about_solo() {
    let ana = Sandbox::new().repository("ana");
    ana.commit("README.md").ok();
    at_a_terminal(&ana, "y", "init").ok().says("alone");
    assert!(ana.read(".safrs/saf.json").contains("\"solo\": true"));
}

#[test]
fn the_demo_runs_under_any_configuration() {
    let here = Sandbox::new().directory("here");
    here.sh("git config --global commit.gpgSign true && git config --global core.hooksPath /dev/null").ok();
    let demo = here.sh("GIT_DIR=/nowhere saf demo --keep kept");
    demo.ok().says("WILL_CONFLICT").says("Conflicts (1)").says("Undid").says("SECRET_FOUND").never_says("\u{1b}");
    demo.says("SCOPE_HELD")
        .says("OUT_OF_SCOPE")
        .says("APPROVAL_REQUIRED")
        .says("accepted")
        .never_says(&crate::kit::fake_token());
    assert_eq!(
        here.cd("kept/origin.git").out("git log --no-merges --topo-order --format=%s main"),
        "Add tax\nAdd paging\nStart"
    );
    here.sh("saf demo --keep kept").exits(2).says("not empty");
}

#[test]
fn init_prints_the_command_that_commits_all_it_wrote() {
    let ana = Sandbox::new().repository("ana");
    for agents in ["claude codex", "cursor"] {
        let said = ana.out(&format!("saf init --agent {agents}"));
        ana.sh(said.lines().find_map(|line| line.strip_prefix("Commit and push the policy:")).unwrap()).passes();
        assert_eq!(ana.out("git status --porcelain"), "");
    }
}

#[test]
fn a_shallow_clone_sweeps_no_unmerged_task() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/a").passes();
    ana.sh("git push -q origin HEAD:refs/heads/work").passes();
    let bob = team.member_with("bob", "--depth 1 --no-single-branch");
    assert_eq!(bob.sh("saf task sweep --json").ok().json()["tasks"], json!([]));
    bob.sh("saf task claim --title Next --scope src/orders").refused("SCOPE_HELD").never_says("merged");
}

#[test]
fn a_second_claim_of_a_task_does_not_lower_its_risk() {
    let ana = Team::new().check_on_server().member("ana");
    let id = ana.claim("Paging", "--scope src/orders --risk R3");
    let again = format!("saf task claim --json --title Again --scope src/orders --id {id}");
    ana.sh(&format!("saf task close && {again} --risk R1")).exits(1).says("cannot be lowered");
    assert_eq!(ana.sh(&again).ok().json()["risk"], "R3");
}

#[test]
fn an_aborted_task_is_not_said_to_have_expired() {
    let team = Team::new();
    let (id, bob) = (team.member("ana").claim("Paging", "--scope src/orders"), team.member("bob"));
    bob.sh(&format!("saf task close {id} --force --reason Stop && saf task join {id}"))
        .exits(1)
        .says("in state ABORTED");
}

#[test]
fn a_password_in_the_ledgers_address_is_not_printed() {
    let ana = Team::new().member("ana");
    let address = "https://ana:swordfish@example.invalid/";
    ana.sh(&format!("git config url.../.insteadOf {address} && git config saf.remote {address}origin.git")).ok();
    ana.sh("saf status && saf status --json && saf init --json; saf init")
        .says("example.invalid")
        .never_says("swordfish");
}
