//! The repositories that the benchmarks of Git's commands run in.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Command;

use crate::kit::{Sandbox, Worktree};
use crate::race::BUILD_NOTHING;

pub const IDLE_HOOKS: &str =
    "for hook in pre-commit prepare-commit-msg reference-transaction; do ln -s ../../../nothing .git/hooks/$hook; done";
pub const UNDER_A_TASK: &str = "saf init && git add -A && git commit -qm Policy && git push -q origin HEAD:main && \
     git worktree add -q --no-checkout ../other && (cd ../other && saf task claim --title Other --scope src/part0/module8/) && \
     saf task claim --title Benchmark --scope src/part0/module7";
pub const EDITED: &str = "src/part0/module7/file7.py";
pub const HELD_BY_OTHER_TASK: &str = "src/part0/module8/file0.py";

const HOOK_MANAGER_CONFIGS: [(&str, &str); 3] = [
    ("prek.yaml", "repos:\n- repo: builtin\n  hooks:\n  - id: detect-private-key\n"),
    (
        ".pre-commit-config.yaml",
        "repos:\n- repo: local\n  hooks:\n  - {id: a, name: a, entry: 'true', language: system}\n",
    ),
    ("lefthook.yml", "pre-commit:\n  commands:\n    nothing:\n      run: \"true\"\n"),
];

/// A pushed project of `files` files, on the branch `work`, after the commands of `setup`.
pub fn project(files: usize, setup: &str) -> Worktree {
    let sandbox = Sandbox::new();
    sandbox.bare("origin.git");
    let repository = sandbox.repository("work");
    let sources = (0..files).map(|number| {
        let path = format!("src/part{}/module{}/file{}.py", number / 1000, number / 20 % 50, number % 20);
        (path, String::from_iter((0..100).map(|line| format!("value_{}_{line} = {line}\n", number % 1000))))
    });
    let mut stream = BufWriter::new(File::create(sandbox.path("stream")).unwrap());
    write!(stream, "commit refs/heads/main\ncommitter work <work@example.com> now\ndata 5\nStart\n").unwrap();
    for (path, content) in
        sources.chain(HOOK_MANAGER_CONFIGS.map(|(path, content)| (path.to_owned(), content.to_owned())))
    {
        write!(stream, "M 100644 inline {path}\ndata {}\n{content}", content.len()).unwrap();
    }
    drop(stream);
    repository.sh("git fast-import --quiet --date-format=now < ../stream && rm ../stream && git reset -q --hard").ok();
    repository
        .sh(&format!("{BUILD_NOTHING} ../nothing && git remote add origin ../origin.git && git push -q origin main"))
        .ok();
    // Git reads a file again on every commit unless it is older than the index. So wait, and refresh the index.
    repository.sh(&format!("git switch -qc work && {setup} && sleep 1 && git status -s")).ok();
    repository
}

pub fn git(repository: &Worktree, args: &str) -> Command {
    let mut git = repository.command("git");
    git.args(args.split(' '));
    git
}

pub fn one_commit(repository: &Worktree) -> Command {
    git(repository.edit(EDITED), "commit -qm Edit")
}
