//! Other tools displace the hook files, and saf puts them back.

use pretty_assertions::assert_eq;

use crate::install_kit::plain_clone;
use crate::kit::{Team, Worktree};

pub const DISPLACEMENTS: [&str; 5] = [
    "git config core.hooksPath theirs",
    "git config --global core.hooksPath theirs",
    "git config extensions.worktreeConfig true && git config --worktree core.hooksPath theirs",
    "rm .git/hooks/* && cp theirs/pre-commit .git/hooks/",
    "rm -r .git/hooks && ln -s ../theirs .git/hooks",
];

/// A clone with saf, after `displacement` has put `theirs/pre-commit` in its place.
pub fn displaced(team: &Team, name: &str, displacement: &str) -> Worktree {
    let clone = plain_clone(team, name);
    clone.script("theirs/pre-commit", "echo theirs >> ~/log");
    clone.sh(&format!("git config --global --unset core.hooksPath; saf init && {displacement}")).ok();
    clone
}

#[test]
fn the_guard_and_commands_that_write_put_the_hooks_back() {
    let team = Team::new();
    let commands =
        ["saf task claim --title Notes --scope notes.txt && saf task close", "saf doctor --repair", "saf resume"];
    for (number, displacement) in DISPLACEMENTS.into_iter().enumerate() {
        let ana = displaced(&team, &format!("ana{number}"), displacement);
        let before = ana.listing(".git/hooks* .git/config*");
        ana.sh("saf doctor; saf status; saf task list; saf mode; saf guard --command 'git push'")
            .says("HOOKS_INACTIVE");
        assert_eq!(ana.listing(".git/hooks* .git/config*"), before, "{displacement}");
        assert_eq!(ana.claude_runs("git commit -m Work"), "-");
        ana.assert_hooks_active();
        assert_eq!(ana.commit_log(), "theirs", "{displacement}");

        let bob = displaced(&team, &format!("bob{number}"), displacement);
        bob.sh(commands[number % commands.len()]).ok();
        bob.assert_hooks_active();
    }
}

#[test]
fn the_guard_covers_another_worktree_that_a_command_may_enter() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.sh("git worktree add -q -b linked ../linked && git config extensions.worktreeConfig true").ok();
    ana.sh("git -C ../linked config --worktree core.hooksPath theirs && saf doctor").says("config.worktree");
    ana.claude_runs("make");
    ana.cd("../linked").assert_hooks_active();
}

#[test]
fn the_guard_covers_another_clone_that_a_command_commits_in() {
    let team = Team::new();
    let bob = displaced(&team, "bob", DISPLACEMENTS[0]);
    team.member("ana").claude_runs("git -C ../bob commit -m Work");
    bob.assert_hooks_active();
}

#[test]
fn one_command_line_may_not_displace_the_hooks_and_then_commit() {
    let ana = Team::new().member("ana");
    let refused = if ana.has_configured_hooks() { "-" } else { "deny" };
    assert_eq!(ana.claude_runs("npm install && git commit -m 'Add husky'"), "-");
    ana.write("web/package.json", r#"{"scripts": {"prepare": "cd .. && husky web/.husky"}}"#);
    for (command, expected) in [
        ("npx husky init && git commit -am Work", refused),
        ("npx simple-git-hooks; git push", refused),
        ("cd web && npm install && git commit -m Work", refused),
        ("git lfs update --force && git push", refused),
        ("lefthook install && git commit -m Work", "-"),
        ("git commit -m Work && npx husky init", "-"),
        ("npm ci --ignore-scripts && git commit -m Work", "-"),
        ("git add -f update && git push", "-"),
        ("npm test && git commit -m Work", "-"),
    ] {
        assert_eq!(ana.claude_runs(command), expected, "{command}");
    }
    ana.write("web/package.json", r#"{"description": "A husky", "devDependencies": {"lefthook": "2"}}"#);
    assert_eq!(["commit -m Work", "push"].map(|git| ana.claude_runs(&format!("npm i && git {git}"))), ["-", refused]);
}

#[cfg(unix)]
#[test]
fn lines_that_are_added_to_a_hook_get_its_input() {
    let ana = Team::new().member("ana");
    ana.sh("echo 'cut -d\" \" -f3 > ~/pushed' >> .git/hooks/pre-push").ok();
    for refs in ["a", "b c d", "e f g h i"] {
        let names = Vec::from_iter(refs.split(' ').map(|name| format!("refs/heads/{name}")));
        ana.sh(&format!("git push -q origin HEAD:{}", names.join(" HEAD:"))).passes();
        assert_eq!(ana.out("cat ~/pushed"), names.join("\n"));
    }
}

#[test]
fn nothing_is_put_back_after_an_uninstall_or_without_an_install() {
    let team = Team::new();
    for (name, setup) in [("ana", "true"), ("bob", "saf init && saf uninstall")] {
        let clone = plain_clone(&team, name);
        clone.sh(setup).ok();
        clone.claude_runs("git commit -m Work");
        clone.sh("saf resume && test ! -e .git/hooks/pre-commit && ! grep hook .git/config").ok();
    }
}

#[test]
fn git_is_denied_to_an_agent_while_the_hooks_cannot_be_put_back() {
    let team = Team::new();
    let ana = displaced(&team, "ana", "git config core.hooksPath theirs && touch .git/config.lock");
    assert_eq!(ana.claude_runs("git push"), if ana.has_configured_hooks() { "-" } else { "deny" });
    assert_eq!(ana.claude_runs("saf init"), "-");
}

#[cfg(unix)]
#[test]
fn the_links_and_the_conditional_include_of_the_first_release_are_replaced() {
    let team = Team::new();
    let ana = displaced(&team, "ana", "git config core.hooksPath theirs && saf init");
    let state = ana.cd(".git/safrs-control-plane");
    state.write(
        "hooks.config",
        format!("[includeIf \"gitdir:{}\"]\n\tpath = hooks-here.config\n", ana.dir.join(".git").display()),
    );
    state.sh("for hook in hooks/*; do ln -sf ../../safrs-control-plane/bin/saf $hook; done").ok();
    state.edit_record("bin/source.json", None, |record| {
        *record = serde_json::json!({"format": 1, "source": record["source"]})
    });

    assert_eq!(ana.commit_log(), "theirs");
    assert!(!ana.out("git config --list").to_lowercase().contains("includeif"));
    assert_eq!(state.out("find hooks -type l"), "");
    ana.assert_hooks_active();
}

#[test]
#[ignore = "needs the hook managers that tests/run installs"]
fn a_hook_manager_that_arrives_with_a_pull_cannot_displace_saf() {
    for (manager, package) in [
        ("husky", r#"{"scripts": {"prepare": "husky"}}"#),
        ("simple-git-hooks", r#"{"simple-git-hooks": {"pre-commit": "echo manager >> ~/log"}}"#),
    ] {
        let team = Team::new();
        let ana = team.member("ana");
        team.directory("founder")
            .write("package.json", package)
            .sh_without_hooks("git add . && git commit -qm Hooks && git push -q origin main")
            .ok();
        ana.sh(&format!("git pull -q && {manager}")).ok();
        ana.write(".husky/pre-commit", "echo manager >> ~/log\n");
        ana.assert_hooks_active();
        assert_eq!(ana.commit_log(), "manager");
    }
}
