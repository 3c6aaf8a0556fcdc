//! Hooks that are in `.git/hooks` before saf, or come after it.

use pretty_assertions::assert_eq;

use crate::install_kit::plain_clone;
use crate::kit::Team;

#[test]
fn existing_hooks_get_their_arguments_and_input() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    for hook in ["pre-commit", "prepare-commit-msg", "reference-transaction", "pre-push"] {
        ana.script(&format!(".git/hooks/{hook}"), r#"echo "$(basename "$0") $*" >> ~/log; cat >> ~/log"#);
    }
    ana.sh("saf init").ok().says("pre-push hook still runs");

    let log = ana.commit_log();
    let head = ana.head();
    assert!(log.contains("pre-commit \nprepare-commit-msg .git/COMMIT_EDITMSG message\n"), "{log}");
    assert!(log.contains("reference-transaction committed\n") && log.contains(&format!("{head} refs/heads/work")));
    ana.sh("git push -q origin work").passes();
    let log = ana.take_log();
    assert!(log.contains("pre-push origin ") && log.contains(&format!("refs/heads/work {head} refs/heads/work")));
    ana.assert_hooks_active();
}

#[test]
fn existing_hooks_can_refuse() {
    let team = Team::new();
    for hook in ["pre-commit", "prepare-commit-msg", "reference-transaction", "pre-push"] {
        let ana = plain_clone(&team, hook);
        ana.script(&format!(".git/hooks/{hook}"), "echo not today >&2; exit 1");
        ana.sh("saf init").ok();
        ana.edit("notes.txt").sh("! { git commit -qm Notes && git push -q origin work; }").ok().says("not today");
    }
}

#[test]
fn a_hook_finds_its_siblings_and_the_files_above_it() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script(".git/hooks/pre-commit", r#"for part in "$0".d/* "$(dirname "$0")"/../../lint; do "$part"; done"#);
    ana.script("lint", "echo lint >> ~/log");
    ana.script(".git/hooks/pre-commit.d/first", "echo first >> ~/log");
    ana.sh("saf init").ok();
    assert_eq!(ana.commit_log(), "first\nlint");

    ana.script(".git/hooks/pre-commit.d/second", r#""$(dirname "$0")"/../added-later"#);
    ana.script(".git/hooks/added-later", "echo later >> ~/log");
    assert_eq!(ana.commit_log(), "first\nlater\nlint");
}

#[cfg(unix)]
#[test]
fn linked_hooks_keep_their_names() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script("dispatch", r#"basename "$0" >> ~/log"#);
    ana.sh("cd .git/hooks && ln -s ../../dispatch pre-commit").ok();
    ana.sh("cd .git/hooks && ln -s pre-commit prepare-commit-msg && ln -s pre-commit commit-msg").ok();
    let before = ana.listing(".git/hooks*");
    ana.sh("saf init").ok();
    assert_eq!(ana.commit_log(), "pre-commit\nprepare-commit-msg\ncommit-msg");
    ana.sh("saf uninstall").ok();
    assert_eq!(ana.listing(".git/hooks*"), before);
}

#[cfg(unix)]
#[test]
fn hooks_run_only_if_git_would_run_them() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n");
    ana.write(".git/hooks/prepare-commit-msg", "echo no shebang >> ~/log\n");
    ana.sh("chmod +x .git/hooks/prepare-commit-msg && ln -s gone .git/hooks/reference-transaction && saf init").ok();
    assert_eq!(ana.commit_log(), "no shebang");
}

#[test]
fn a_hook_installed_over_saf_loses_nothing() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script(".git/hooks/pre-commit", "echo first >> ~/log");
    ana.sh("saf init").ok();
    ana.script(".git/hooks/pre-commit", "echo second >> ~/log");
    ana.assert_doctor_fixes("pre-commit hook was displaced");
    assert_eq!(ana.commit_log(), "second");

    ana.sh("saf uninstall").ok();
    assert!(ana.read(".git/hooks/pre-commit").contains("second"));
    assert!(ana.read(".git/hooks/pre-commit.replaced-1").contains("first"));
}

#[cfg(unix)]
#[test]
fn a_wrapper_that_calls_the_renamed_hook_does_not_recurse() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.sh("saf init && mv .git/hooks/pre-commit .git/hooks/pre-commit.orig").ok();
    ana.script(
        ".git/hooks/pre-commit",
        "echo wrapper >> ~/log; [ $(wc -l < ~/log) -lt 3 ] && .git/hooks/pre-commit.orig",
    );
    ana.sh("saf init").ok();
    assert_eq!(ana.commit_log(), "wrapper");
}

#[test]
fn a_hook_that_calls_saf_is_left_alone() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script(".git/hooks/pre-commit", "exec saf hook pre-commit");
    ana.script(".git/hooks/pre-push", "# saf hook pre-push");
    ana.sh("saf init").ok();
    assert!(ana.read(".git/hooks/pre-commit").contains("exec saf"));
    ana.assert_hooks_active();
}

#[test]
fn init_can_be_repeated_and_undone() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script(".git/hooks/pre-commit", "echo mine >> ~/log");
    ana.script(".git/hooks/pre-commit.old", "echo older >> ~/log");
    ana.script(".git/hooks/commit-msg", "true");
    let before = ana.listing(".git/hooks*");
    ana.sh("saf init").ok();
    let installed = ana.listing(".git/hooks* .git/config");
    ana.sh("saf init").ok();
    assert_eq!(ana.listing(".git/hooks* .git/config"), installed);
    assert_eq!(ana.commit_log(), "mine");

    ana.sh("saf uninstall && saf uninstall && test ! -e .git/safrs-control-plane/bin").ok();
    assert_eq!(ana.listing(".git/hooks*"), before);
    ana.assert_doctor_fixes("not installed");
}

#[test]
fn uninstall_restores_a_hook_whose_link_was_deleted() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.script(".git/hooks/pre-commit", "echo mine >> ~/log");
    ana.sh("saf init && rm .git/hooks/pre-commit* && saf uninstall").ok();
    assert_eq!(ana.commit_log(), "mine");
}

#[test]
fn a_repository_without_a_hooks_directory_is_left_without_one() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.sh("rm -rf .git/hooks && saf init").ok();
    ana.assert_hooks_active();
    ana.sh("saf uninstall && test ! -e .git/hooks").ok();
}
