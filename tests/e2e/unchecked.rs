//! `init` and `doctor` report what leaves work unchecked.

use pretty_assertions::assert_eq;

use crate::kit::Team;

#[test]
fn jujutsu_is_reported_until_the_server_checks() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.sh("mkdir -p .jj/repo && saf init").ok().says("jj (Jujutsu) runs no Git hook");
    ana.sh("saf doctor").refused("HOOKS_INACTIVE").says("saf init --server");
    team.origin.sh("saf init --server && git fsck --strict").ok();
    ana.sh("saf doctor").passes();
    assert_eq!(team.origin.out("git for-each-ref refs/safrs/probe"), "");
    team.origin.sh("saf log --json").ok().never_says("refus");
    team.origin.sh("rm hooks/pre-receive && git config --remove-section hook.saf-pre-receive").ok();

    ana.sh("saf init --github && saf doctor").refused("HOOKS_INACTIVE");
    ana.sh_without_hooks("git add .github .safrs && git commit -qm Gates && git push -q").ok();
    ana.sh("saf doctor").passes();
}

#[test]
fn an_ignored_hook_file_and_a_worktree_without_the_guard_are_reported() {
    let ana = Team::new().member("ana");
    ana.write(".git/info/exclude", ".claude/\n")
        .sh("saf init --agent claude,codex")
        .ok()
        .says("Git ignores `.claude/settings.json`");
    ana.sh("git worktree add -q -b linked ../linked").ok();
    let doctor = ana.cd("src").sh("saf doctor");
    doctor.says("linked` has no guard for claude").never_says("no guard for codex");
    ana.cd("src").sh(&doctor.fix("HOOKS_INACTIVE")).ok();

    let linked = ana.cd("../linked");
    linked.sh(&linked.sh("saf doctor").fix("HOOKS_INACTIVE")).ok();
    ana.sh("saf doctor").passes();
}

#[test]
fn a_branch_that_lacks_the_teams_guard_is_reported() {
    let ana = Team::new().member("ana");
    let init = ana.write(".git/info/exclude", ".claude/\n").sh("saf init --agent claude");
    let next_step = init.stdout.lines().find_map(|line| line.strip_prefix("Commit and push the policy:")).unwrap();
    ana.sh_without_hooks(&format!("{next_step} && git push -q && git switch -qc older HEAD~")).ok();
    ana.sh("saf doctor").refused("HOOKS_INACTIVE").says("has no guard for claude");
}

#[test]
fn uninstalling_leaves_the_teams_hook_files() {
    let ana = Team::with(&[(".gemini/settings.json", "{}\n")]).member("ana");
    ana.sh("saf init --agent claude,copilot && git add -A && git commit -qm Guard && saf init --agent codex,gemini")
        .ok();
    ana.sh("saf uninstall").ok().says("Left the guard in .claude/settings.json").says("Took the guard out of .codex");
    assert_eq!(ana.out("git status --porcelain"), "");
}
