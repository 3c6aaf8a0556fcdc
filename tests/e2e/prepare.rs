//! How a new checkout is prepared: `.worktreeinclude`, `setup` and `SAF_PORT`.

#![cfg(unix)]

use std::collections::HashSet;

use saf_engine::Context;
use saf_engine::prepare::{Preparation, port};
use serde_json::json;

use crate::kit::{Team, eventually, fake_token, is_running};

fn settings(setup: &str, verify: &str) -> String {
    let step = |id, line| json!([{"id": id, "run": ["sh", "-c", line]}]);
    json!({"setup": step("install", setup), "verify": step("test", verify)}).to_string()
}

#[test]
fn only_files_that_are_named_and_ignored_on_both_sides_are_copied() {
    let include = "\u{feff}.env*\r\n!.env.prod\r\nkeys/\r\nnotes\r\nlink\r\n.claude/\r\nvenv/\r\nshared/\r\n";
    let ignore = ".env*\nkeys/\nlink\n.claude/\nnode_modules/\nconfig/\nshared\nother\n";
    let team = Team::with(&[(".worktreeinclude", include), (".gitignore", ignore)]);
    let ana = team.member("ana");
    for path in [".env", ".env.prod", ".env.mine", "config/.env", "node_modules/a/.env", "keys/a/b", "shared/a"] {
        ana.write(path, "main");
    }
    ana.write("notes", "").write("other", "").write("venv/.gitignore", "*\n").write("venv/lib", "");
    // This one is ignored only here.
    ana.write("src/.gitignore", "notes\n").write("src/notes", "");
    ana.sh_without_hooks(
        "chmod 600 .env && chmod 700 keys && mkfifo keys/fifo && ln -s .env link && mkdir ../outside &&
        git worktree add -q --detach .claude/worktrees/a && git worktree add -q --detach ../new &&
        echo own > ../new/.env.mine && ln -s ../outside ../new/shared",
    )
    .ok();

    let (cx, new) = (Context::open(&ana.dir).unwrap(), Context::open(&team.path("new")).unwrap());
    let preparation = Preparation::at(&cx, cx.repo().refs().head().unwrap().unwrap()).unwrap();
    let copied = Vec::from_iter(preparation.copy_included(&ana.dir, &new).unwrap().iter().map(ToString::to_string));
    assert_eq!(copied, ["venv/.gitignore", ".env", "config/.env", "keys/a/b", "link", "venv/lib"]);
    let seen = "git status --porcelain; ls ../outside; ls -ld .env keys | cut -c-10; readlink link; cat .env.mine";
    assert_eq!(ana.cd("../new").out(seen), "-rw-------\ndrwx------\n.env\nown");
    assert_eq!(preparation.copy_included(&ana.dir, &new).unwrap(), []);
}

#[test]
fn worktrees_that_ask_at_once_get_different_ports_and_keep_them() {
    let team = Team::new();
    team.member("ana").sh_without_hooks("for n in 0 1 2 3; do git worktree add -q --detach ../w$n; done").ok();
    let tops = [0, 1, 2, 3].map(|n| team.path(&format!("w{n}")));
    let ask = |top| port(&Context::open(top).unwrap()).unwrap();
    let ports = std::thread::scope(|scope| {
        tops.each_ref().map(|top| scope.spawn(move || ask(top))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(HashSet::from(ports.map(|port| port / 10)).len(), 4);
    assert_eq!(tops.each_ref().map(|top| ask(top)), ports);
}

#[test]
fn the_gate_runs_the_bases_setup_copies_nothing_and_ends_its_servers() {
    let setup = r#"sleep 300 >&- 2>&- & echo $! > ~/server; echo $SAF_PORT > port
        perl -MPOSIX -e 'if ($id = fork) { print $id } else { close STDOUT; close STDERR; setsid; sleep 300 }' > ~/daemon
        ! cat ~/broken"#;
    let verify = "kill -0 $(cat ~/server ~/daemon) && test $(cat port) = $SAF_PORT && test ! -e .env";
    let files = [(".safrs/saf.json", &*settings(setup, verify)), (".worktreeinclude", ".env"), (".gitignore", ".env")];
    let team = Team::with(&files);
    let (ana, home) = (team.member("ana"), team.directory("home"));
    ana.write(".env", "A=1").write(".safrs/saf.json", settings("false", "true"));
    ana.sh_without_hooks("git commit -qam Change").ok();
    ana.sh("saf gate verification").ok();
    eventually(|| !is_running(&home.read("server")) && !is_running(&home.read("daemon")));
    ana.sh("chmod -R a-w .git; saf gate verification; code=$?; chmod -R u+w .git; exit $code").ok();

    home.write("broken", fake_token());
    ana.sh("saf gate verification").exits(1).says("setup command `install` exited with 1").never_says(&fake_token());
    assert_eq!(ana.out("git worktree list | wc -l"), "1");
}

#[test]
fn the_next_verification_removes_the_checkout_of_a_killed_one() {
    let team = Team::with(&[(".safrs/saf.json", &settings("true", "[ -z \"$GATE\" ] || kill -s KILL $GATE"))]);
    let ana = team.member("ana");
    ana.sh("mkdir ~/tmp; GATE=$$ TMPDIR=~/tmp exec saf gate verification").never_says("PASS");
    assert_eq!(ana.out("git worktree list | wc -l"), "2");
    ana.sh("saf gate verification").ok();
    assert_eq!(ana.out("git worktree list | wc -l; ls ~/tmp"), "1");
}
