//! The real husky, lefthook, prek and pre-commit, installed before and after saf.

use pretty_assertions::assert_eq;

use crate::install_kit::plain_clone;
use crate::kit::{Team, Worktree};

const PRE_COMMIT_CONFIG: &str = "default_install_hook_types: [pre-commit, pre-push]
repos:
- repo: local
  hooks:
  - id: log
    name: log
    language: system
    entry: sh -c 'echo manager >> ~/log'
    always_run: true
    stages: [pre-commit, pre-push]
";

const LEFTHOOK_CONFIG: &str = "pre-commit:
  commands:
    log:
      run: echo manager >> ~/log
";

/// Where Git has configured hooks, prek is one, and so runs before the hook file.
#[track_caller]
fn assert_both_run(clone: &Worktree) {
    let log = clone.commit_log();
    assert!(log == "mine\nmanager" || (log == "manager\nmine" && clone.has_configured_hooks()), "{log}");
}

/// Runs the installs in order, then `saf init` again, over a hook of the user's own.
fn assert_coexists_with(manager: &str) {
    let team = Team::with(&[(".pre-commit-config.yaml", PRE_COMMIT_CONFIG)]);
    let orders = ["M; saf init", "saf init; M", "M; saf init; M", "saf init; M; saf init; M"];
    for (number, order) in orders.into_iter().enumerate() {
        let ana = plain_clone(&team, &format!("ana{number}"));
        ana.script(".git/hooks/pre-commit", "echo mine >> ~/log");
        ana.sh(&format!("set -e; {}", order.replace('M', &format!("{manager} install")))).ok();
        ana.assert_hooks_active();
        assert_both_run(&ana);
        ana.sh(&format!("git push -q origin work:work{number}")).passes();
        assert_eq!(ana.take_log(), "manager", "{order}");

        let (first, second) = if number % 2 == 0 { ("saf", manager) } else { (manager, "saf") };
        ana.sh(&format!("{first} uninstall")).ok();
        if first == "saf" {
            assert_both_run(&ana)
        } else {
            assert_eq!(ana.commit_log(), "mine", "{order}")
        }
        ana.sh(&format!("{second} uninstall")).ok();
        assert!(ana.read(".git/hooks/pre-commit").contains("mine"), "{order}");
    }
}

#[test]
#[ignore = "needs the hook managers that tests/run installs"]
fn pre_commit_and_saf_run_once_in_any_order() {
    assert_coexists_with("pre-commit");
}

#[test]
#[ignore = "needs the hook managers that tests/run installs"]
fn prek_and_saf_run_once_in_any_order() {
    assert_coexists_with("prek");
}

#[test]
#[ignore = "needs the hook managers that tests/run installs"]
fn doctor_finds_that_a_forced_install_deleted_saf() {
    let team = Team::with(&[(".pre-commit-config.yaml", PRE_COMMIT_CONFIG)]);
    let ana = plain_clone(&team, "ana");
    ana.sh("saf init && pre-commit install -f").ok();
    ana.assert_doctor_fixes("does not run saf");
    assert_eq!(ana.commit_log(), "manager");
}

#[test]
#[ignore = "needs the hook managers that tests/run installs"]
fn prek_can_install_into_the_forwarding_directory() {
    let team = Team::with(&[(".pre-commit-config.yaml", PRE_COMMIT_CONFIG)]);
    let ana = plain_clone(&team, "ana");
    ana.script(".githooks/pre-commit", "echo mine >> ~/log");
    ana.sh("git config core.hooksPath .githooks && saf init && prek install && saf init").ok();
    ana.assert_hooks_active();
    assert_both_run(&ana);
    let uninstall = ana.sh("saf uninstall");
    assert!(uninstall.ok().stdout.contains("no longer run") || ana.has_configured_hooks(), "{uninstall}");
}

fn lefthook_clone(team: &Team, installs: &str) -> Worktree {
    let ana = plain_clone(team, "ana");
    ana.write("lefthook.yml", LEFTHOOK_CONFIG).sh(installs).ok();
    ana
}

