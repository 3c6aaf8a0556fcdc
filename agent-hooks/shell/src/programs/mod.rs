//! What each program does with its arguments.
//!
//! A family's file has a table of [`Program`]s, which say what happens to files, or of [`Rule`]s, which
//! name hazardous actions, or both. Only `read_only` can call anything harmless.

mod archives;
mod builtins;
mod call;
mod cmdlets;
mod copies;
mod credentials;
mod databases;
mod editors;
mod files;
mod find;
mod git;
mod hooks;
mod inline_code;
mod interpreters;
mod network;
mod output;
mod publication;
mod read_only;
mod readers;
mod remote;
mod removal;
mod rule;
mod saf;
mod shells;
mod sql;
#[cfg(test)]
pub(crate) mod tests;
mod tools;
mod wrappers;

use saf_rules::autonomy;
use saf_rules::code::Code;

use self::call::Call;
use self::rule::Rule;
use crate::shell::Shell;
use crate::text::{FETCHED, is_known, listed, unknown};

/// The names of some programs, with spaces between, and what they do.
type Program = (&'static str, Does);

#[derive(Clone, Copy)]
enum Does {
    /// Opens none of the files that its arguments name.
    Nothing,
    /// May do anything with the paths among its arguments.
    Anything,
    Files(files::Files),
    Acts(fn(&mut Shell, &Call)),
    /// Returns its standard output.
    Prints(fn(&mut Shell, &Call) -> String),
    /// Runs another command, and is as read-only as that is.
    Runs(fn(&mut Shell, &Call) -> String),
    Wraps(wrappers::Wrapper),
}

const PROGRAMS: &[&[Program]] = &[
    git::PROGRAMS,
    builtins::PROGRAMS,
    output::PROGRAMS,
    readers::PROGRAMS,
    editors::PROGRAMS,
    copies::PROGRAMS,
    removal::PROGRAMS,
    find::PROGRAMS,
    shells::PROGRAMS,
    wrappers::PROGRAMS,
    interpreters::PROGRAMS,
    tools::PROGRAMS,
    archives::PROGRAMS,
    network::PROGRAMS,
    remote::PROGRAMS,
    databases::PROGRAMS,
    saf::PROGRAMS,
    cmdlets::PROGRAMS,
];

const RULES: &[(Code, &[Rule])] = &[
    (Code::HumanOnly, saf::HUMAN_ONLY),
    (Code::ScopeChange, saf::SCOPE_CHANGES),
    (Code::ForcePush, git::FORCED_ELSEWHERE),
    (Code::HookBypass, hooks::RULES),
    (Code::CredentialAccess, credentials::RULES),
    (Code::DiscardsWork, removal::RULES),
    (Code::DbDestructive, databases::RULES),
    (Code::Publication, publication::RULES),
];

fn lookup(name: &str) -> Option<Does> {
    PROGRAMS.iter().copied().flatten().find(|(names, _)| listed(names, name)).map(|(_, does)| *does)
}

pub fn is_known_program(name: &str) -> bool {
    lookup(name).is_some() || rule::knows(name)
}

/// Records what the program `words[0]` does, and returns its output.
pub fn run(shell: &mut Shell, words: &[String], input: Option<&str>) -> String {
    let Some((program, args)) = words.split_first() else { return String::new() };
    if !shell.spend(512 + words.iter().map(|word| word.len() + 16).sum::<usize>()) {
        return unknown();
    }
    let name = cmdlets::unalias(call::program_name(program), args, shell.scope.language);
    let call = Call { name: &name, program, args, input };
    if !is_known(&name) {
        let source = if name.contains(FETCHED) { "downloaded or decoded" } else { "not known until it runs" };
        shell.opaque(format!("the command to run is {source}"));
        return unknown();
    }
    shell.nested(|shell| dispatch(shell, &call))
}

fn dispatch(shell: &mut Shell, call: &Call) -> String {
    let does = lookup(call.name);
    hooks::note_installer(shell, call);
    if call.is_local_file() {
        shell.may_change_things();
        shells::run_written_file(shell, call);
    }
    match does {
        Some(Does::Runs(run)) => return run(shell, call),
        Some(Does::Wraps(wrapper)) => return wrapper.run(shell, call),
        _ => read_only::classify(shell, call),
    }
    if shells::prints_setup(call) {
        shell.may_change_things();
        return String::new();
    }
    if call.only_asks_for_help() {
        return unknown();
    }
    for (code, rules) in RULES {
        rule::apply(rules, *code, shell, call);
    }
    if wrappers::run_launched(shell, call) {
        return call.derived_output();
    }
    match does {
        Some(Does::Prints(print)) => return print(shell, call),
        Some(Does::Acts(act)) => act(shell, call),
        Some(Does::Files(files)) => return files.apply(shell, call),
        Some(Does::Anything) => tools::mention_paths(shell, call.args),
        None => unknown_program(shell, call),
        Some(Does::Nothing | Does::Runs(_) | Does::Wraps(_)) => {}
    }
    call.derived_output()
}

fn unknown_program(shell: &mut Shell, call: &Call) {
    check_autonomy(shell, call);
    // Many programs that set up an environment take a command after `--`.
    let (own, command) = call.split_at_dashes();
    let is_command = command.first().is_some_and(|name| is_known_program(name));
    if is_command {
        run(shell, command, call.input);
    }
    tools::mention_paths(shell, if is_command { own } else { call.args });
}

fn check_autonomy(shell: &mut Shell, call: &Call) {
    // YOLO is also a family of vision models.
    let is_agents = |flag: &&str| *flag != "--yolo" || autonomy::is_agent(call.name);
    if let Some(flag) = autonomy::unrestricted_flag(call.name, call.args).filter(is_agents) {
        let what = format!("`{} {flag}` starts an agent with its permission checks off", call.name);
        shell.hazard(Code::UnrestrictedAutonomy, what);
    }
}
