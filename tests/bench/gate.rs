//! Times `saf gate --all` on 1,000 commits beside `git log -p`. `tests/bench/run` runs it.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a benchmark should stop at its first error")]

#[path = "../kit/mod.rs"]
mod kit;
#[expect(dead_code, reason = "this benchmark does not use `BUILD_NOTHING`")]
mod race;

use std::fmt::Write;

use kit::Team;
use race::{Contender, race};

const COMMITS: usize = 1000;
const FILES: usize = 400;
const ROUNDS: usize = 30;

fn path(file: usize) -> String {
    format!("src/orders/module{}/file{}.py", file / 20, file % 20)
}

/// A file of 200 lines, of which each version rewrites five.
fn content(file: usize, version: usize) -> String {
    String::from_iter(
        (0..200).map(|line| format!("value_{file}_{line} = {}\n", if line % 40 == 7 { version } else { 0 })),
    )
}

fn main() {
    let files = Vec::from_iter((0..FILES).map(|file| (path(file), content(file, 0))));
    let team = Team::with(&Vec::from_iter(files.iter().map(|(path, content)| (path.as_str(), content.as_str()))));
    let ana = team.member("ana");
    let task = ana.claim("Benchmark", "--scope src/orders");
    let mut stream = format!("reset refs/heads/work\nfrom {}\n", ana.head());
    for number in 1..=COMMITS {
        let (message, file) = (format!("Edit\n\nSafrs-Lease: {task}#1\n"), number % FILES);
        let content = content(file, number);
        write!(
            stream,
            "commit refs/heads/work\ncommitter ana <ana@example.com> now\ndata {}\n{message}",
            message.len()
        )
        .unwrap();
        write!(stream, "M 100644 inline {}\ndata {}\n{content}", path(file), content.len()).unwrap();
    }
    ana.write("../stream", stream);
    ana.sh_without_hooks("git fast-import --quiet --date-format=now < ../stream && git push -q origin work").ok();
    team.origin.sh("git repack -adfq").ok();
    let ci = team.ci("work");

    println!("\n{COMMITS} commits under a task, in a fresh clone\n");
    let contender = |name, program, args: &'static [&str]| {
        let ci = &ci;
        Contender::new(name, move || {
            let mut command = ci.command(program);
            command.args(args);
            command
        })
    };
    let log = contender("`git log -p`", "git", &["log", "-p", "origin/main..HEAD"]);
    race(vec![log, contender("`saf gate --all`", kit::SAF, &["gate", "--all"])], 0, ROUNDS);

    assert_eq!(ci.sh("saf gate lease").ok().json()["checked"], COMMITS);
}