#[test]
#[ignore = "needs the hook managers that tests/run installs"]
fn lefthook_before_saf_still_runs_and_comes_back() {
    let team = Team::new();
    let ana = lefthook_clone(&team, "lefthook install");
    let before = ana.listing(".git/hooks*");
    ana.sh("saf init").ok();
    ana.assert_hooks_active();
    assert_eq!(ana.commit_log(), "manager");
    ana.sh("lefthook install && saf uninstall").ok();
    assert_eq!(ana.listing(".git/hooks*"), before);
}

#[test]
#[ignore = "needs the hook managers that tests/run installs"]
fn lefthook_after_saf_is_mended_by_init_or_the_next_commit() {
    let team = Team::new();
    let ana = lefthook_clone(&team, "saf init && lefthook install");
    ana.assert_doctor_fixes("displaced");
    assert_eq!(ana.commit_log(), "manager");

    ana.sh("lefthook install").ok();
    assert_eq!(ana.commit_log(), "manager");
    ana.assert_hooks_active();
}

#[test]
#[ignore = "needs the hook managers that tests/run installs"]
fn lefthooks_own_sync_does_not_displace_saf() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script(".git/hooks/pre-commit", "echo mine >> ~/log");
    ana.write("lefthook.yml", LEFTHOOK_CONFIG).sh("lefthook install && saf init").ok();

    let more = "pre-push:\n  commands:\n    pass:\n      run: 'true'\n";
    ana.write("lefthook.yml", format!("{LEFTHOOK_CONFIG}{more}")).sh("touch -t 203701010000 lefthook.yml").ok();
    assert_eq!(ana.commit_log(), "manager");
    assert!(ana.read(".git/hooks.before-saf/pre-push").contains("lefthook"));
    ana.assert_hooks_active();
    ana.sh("saf uninstall && lefthook uninstall").ok();
    assert_eq!(ana.commit_log(), "mine");
}

#[test]
#[ignore = "needs the hook managers that tests/run installs"]
fn lefthook_may_call_saf_itself() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.write("lefthook.yml", "pre-commit:\n  commands:\n    saf:\n      run: saf hook pre-commit\n");
    ana.sh("saf init && lefthook install").ok();
    ana.assert_doctor_sees_the_hooks();
    ana.write("leak.txt", crate::kit::fake_token()).sh("saf init && git add leak.txt").ok();
    ana.sh("git commit -m Leak").exits(1).says("SECRET_FOUND");
    assert!(ana.read(".git/hooks/pre-commit").contains("lefthook"));
}

#[test]
#[ignore = "needs the hook managers that tests/run installs"]
fn husky_and_saf_run_in_any_order() {
    let team =
        Team::with(&[(".husky/pre-commit", "echo manager >> ~/log\n"), (".husky/commit-msg", "! grep WIP $1\n")]);
    for (number, order) in ["husky && saf init", "saf init && husky", "husky && saf init && husky"].iter().enumerate() {
        let ana = plain_clone(&team, &format!("ana{number}"));
        ana.sh(order).ok();
        assert_eq!(ana.commit_log(), "manager", "{order}");
        ana.sh("git commit --allow-empty -m WIP").exits(1);
        ana.assert_hooks_active();
        assert_eq!(ana.out("git status --porcelain"), "");

        ana.sh(&format!("git worktree add -q -b linked ../linked{number}")).ok();
        ana.cd(&format!("../linked{number}")).assert_hooks_active();
        assert_eq!(ana.out("saf uninstall > /dev/null && git config --get-all core.hooksPath"), ".husky/_");
        assert_eq!(ana.commit_log(), "manager", "{order}");
    }
}

#[test]
#[ignore = "needs the hook managers that tests/run installs"]
fn doctor_finds_that_a_project_has_adopted_husky() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.sh("saf init && husky").ok();
    ana.write(".husky/pre-commit", "echo manager >> ~/log\n");
    ana.assert_doctor_fixes(".husky/_");
    assert_eq!(ana.commit_log(), "manager");
}
