//! Each page's shell examples run, in order and in one shell, in a scratch clone.

#[path = "../docs/pages.rs"]
mod pages;

use std::fmt::Write;

use self::pages::{Example, Page};
use crate::kit::{Run, Team, Worktree};

/// The command to run for an example. `None` if it is marked `not run`, or builds or tests saf's own checkout.
fn runnable(example: &Example) -> Option<String> {
    let command = &example.command;
    let ways_to_run_saf = ["cargo run -- ", "cargo run --release -- "];
    if let Some(arguments) = ways_to_run_saf.iter().find_map(|cargo| command.strip_prefix(cargo)) {
        return (!example.is_marked_not_run).then(|| format!("saf {arguments}"));
    }
    let program = command.split_whitespace().next()?;
    let is_own_script = program.contains('/') && pages::checkout().join(program).is_file();
    (!example.is_marked_not_run && !is_own_script && !["cargo", "pip"].contains(&program)).then(|| command.clone())
}

/// Replaces a word such as `TX-…` with the last printed word that has that prefix.
fn fill_in(command: &str) -> String {
    let words = command.split(' ').map(|word| match word.strip_suffix('…').filter(|start| start.ends_with('-')) {
        Some(start) => format!("\"$(grep -o '{start}[[:alnum:]-]*' \"$PRINTED\" | tail -n 1)\""),
        None => word.to_owned(),
    });
    Vec::from_iter(words).join(" ")
}

/// A clone with the kit's project. It has saf, unless the page starts by setting that up.
fn scratch_clone(first_command: &str) -> Worktree {
    if !first_command.starts_with("saf init") {
        return Team::new().member("ana");
    }
    let team = Team::new();
    team.bare("plain.git");
    let ana = team.repository("ana");
    for path in Team::FILES {
        ana.edit(path);
    }
    ana.sh("git commit -qm Start && git remote add origin ../plain.git && git push -qu origin main").ok();
    ana
}

/// Runs a page until a command ends with a status other than the one that it states.
fn run(page: &Page) -> Option<Run> {
    let commands = Vec::from_iter(page.examples.iter().filter_map(|example| Some((example, runnable(example)?))));
    let first = commands.iter().find(|(example, _)| !example.command.starts_with("cargo"))?;
    let mut script = String::new();
    for (example, command) in &commands {
        let (place, status) = (&example.place, example.status());
        let complain = format!("cat \"$PRINTED\"; echo \"{place}: exit $ended, not {status}\"; exit 1");
        writeln!(script, "{{ {}\n}} >> \"$PRINTED\" 2>&1", fill_in(command)).unwrap();
        writeln!(script, "ended=$?; [ $ended = {status} ] || {{ {complain}; }}").unwrap();
    }
    let clone = scratch_clone(&first.1);
    let mut shell = clone.write("../page.sh", script).command("sh");
    shell.arg("../page.sh").env("PRINTED", clone.dir.join("../printed")).env("CHECKOUT", pages::checkout());
    Some(Run::of(&mut shell))
}

fn run_pages(with_wheel: bool) {
    let needs_wheel = |page: &Page| {
        let names = ["safrs-check", "safrs_checks", "safrs_canon"];
        page.examples.iter().filter_map(runnable).any(|command| names.iter().any(|name| command.contains(name)))
    };
    let pages = pages::all().into_iter().filter(|page| needs_wheel(page) == with_wheel);
    let runs = Vec::from_iter(pages.filter_map(|page| run(&page)));
    let failed = Vec::from_iter(runs.iter().filter(|run| run.code != Some(0)).map(Run::to_string));
    assert!(!runs.is_empty() && failed.is_empty(), "{}", failed.join("\n"));
}

#[test]
fn the_examples_run() {
    run_pages(false);
}

#[test]
#[ignore = "needs the wheel that tests/run installs"]
fn the_examples_of_the_python_package_run() {
    run_pages(true);
}

#[test]
fn an_example_that_ends_otherwise_than_it_says_is_found() {
    let start = "<!-- given: cd src -->\n```sh\ncat > id <<'EOF'\nID-7\nEOF\ncat ../src/id\ntest ID-… = ID-7\n";
    let run_with = |last: &str| run(&Page::parse("page", &format!("{start}{last}\n```"))).unwrap();
    run_with("saf task close  # exit 1: there is no task").ok();
    run_with("saf task close && true").exits(1).says("page:8: exit 1, not 0");
    run_with("saf status  # exit 1").exits(1).says("page:8: exit 0, not 1");
}
