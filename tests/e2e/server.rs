//! `pre-receive` enforces the rules when every local hook is off.

use serde_json::json;

use crate::kit::{LEDGER, Run, Team, Worktree, fake_token, serve_git};

const PUSH: &str = "git push -q origin HEAD:refs/heads/work";

fn team() -> (Team, Worktree, String) {
    let team = Team::new().check_on_server();
    let ana = team.member("ana");
    let id = ana.claim("Paging", "--scope src/orders");
    (team, ana, id)
}

fn commit_and_push(worktree: &Worktree, trailer: Option<(&str, u64)>) -> Run {
    let trailer = trailer.map(|(id, token)| format!("-m 'Safrs-Lease: {id}#{token}'")).unwrap_or_default();
    worktree.sh_without_hooks(&format!("git add -Af && git commit -qm Work {trailer} && {PUSH}"))
}

#[test]
fn it_refuses_what_the_hooks_would() {
    let (team, ana, id) = team();
    let again = || ana.sh_without_hooks("git reset -q --hard origin/main").ok().stdout.clone();
    commit_and_push(ana.edit("README.md"), Some((&id, 1))).exits(1).says("OUT_OF_SCOPE");
    again();
    commit_and_push(ana.write("src/orders/key.py", fake_token()), Some((&id, 1)))
        .exits(1)
        .says("SECRET_FOUND")
        .never_says(&fake_token());
    again();
    commit_and_push(ana.edit("src/orders/a.py"), Some(("TASK-20270101-INVENTED", 1))).exits(1).says("LEASE_LOST");
    again();
    let bob = team.member("bob");
    commit_and_push(bob.edit("src/orders/list.py"), None).exits(1).says("SCOPE_HELD");
    bob.sh(&format!("saf task reclaim {id} --force --reason Mine")).ok();
    commit_and_push(ana.edit("src/orders/list.py"), Some((&id, 1))).exits(1).says("LEASE_LOST");
    assert_eq!(team.origin.out("git for-each-ref refs/heads/work"), "");
    ana.sh_without_hooks("git push -q origin HEAD:refs/heads/wip/ana").ok();
}

#[test]
fn a_commit_without_a_trailer_belongs_to_its_committers_lease() {
    let (_team, ana, _) = team();
    commit_and_push(ana.edit("src/orders/list.py").edit("Cargo.lock"), None).ok();
    commit_and_push(ana.edit("src/orders/auth/key.py"), None).exits(1).says("RISK_EXCEEDS_CONTRACT");
}

#[test]
fn a_commit_that_an_unchecked_ref_already_has_is_still_checked() {
    let (team, _ana, _) = team();
    let bob = team.member("bob");
    bob.edit("src/orders/list.py").sh_without_hooks("git commit -qm Stray").ok();
    bob.sh_without_hooks("git push -q origin HEAD:refs/heads/wip/bob HEAD:refs/notes/parked").ok();
    team.origin.sh(&format!("git update-ref refs/pull/1/head {}", bob.head())).ok();
    for target in ["refs/heads/work", "refs/heads/main", "refs/tags/v1", "refs/other/x"] {
        bob.sh_without_hooks(&format!("git push -q origin HEAD:{target}")).exits(1).says("SCOPE_HELD");
    }
    bob.sh_without_hooks("git tag -am Note v2 && git push -q origin v2").exits(1).says("SCOPE_HELD");
}

#[test]
fn risky_work_on_a_branch_does_not_enter_main_by_any_name() {
    let (team, _ana, _) = team();
    let bob = team.member("bob");
    commit_and_push(bob.edit("src/auth/login.py"), None).ok();
    team.origin.sh("git symbolic-ref refs/heads/trunk refs/heads/main").ok();
    for target in ["main", "trunk", "refs/heads/master"] {
        bob.sh_without_hooks(&format!("git push -q origin HEAD:{target}")).exits(1).says("APPROVAL_REQUIRED");
    }
    bob.sh_without_hooks("git push -q origin :main").exits(1);
    bob.sh_without_hooks("git checkout -q --orphan new && git commit -qm New && git push -qf origin HEAD:main")
        .exits(1)
        .says("PROTECTED_REF");
}

#[test]
fn the_ledger_is_not_deleted_or_rewritten() {
    let (team, ana, _) = team();
    ana.sh("saf task renew --ttl 9h").ok();
    for push in [format!("origin :{LEDGER}"), format!("-f origin {LEDGER}~1:{LEDGER}"), "--mirror origin".to_owned()] {
        let mirror = if push.contains("mirror") { team.ci("main") } else { ana.clone() };
        mirror.sh_without_hooks(&format!("git push -q {push}")).exits(1).says("LEDGER_REWRITTEN");
    }
}

