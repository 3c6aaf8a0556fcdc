//! Every `saf` command in the docs is one that the argument parser knows. It is a module of the
//! binary, because only there can a command be parsed and not run.

mod pages;

use clap::{CommandFactory, error::ErrorKind};

use self::pages::Page;
use super::Cli;

/// The `saf` commands in a command line, each as its words.
fn calls(line: &str) -> Vec<Vec<String>> {
    let words = shlex::split(line.lines().next().unwrap_or_default()).unwrap_or_default();
    let is_operator = |word: &String| ["&&", "||", "|", ";"].contains(&word.as_str());
    let commands = words.split(is_operator).map(|words| {
        let words = words.iter().skip_while(|word| word.contains('='));
        Vec::from_iter(words.take_while(|word| !word.trim_start_matches('2').starts_with(['<', '>'])).cloned())
    });
    commands.filter(|words| words.first().is_some_and(|program| program == "saf")).collect()
}

fn parse(words: &[String]) -> Option<String> {
    let error = Cli::command().try_get_matches_from(words).err()?;
    let only_prints = [ErrorKind::DisplayHelp, ErrorKind::DisplayVersion].contains(&error.kind());
    (!only_prints).then(|| error.to_string())
}

/// A mention may have placeholders and leave things out, so only its subcommands and flags are looked up.
fn look_up(words: &[String]) -> Option<String> {
    let mut root = Cli::command();
    root.build();
    let mut command = &root;
    let names = words[1..].iter().flat_map(|word| word.split(['[', ']', '|', '…']));
    for name in names.take_while(|name| *name != "--").filter(|name| !name.is_empty()) {
        if let Some(flag) = name.strip_prefix("--") {
            if !command.get_arguments().any(|known| known.get_long() == flag.split('=').next()) {
                return Some(format!("`{}` has no `{name}`", command.get_name()));
            }
        } else if let Some(inner) = command.find_subcommand(name) {
            command = inner;
        } else if command.is_subcommand_required_set() && name.starts_with(|c: char| c.is_ascii_lowercase()) {
            return Some(format!("`{}` has no `{name}`", command.get_name()));
        }
    }
    None
}

fn faults(page: &Page) -> Vec<String> {
    let mut found = Vec::new();
    let mut check = |place: &str, line: &str, find_fault: fn(&[String]) -> Option<String>| {
        found.extend(calls(line).iter().filter_map(|words| find_fault(words)).map(|fault| format!("{place}: {fault}")));
    };
    for example in &page.examples {
        // Where a value comes from an earlier command, running the example checks it.
        let is_whole = example.is_marked_not_run || !example.command.contains(['…', '$']);
        check(&example.place, &example.command, if is_whole { parse } else { look_up });
    }
    for (place, code) in &page.mentions {
        check(place, code, look_up);
    }
    found
}

#[test]
fn the_docs_use_only_commands_that_exist() {
    let faults = Vec::from_iter(pages::all().iter().flat_map(faults));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_wrong_command_is_found() {
    for markdown in [
        "Run `saf task steal ID`.",
        "| `saf check [--bass REF]` |",
        "```text\n$ saf stats\n```",
        "<!-- not run: it needs GitHub -->\n```sh\ngit push && A=b saf publish request > out\n```",
        "```sh\nsaf task renew \\\n  --ttl soon  # later\n```",
    ] {
        assert_eq!(faults(&Page::parse("page", markdown)).len(), 1, "{markdown}");
    }
}
