//! The hooks' copy of saf: finding it, upgrading it and losing it.

#![cfg(unix)]

use crate::install_kit::plain_clone;
use crate::kit::{Run, SAF, Team, Worktree, fake_token};

const COPY: &str = ".git/safrs-control-plane/bin/saf";

/// Installs saf as a package manager does: a versioned file behind a link.
fn install_package(repository: &Worktree, version: u8) {
    let file = format!("~/v{version}/saf");
    repository.sh(&format!("mkdir -p ~/bin ~/v{version} && cp '{SAF}' {file} && ln -sf {file} ~/bin/saf")).ok();
    repository.sh(&format!("touch -t 2020010{version}0000 {file}")).ok();
}

fn copy_inode(repository: &Worktree) -> String {
    repository.out(&format!("ls -i {COPY}"))
}

#[test]
fn hooks_need_neither_the_path_nor_the_installed_binary() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    install_package(&ana, 1);
    ana.sh("~/bin/saf init && rm -r ~/v1 && ln -s \"$(command -v git)\" ~/bin/git").ok();
    ana.write("leak.txt", fake_token()).sh("git add leak.txt").ok();
    Run::of(ana.command("git").env("PATH", team.path("home/bin")).args(["commit", "-m", "Leak"]))
        .refused("SECRET_FOUND");
    ana.assert_doctor_fixes("which is gone");
}

#[test]
fn the_next_commit_follows_an_upgrade() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    install_package(&ana, 1);
    ana.sh("PATH=~/bin:$PATH; saf init").ok();
    let old = copy_inode(&ana);
    ana.commit("notes.txt").passes();
    assert_eq!(copy_inode(&ana), old);

    install_package(&ana, 2);
    ana.sh("saf doctor").refused("HOOKS_INACTIVE").says("another build");
    ana.commit("notes.txt").passes();
    assert_ne!(copy_inode(&ana), old);
    ana.assert_hooks_active();
}

#[test]
fn an_upgrade_that_is_not_saf_is_not_followed() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    install_package(&ana, 1);
    ana.sh("../home/bin/saf init").ok();
    let old = copy_inode(&ana);
    ana.script("../home/v1/saf", "echo something else 1.0");
    ana.commit("notes.txt").passes();
    assert_eq!(copy_inode(&ana), old);
    ana.assert_doctor_fixes("another build");
}

#[test]
fn doctor_finds_each_kind_of_damage() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.sh("saf init").ok();
    for (damage, fault) in [
        ("rm .git/hooks/pre-push", "pre-push hook is missing"),
        (&format!("rm -f {COPY}"), "copy of saf is gone"),
        ("rm -rf .git/safrs-control-plane/bin", "copy of saf is gone"),
        ("chmod a-x .git/hooks/pre-commit", "not executable"),
        (&format!(": > {COPY}"), "overwritten"),
        ("ln -sf /gone/safrs-control-plane/bin/saf .git/hooks/pre-commit", "pre-commit hook"),
        ("sed 's/^eval \"/# &/' .git/hooks/pre-push > x && cat x > .git/hooks/pre-push && rm x", "was altered"),
        ("git config --remove-section hook.saf-pre-push", "in Git's configuration"),
    ] {
        ana.sh(damage).ok();
        ana.assert_doctor_fixes(fault);
    }
}

#[test]
fn writing_to_a_hook_harms_no_other_and_loses_nothing() {
    let team = Team::new();
    let ana = plain_clone(&team, "ana");
    ana.sh("saf init && echo 'echo appended >> ~/log' >> .git/hooks/pre-commit && saf init").ok();
    ana.assert_hooks_active();
    assert_eq!(ana.commit_log(), "appended");

    ana.sh("echo 'echo written >> ~/log' > .git/hooks/pre-push").ok();
    ana.assert_doctor_fixes("pre-push hook was displaced");
    ana.sh("saf uninstall").ok().says("lines that were added");
    assert_eq!(ana.commit_log(), "appended");
    assert!(ana.read(".git/hooks/pre-push").contains("written"));
}

#[test]
fn a_copy_that_cannot_run_here_says_what_to_run() {
    let team = Team::new();
    // The first makes it a program for another processor. The second imitates one that needs a newer C library.
    let faults = [
        r"printf '\2' | dd of=COPY bs=1 seek=18 conv=notrunc",
        "echo '#!/bin/sh\necho no GLIBC_9 >&2; exit 1' | dd of=COPY conv=notrunc",
    ];
    for (number, fault) in faults.iter().enumerate() {
        let ana = plain_clone(&team, &format!("ana{number}"));
        ana.sh(&format!("saf init && {}", fault.replace("COPY", COPY))).ok();
        ana.sh("mkdir -p ~/bin && ln -sf \"$(command -v git)\" ~/bin/git").ok();
        ana.edit("notes.txt");
        for command in ["commit -m Notes", "commit --no-verify -m Notes", "branch other", "push origin work"] {
            let run = Run::of(ana.command("git").env("PATH", team.path("home/bin")).args(command.split(' ')));
            assert_ne!(run.says("then run: saf init").code, Some(0));
        }

        // The hooks use the saf on `PATH` instead, which leaves the other machine's copy alone.
        let foreign = ana.listing(COPY);
        assert_eq!(ana.sh("git commit -qm Notes").ok().stderr, "");
        ana.write("leak.txt", fake_token()).sh("git add . && git commit --no-verify -m Leak").refused("SECRET_FOUND");
        assert_eq!(ana.listing(COPY), foreign);
        ana.assert_doctor_fixes("does not run on this machine");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_programs_are_ordinary_position_independent_ones() {
    for program in [SAF, env!("CARGO_BIN_EXE_saf-hook")] {
        const SHARED_OBJECT: u8 = 3;
        assert!(std::fs::read(program).unwrap()[16..18].contains(&SHARED_OBJECT), "{program}");
    }
    let ana = Team::new().member("ana");
    ana.sh("git config 'includeIf.gitdir:~nosuchuser/.path' x").ok();
    ana.commit("notes.txt").passes();
}

#[test]
fn hook_managers_cannot_mistake_the_binary_for_their_script() {
    // Either program can be the hooks' copy.
    for program in [SAF, env!("CARGO_BIN_EXE_saf-hook")] {
        let binary = String::from_utf8_lossy(&std::fs::read(program).unwrap()).into_owned();
        for marker in ["LEFTHOOK", "138fd403232d2ddd5efb44317e38bf03", "182c10f181da4464a3eec51b83331688"] {
            assert!(!binary.contains(marker), "a manager would overwrite a hook that holds {marker}");
        }
    }
}