#[test]
fn the_server_refuses_ledger_changes_that_saf_would_not_make() {
    let (team, ana, id) = team();
    ana.sh("saf task state EXECUTING && saf budget trip --reason Stop").ok();
    let other = team.member("bob").claim("Docs", "--scope docs");
    let refused = |why: &str, edit: &dyn Fn(&Worktree)| {
        team.forge_ledger(edit)
            .sh(&format!("git push -q origin HEAD:{LEDGER}"))
            .exits(1)
            .says("LEDGER_INVALID")
            .says(why);
    };
    let events = format!("live/{id}/events.jsonl");
    let append = |ledger: &Worktree, fields: serde_json::Value| {
        ledger.out(&format!("last=$(tail -n 1 {events}) && printf '%s\\n' \"$last\" >> {events}"));
        ledger.edit_record(&events, Some("event_digest"), |event| {
            event["sequence"] = json!(3);
            event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        });
    };

    // A claim that is valid in itself, made in a repository with a ledger of its own.
    let apart = team.repository("apart");
    let rival = apart.claim("Rival", "--scope src/");
    refused("overlaps", &|ledger| drop(ledger.out(&format!("git -C ../apart archive {LEDGER} live/{rival} | tar -x"))));
    refused("removed", &|ledger| drop(ledger.out(&format!("rm -r live/{other}"))));
    refused("rewritten", &|ledger| {
        drop(ledger.out(&format!("first=$(head -n 1 {events}) && printf '%s\\n' \"$first\" > {events}")))
    });
    refused("event_digest", &|ledger| ledger.edit_record(&events, None, |event| event["actor"] = json!("eve")));
    refused("is held by", &|ledger| {
        append(ledger, json!({"event_type": "RECLAIM", "fencing_token": 2, "actor": "eve"}))
    });
    refused("is held by", &|ledger| {
        append(ledger, json!({"event_type": "EXPIRE", "next_state": "ABORTED", "occurred_at": "2099-01-01T00:00:00Z"}))
    });
    refused("belongs to", &|ledger| append(ledger, json!({"event_type": "RENEW", "actor": "eve"})));
    refused("max_expiry_hours", &|ledger| {
        append(ledger, json!({"event_type": "RENEW", "expires_at": "2099-01-01T00:00:00Z"}))
    });
    refused("without a new lease", &|ledger| {
        ledger.edit_record(&format!("live/{id}/contract.json"), Some("contract_digest"), |contract| {
            contract["objective"] = json!("Other")
        });
    });
    refused("counters go back", &|ledger| drop(ledger.out(&format!("rm live/{id}/budget.json"))));
    refused("no such file", &|ledger| drop(ledger.out("echo hello > notes.txt")));
}

#[test]
fn the_server_accepts_every_ledger_change_that_saf_makes() {
    let (team, ana, id) = team();
    let bob = team.member("bob");
    ana.sh("saf task amend --scope Cargo.lock --risk R2 && saf task state EXECUTING && saf task renew --ttl 72h").ok();
    bob.claim("Docs", "--scope docs --scope Cargo.lock");
    bob.commit("docs/api.md").passes();
    bob.sh(&format!("{PUSH} && git push -q origin HEAD:main && saf task sweep")).passes().says("CLOSED");
    ana.sh("saf budget consume retries && saf budget reset --reason Again").ok();
    ana.let_lease_expire();
    bob.claim("Orders", "--scope src/orders");
    bob.sh(&format!(
        "saf task close && saf task reclaim {id} && saf task close && saf task close {id} --force --reason Done"
    ))
    .ok();
    bob.sh(&format!("saf task claim --id {id} --title Anew --scope README.md && saf doctor")).ok();
}

#[test]
fn a_local_ledger_and_an_old_history_move_to_a_checked_server() {
    let sandbox = crate::kit::Sandbox::new();
    sandbox.bare("origin.git").sh("saf init --server").ok().says("names no reviewer");
    let ana = sandbox.repository("ana");
    ana.commit("src/auth/old.py").ok();
    ana.sh("saf init && git add .safrs && git commit -qm 'Set up saf'").ok();
    ana.claim("Paging", "--scope src/orders/");
    ana.commit("src/orders/list.py").passes();
    ana.sh("git remote add origin ../origin.git && git push -q origin main").passes();
}

#[test]
fn installing_keeps_the_old_hook_and_can_be_checked_and_undone() {
    let team = Team::reviewed_by(&["rita"], &[]);
    team.origin
        .write("hooks/pre-receive", "#!/bin/sh\n! grep refs/heads/frozen\n")
        .sh("chmod +x hooks/pre-receive")
        .ok();
    team.origin.sh("saf doctor").exits(1).says("saf init --server");
    team.origin.sh("saf init").exits(3).says("saf init --server");
    team.origin.sh("saf init --server && saf init --server && saf doctor").passes();
    let ana = team.member("ana");
    ana.sh("saf init --server").exits(2);
    ana.sh("git push -q origin main:frozen").exits(1);
    ana.sh(PUSH).passes();
    team.origin.sh("git config core.hooksPath /elsewhere && saf init --server").exits(1).says("saf hook pre-receive");
    team.origin.sh("git config --unset core.hooksPath && saf uninstall && grep frozen hooks/pre-receive").ok();
}

