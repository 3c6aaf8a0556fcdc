//! `core.hooksPath`, worktrees, submodules and moved repositories.

use pretty_assertions::assert_eq;

use crate::install_kit::plain_clone;
use crate::kit::{Team, Worktree};

fn add_worktree(clone: &Worktree) -> Worktree {
    clone.sh("git worktree add -q -b linked ../linked").ok();
    clone.cd("../linked")
}

#[test]
fn init_in_one_worktree_serves_all() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script(".git/hooks/pre-commit", "echo mine >> ~/log");
    let linked = add_worktree(&ana);
    linked.cd("src").sh("saf init").ok();
    for worktree in [&ana, &linked] {
        worktree.assert_hooks_active();
        assert_eq!(worktree.commit_log(), "mine");
    }
}

#[test]
fn a_submodule_has_hooks_of_its_own() {
    let team = Team::new();
    let outer = team.repository("outer");
    outer.sh("git submodule add -q \"$(cd ../origin.git && pwd)\" inner").ok();
    let before = outer.listing(".git/hooks* .git/config");
    let inner = outer.cd("inner");
    inner.identify("ana");
    inner.sh("git switch -qc work && saf init").ok();
    inner.assert_hooks_active();

    inner.script(".githooks/pre-commit", "echo inner >> ~/log");
    inner.sh("git config core.hooksPath .githooks").ok();
    inner.assert_doctor_fixes("core.hooksPath");
    assert_eq!(inner.commit_log(), "inner");
    assert_eq!(outer.listing(".git/hooks* .git/config"), before);
}

#[test]
fn a_shared_directory_runs_and_is_not_changed() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script("../home/hooks/pre-commit", "echo shared >> ~/log; .git/hooks/pre-commit");
    ana.script("../home/hooks/commit-msg", r#"cat "$1" >> ~/log; ! grep -q WIP "$1""#);
    ana.script(".git/hooks/pre-commit", "echo own >> ~/log");
    ana.sh("saf init && git config --global core.hooksPath '~/hooks'").ok();
    let shared = ana.listing("~/hooks ~/.gitconfig");

    ana.assert_doctor_fixes("core.hooksPath");
    assert_eq!(ana.commit_log(), "shared\nown\nChange notes.txt");
    ana.sh("git commit --allow-empty -m WIP").exits(1);
    assert_eq!(ana.listing("~/hooks ~/.gitconfig"), shared);

    ana.script("../home/other/pre-commit", "echo other >> ~/log");
    ana.sh("git config --global core.hooksPath '~/other'").ok();
    assert_eq!(ana.commit_log(), "other");
}

#[cfg(unix)]
#[test]
fn a_hooks_directory_that_is_a_link_is_not_changed() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script("tools/hooks/pre-commit", "echo linked >> ~/log");
    let before = ana.listing("tools");
    ana.sh("rm -r .git/hooks && ln -s ../tools/hooks .git/hooks && saf init").ok();
    ana.assert_hooks_active();
    assert_eq!(ana.commit_log(), "linked");
    assert_eq!(ana.listing("tools"), before);
}

#[test]
fn a_tracked_directory_is_taken_from_the_current_worktree() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.sh("git config core.hooksPath .githooks && saf init").ok();
    let linked = add_worktree(&ana);
    ana.script(".githooks/pre-commit", r#"echo "main $0" >> ~/log"#);
    linked.script(".githooks/post-commit", r#"echo "linked $0" >> ~/log"#);
    assert_eq!(ana.commit_log(), "main .githooks/pre-commit");
    assert_eq!(linked.commit_log(), "linked .githooks/post-commit");
    linked.assert_hooks_active();
}

#[test]
fn the_users_own_setting_can_change_and_comes_back() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script(".git/hooks/pre-commit", "echo standard >> ~/log");
    ana.script("second/pre-commit", "echo second >> ~/log");
    // A first init and uninstall leave the ledger's refspec, so that the comparison covers only the hooks.
    ana.sh("saf init && saf uninstall && git config core.hooksPath first").ok();
    let before = ana.listing(".git/hooks* .git/config");
    ana.sh("saf init && saf init && saf uninstall").ok();
    assert_eq!(ana.listing(".git/hooks* .git/config"), before);

    ana.sh("saf init && git config core.hooksPath second").ok();
    ana.assert_hooks_active();
    assert_eq!(ana.commit_log(), "second");
    ana.sh("git config --unset core.hooksPath").ok();
    assert_eq!(ana.commit_log(), "standard");
    ana.sh("saf init && ! git config core.hooksPath").ok();
    ana.assert_hooks_active();
    assert_eq!(ana.commit_log(), "standard");
}

