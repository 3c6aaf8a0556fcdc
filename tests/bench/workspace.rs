//! Times the workspace beside plain durable writes, and in a large tree. `tests/bench/run` runs it.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a benchmark should stop at its first error")]

#[path = "../kit/mod.rs"]
mod kit;
#[expect(dead_code, reason = "this benchmark does not use `BUILD_NOTHING`")]
mod race;

use std::cell::Cell;
use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use kit::{SAF, Sandbox, Worktree};
use race::{Contender, race};
use serde_json::json;

const BATCH: usize = 1000;

fn path(file: usize) -> String {
    format!("src/module{}/file{}.py", file / 50, file % 50)
}

fn content(file: usize, version: usize) -> String {
    format!("value_{file} = {version}\n").repeat(100)
}

/// The baseline for a batch: plain durable writes. This program runs itself to do them, so that both are timed as
/// processes.
fn write_plainly(version: usize) {
    for file in 0..BATCH {
        let mut draft = File::create(path(file) + ".tmp").unwrap();
        draft.write_all(content(file, version).as_bytes()).and_then(|()| draft.sync_all()).unwrap();
        fs::rename(path(file) + ".tmp", path(file)).unwrap();
    }
}

fn repository(files: usize) -> Worktree {
    let repository = Sandbox::new().repository("work");
    for file in 0..files {
        repository.write(&path(file), if file < BATCH { content(file, 0) } else { String::new() });
    }
    repository.sh("saf init && git add -A").ok();
    repository.sh_without_hooks("git commit -qm Start").ok();
    repository
}

fn saf(repository: &Worktree, args: &[&str]) -> Command {
    let mut command = repository.command(SAF);
    command.arg("workspace").args(args);
    command
}

fn main() {
    if let Some(version) = std::env::var_os("WRITE_PLAINLY") {
        return write_plainly(version.to_str().unwrap().parse().unwrap());
    }
    let version = Cell::new(0);
    let next = || version.replace(version.get() + 1) + 1;
    let apply_command = |repository: &Worktree, files: usize| {
        let version = next();
        let edits = Vec::from_iter(
            (0..files)
                .map(|file| json!({"kind": "replace_file", "path": path(file), "content": content(file, version)})),
        );
        // Delete the last round's snapshots, so that both the old and the new bytes must be stored.
        repository.write("../batch.json", json!({"version": 1, "edits": edits}).to_string());
        repository.sh("rm -rf .git/safrs-control-plane/workspace/blobs/*; sync").ok();
        saf(repository, &["apply", "../batch.json"])
    };

    println!("\nA batch that replaces {BATCH} files\n");
    let (plain, guarded) = (repository(BATCH), repository(BATCH));
    let plainly = Contender::new("write, sync and rename", || {
        let mut command = plain.command(std::env::current_exe().unwrap());
        command.env("WRITE_PLAINLY", next().to_string());
        command
    });
    race(vec![plainly, Contender::new("`saf workspace apply`", || apply_command(&guarded, BATCH))], 0, 10);

    println!("\nA change of one file\n");
    let (small, large) = (repository(100), repository(100_000));
    race(
        vec![
            Contender::new("among 100", || apply_command(&small, 1)),
            Contender::new("among 100,000", || apply_command(&large, 1)),
        ],
        0,
        40,
    );

    println!("\nA command that makes one file, among 100,000\n");
    // Git reads a file again unless it is older than the index. So wait, and refresh the index.
    large.sh("git checkout -q . && rm -r .git/safrs-control-plane/workspace && sleep 1 && git status -s").ok();
    let status = Contender::new("`git status`", || {
        let mut git = large.command("git");
        git.arg("status");
        git
    });
    let run = Contender::new("`saf workspace run -- touch x`", || {
        large.sh("rm -f x").ok();
        saf(&large, &["run", "--approve", "--", "touch", "x"])
    });
    race(vec![status, run], 0, 20);
    println!(
        "\nAll those runs left {} KiB on disk.",
        large.out("du -sk .git/safrs-control-plane/workspace | cut -f 1")
    );

    println!("\nA file of 200 MiB\n");
    small.sh("head -c 209715200 /dev/urandom > big && cksum big > ../sum").ok();
    small.write("../batch.json", json!({"version": 1, "edits": [{"kind": "delete_file", "path": "big"}]}).to_string());
    let peak = |args: &[&str]| race::measure(saf(&small, args)).1;
    let checkpoint = peak(&["apply", "../batch.json", "--confirm", "big"]);
    let id = small.out("saf workspace transactions | tail -n 1 | cut -d ' ' -f 1");
    println!(
        "Checkpointed in {checkpoint:.0} MiB, and restored in {:.0} MiB.",
        peak(&["rollback", &id, "--confirm", "big"])
    );
    small.sh("cksum big | cmp - ../sum").ok();
}