#[test]
fn the_server_checks_pushes_over_http() {
    let team = Team::reviewed_by(&["rita"], &[]).check_on_server();
    let url = serve_git(&team.origin);
    let [ana, rita] = ["ana", "rita"].map(|name| team.member(name));
    for member in [&ana, &rita] {
        member.sh(&format!("git remote set-url origin {url}")).ok();
    }
    let id = ana.claim("Login", "--scope src/auth");
    commit_and_push(ana.edit("README.md"), Some((&id, 1))).exits(1).says("OUT_OF_SCOPE");
    ana.sh_without_hooks("git reset -q --hard origin/main").ok();
    commit_and_push(ana.edit("src/auth/login.py"), Some((&id, 1))).ok();
    ana.sh_without_hooks("git push -q origin HEAD:main").exits(1).says("APPROVAL_REQUIRED");
    ana.sh_without_hooks(&format!("git push -q origin :{LEDGER}")).exits(1).says("LEDGER_REWRITTEN");
    rita.sh("saf approve work --key ../rita.key --yes").ok();
    ana.sh_without_hooks("git push -q origin HEAD:main").ok();
}

#[test]
fn a_new_branch_does_not_become_the_one_that_the_policy_is_read_from() {
    let (team, ana, _) = team();
    team.origin.sh("git symbolic-ref HEAD refs/heads/master").ok();
    ana.sh_without_hooks("git push -q origin main:master").exits(1).says("PROTECTED_REF");
    team.origin.sh("git symbolic-ref HEAD refs/heads/main").ok();
    ana.sh("git push -q origin main:master").passes();
}

#[test]
fn a_merge_does_not_undo_work_that_has_landed() {
    let team = Team::new();
    let founder = team.directory("founder");
    let side =
        |name: &str| format!("git switch -qc {name} main && echo {name} > src/auth/login.py && git commit -qam {name}");
    let land = "git switch -q main && git merge -q a && git merge -q --no-edit -s ours b && git push -q origin main";
    founder.sh_without_hooks(&format!("{} && {} && {land}", side("a"), side("b"))).ok();
    let _team = team.check_on_server();
    let undo = "git switch -q a; git merge -q b; git checkout b -- src && git commit -qm Undo && git merge -q --no-edit -s ours main";
    founder.sh_without_hooks(&format!("{undo} && git push -q origin a:main")).exits(1).says("APPROVAL_REQUIRED");
}

#[test]
fn accepted_work_lands_rebased_or_squashed_whoever_holds_its_paths() {
    let (team, ana, _) = team();
    let bob = team.member("bob");
    commit_and_push(bob.edit("docs/api.md"), None).ok();
    ana.sh("saf task amend --scope docs").ok();
    ana.commit("src/orders/list.py").passes();
    ana.commit("src/orders/list.py").passes();
    ana.sh("git push -q origin HEAD:refs/heads/paging").passes();
    let squash = "git merge -q --squash origin/paging && git commit -qm Paging && git push -q origin main";
    team.member("max").sh_without_hooks(squash).ok();
    bob.sh("git pull -q --rebase origin main && git push -q origin main").passes();
}

#[test]
fn nothing_else_gets_into_the_ledgers_history() {
    let (_team, ana, _) = team();
    let smuggle =
        format!("git push -q origin $(git commit-tree {LEDGER}^{{tree}} -p {LEDGER} -p HEAD -m Merge):{LEDGER}");
    ana.sh_without_hooks(&smuggle).exits(1).says("no such file");
}

#[test]
fn unreadable_settings_leave_no_ref_unprotected() {
    let good = r#"{"protected_refs": ["refs/heads/main", "refs/heads/release"]}"#;
    let team = Team::with(&[(".safrs/saf.json", &good.replace('{', r#"{"sollo": true, "#))]);
    let ana = team.member("ana");
    ana.sh_without_hooks("git push -q origin main:release").ok();
    ana.sh("git push origin :release").refused("POLICY_INVALID");
    ana.sh("git tag v1 && git push -q origin v1").passes();
    let _team = team.check_on_server();
    ana.sh_without_hooks("git push origin :release").exits(1).says("POLICY_INVALID");
    ana.write(".safrs/saf.json", good)
        .sh("git commit -qam Repair && git push -q origin HEAD:refs/heads/repair")
        .passes();
}