#[test]
fn a_setting_below_the_include_is_found() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script("late/pre-commit", "echo late >> ~/log");
    ana.sh(r"git config core.hooksPath early && saf init && printf '[core]\nhooksPath = late' >> .git/config").ok();
    ana.assert_doctor_fixes("`late`");
    assert_eq!(ana.commit_log(), "late");
}

#[test]
fn one_worktree_can_have_a_directory_of_its_own() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script(".git/hooks/pre-commit", "echo standard >> ~/log");
    let linked = add_worktree(&ana);
    linked.script("own/pre-commit", "echo own >> ~/log");
    linked.sh("saf init && git config extensions.worktreeConfig true && git config --worktree core.hooksPath own").ok();
    let before = ana.read(".git/worktrees/linked/config.worktree");

    linked.assert_doctor_fixes("config.worktree");
    ana.sh("saf init").ok();
    linked.assert_hooks_active();
    ana.assert_hooks_active();
    assert_eq!([ana.commit_log(), linked.commit_log()], ["standard", "own"]);
    ana.sh("saf uninstall").ok();
    assert_eq!(ana.read(".git/worktrees/linked/config.worktree"), before);
}

#[test]
fn a_hook_that_replaces_gits_work_is_forwarded_only_if_it_exists() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    let link = ".git/safrs-control-plane/hooks/push-to-checkout";
    ana.sh(&format!("git config core.hooksPath '~/hooks' && saf init && test ! -e {link}")).ok();
    ana.script("../home/hooks/push-to-checkout", "true");
    ana.assert_doctor_fixes("push-to-checkout");
    ana.sh(&format!("test -e {link}")).ok();
}

#[test]
fn hooks_move_with_the_repository() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script(".git/hooks/pre-commit", "echo mine >> ~/log");
    ana.sh("saf init").ok();
    std::fs::rename(&ana.dir, team.path("moved")).unwrap();
    let moved = team.directory("moved");
    moved.assert_hooks_active();
    assert_eq!(moved.commit_log(), "mine");
}

#[test]
fn forwarded_hooks_survive_a_move() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script("../home/hooks/pre-commit", "echo shared >> ~/log");
    ana.sh("git config core.hooksPath '~/hooks' && saf init").ok();
    let name = if cfg!(windows) { "mové [1] #;" } else { r#"mové [1] #;*"\"# };
    std::fs::rename(&ana.dir, team.path(name)).unwrap();
    let moved = team.directory(name);
    assert_eq!(moved.commit_log(), "shared");
    add_worktree(&moved).assert_hooks_active();
    assert!(!moved.out("git config --list").to_lowercase().contains("includeif"));
}

#[test]
fn a_clone_with_a_hooks_path_does_not_check_pushes_into_it() {
    let team = Team::new();
    let (ana, bob) = (plain_clone(&team, "ana"), team.member("bob"));
    ana.write(".hooks/pre-receive", "#!/bin/sh\necho theirs\n");
    ana.sh("chmod +x .hooks/* && git config core.hooksPath $PWD/.hooks && saf init").ok();
    bob.claim("Paging", "--scope src/orders");
    bob.commit("src/orders/list.py").passes();
    bob.sh("git push --no-verify ../ana HEAD:refs/heads/bobs").passes().says("theirs");
}
