//! What a push may delete, and what it tells the ledger.

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::kit::{LEDGER, Team, fake_token};

fn ledger_text(team: &Team) -> String {
    team.origin.out(&format!("git log -p {LEDGER}"))
}

#[test]
fn a_mirroring_push_deletes_no_protected_ref() {
    let settings = r#"{"protected_refs": ["refs/heads/main", "refs/heads/release/*", "refs/tags/v*"]}"#;
    let team = Team::with(&[(".safrs/saf.json", settings)]);
    let ana = team.member("ana");
    ana.sh("git config alias.all 'push --mirror' && git push -q --mirror").passes();
    for name in ["refs/heads/release/1", "refs/tags/v1"] {
        team.origin.sh(&format!("git update-ref {name} main")).ok();
        for push in ["push --mirror", "push --mir ../origin.git", "all", "-c remote.origin.mirror=true push"] {
            ana.sh(&format!("git {push}")).refused("PROTECTED_REF").says(name);
        }
        ana.sh("git config remote.origin.mirror yes && git push").refused("PROTECTED_REF");
        ana.sh("git config --unset remote.origin.mirror").ok();
        team.origin.sh(&format!("git update-ref -d {name} main")).ok();
    }
    team.origin.sh("git branch old main").ok();
    ana.sh("git push -q --mirror").passes();

    team.member("bob").claim("Paging", "--scope src/orders");
    ana.sh("git push --mirror").refused("LEDGER_REWRITTEN");
    // saf looks for `--mirror` in Git's command line, which it cannot find if Git runs under another name.
    ana.sh("git fetch -q && ln -s \"$(command -v git)\" ../vcs && git -C ../origin.git tag v2 main").ok();
    ana.sh("git update-ref refs/remotes/origin/new HEAD && ../vcs push --mirror").refused("PROTECTED_REF");
    assert_eq!(ana.tasks().len(), 1);
}

#[test]
fn only_a_real_push_to_the_ledgers_remote_names_the_branch() {
    let team = Team::new();
    let ana = team.member("ana");
    team.bare("private.git");
    ana.claim("Paging", "--scope src/orders");
    ana.sh("git switch -qc takeover-plans && git remote add private ../private.git").ok();
    ana.commit("src/orders/list.py").passes();
    let before = ledger_text(&team);
    for push in ["--dry-run origin", "-nq origin", "private", "../private.git"] {
        ana.sh(&format!("git push {push} HEAD")).passes();
        assert_eq!(ledger_text(&team), before, "{push}");
    }
    ana.script(".git/hooks.before-saf/pre-push", "exit 1");
    ana.sh("git push -q origin HEAD || rm .git/hooks.before-saf/pre-push").ok();
    assert_eq!(ledger_text(&team), before);
    ana.sh("git push -q origin HEAD").passes();
    assert!(ledger_text(&team).contains("takeover-plans"));
}

#[test]
fn a_forks_branch_is_swept_without_being_named() {
    let team = Team::new();
    let (ana, fork) = (team.member("ana"), team.bare("fork.git"));
    ana.sh("git remote set-url --push origin ../fork.git").ok();
    let id = ana.claim("Paging", "--scope src/orders");
    ana.sh("git switch -qc takeover-plans").ok();
    ana.commit("src/orders/list.py").passes();
    ana.sh("git push -q origin HEAD").passes();
    assert!(!ledger_text(&team).contains("takeover-plans"));
    fork.sh("git push -q ../origin.git takeover-plans:main").ok();
    team.member("bob").sh("saf task sweep").ok().says(&id);
}

#[test]
fn only_a_tasks_own_branch_ends_it() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    ana.sh("git push -q origin main main:backup && git push -q origin HEAD:refs/heads/copy").passes();

    let bob = team.member("bob");
    bob.sh("git push -q origin HEAD:refs/heads/fresh").passes();
    bob.sh("saf task claim --title Mine --scope src/orders").refused("SCOPE_HELD").never_says("sweep");
    assert_eq!(bob.sh("saf task sweep --json").ok().json()["tasks"], json!([]));
    ana.commit("src/orders/list.py").passes();
    ana.sh("git push -q").passes();
}

#[test]
fn a_backup_is_judged_by_the_cached_ledger_while_origin_is_down() {
    let team = Team::new();
    team.member("bob").claim("Invoices", "--scope src/billing");
    let ana = team.member("ana");
    team.bare("backup.git");
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    ana.sh("git remote add backup ../backup.git && mv ../origin.git ../down.git && git push -q backup main").passes();
    ana.sh("for url in backup origin; do git remote set-url --add --push origin ../$url.git; done").ok();
    ana.sh("git push origin main:second; git -C ../backup.git rev-parse second").ok();

    ana.edit("src/billing/invoice.py").write("leak.txt", fake_token());
    ana.sh_without_hooks("git add . && git commit -qm Stray").ok();
    ana.sh("git push backup main").refused("SCOPE_HELD").refused("SECRET_FOUND");
}
