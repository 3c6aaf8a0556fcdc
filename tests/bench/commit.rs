//! Times `git commit` under saf beside hooks that do nothing, and hook managers. `tests/bench/run` runs it.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a benchmark should stop at its first error")]

#[path = "../kit/mod.rs"]
mod kit;
mod project;
mod race;

use kit::{SAF, fake_token};
use project::{HELD_BY_OTHER_TASK, IDLE_HOOKS, UNDER_A_TASK, git, one_commit, project};
use race::{Contender, measure, race};

/// Each contender's name, and the commands that set it up. The first is the baseline.
const CONTENDERS: [(&str, &str); 6] = [
    ("three hooks that do nothing", IDLE_HOOKS),
    ("saf, under a task", UNDER_A_TASK),
    ("prek, detect-private-key", "prek install --config prek.yaml"),
    ("lefthook, one `true`", "lefthook install"),
    ("pre-commit, one `true`", "pre-commit install"),
    ("no hooks", "true"),
];

fn one_file_among(files: usize, contenders: &[(&str, &str)], rounds: usize) {
    let repositories = Vec::from_iter(contenders.iter().map(|(_, setup)| project(files, setup)));
    let [baseline, saf, prek] = repositories.first_chunk().unwrap();
    let versions = baseline.out("git version && prek --version && echo lefthook $(lefthook version) && pre-commit -V");
    println!("\n`git commit` of one file among {files}; {}\n", versions.replace('\n', ", "));
    let contenders = contenders.iter().zip(&repositories);
    race(
        contenders.map(|((name, _), repository)| Contender::new(name, || one_commit(repository))).collect(),
        0,
        rounds,
    );

    // Make sure that the checks which were timed really work.
    baseline.sh("git hook run pre-commit").ok();
    saf.commit(HELD_BY_OTHER_TASK).refused("SCOPE_HELD");
    prek.sh("git commit -m Nothing --allow-empty").says("detect private key");
}

/// Measures the memory of committing a large file. The hook is also run alone, to leave Git's own memory out.
fn a_large_file() {
    let repository = project(1000, UNDER_A_TASK);
    let file = "src/part0/module7/large.bin";
    repository.sh(&format!("head -c 524288000 /dev/urandom > {file} && git -c core.compression=1 add {file}")).ok();
    let mut hook = repository.command(SAF);
    hook.args(["hook", "pre-commit"]);
    let (_, in_the_hook) = measure(hook);
    let (time, in_all) = measure(git(&repository, "commit -qm Large"));
    println!(
        "\nA file of 500 MiB: {in_the_hook:.0} MiB in `pre-commit`; {in_all:.0} MiB and {time:.1?} for the commit"
    );

    repository.sh(&format!("echo ' {}' >> {file} && git commit -qam Token", fake_token())).refused("SECRET_FOUND");
}

fn main() {
    one_file_among(1000, &CONTENDERS, 100);
    one_file_among(100_000, &CONTENDERS[..5], 20);
    a_large_file();
}
