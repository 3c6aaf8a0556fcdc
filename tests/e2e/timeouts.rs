//! A remote that never answers.

use crate::kit::{Team, Worktree, is_running};

/// A clone whose `ssh` is this script.
fn behind_ssh(script: &str) -> Worktree {
    let ana = Team::new().member("ana");
    ana.write("../ssh", script);
    ana.sh(
        "git config core.sshCommand 'sh ../ssh' && git config ssh.variant simple && git remote set-url origin host:x",
    )
    .ok();
    ana
}

#[test]
fn a_timeout_ends_all_that_git_started() {
    // Only Linux finds a process whose parent has exited.
    let orphan = if cfg!(target_os = "linux") { "(sleep 600 & echo $! >> ../started)" } else { "" };
    let ana = behind_ssh(&format!("trap '' TERM\n{orphan}\nsleep 600 &\nprintf '%s\\n' $$ $! >> ../started\nwait"));
    ana.sh("git config saf.timeout 1 && saf task claim --title Docs --scope docs").exits(3).says("no answer");
    let started = ana.read("../started");
    assert!(started.lines().count() >= 2, "{started}");
    for id in started.lines() {
        assert!(!is_running(id), "process {id} still runs");
    }
}

#[test]
fn ssh_can_prompt_at_the_terminal() {
    let ana = behind_ssh("read -r word < /dev/tty && test \"$word\" = sesame && exec git upload-pack ../origin.git");
    let at_a_terminal = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    ana.sh(&format!("echo sesame | python3 -c '{at_a_terminal}' saf task list")).ok().never_says("offline");
}
