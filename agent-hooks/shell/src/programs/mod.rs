//! What each program does with its arguments.
//!
//! Each file here covers a family of programs. It has a table of [`Program`]s, which say what happens to files, or
//! of [`Rule`]s, which name hazardous actions, or both. A call counts as read-only only if `read_only` lists it.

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
mod handler;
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

use saf_rules::code::Code;

use self::call::Call;
use self::handler::{Handler, Program};
use self::rule::Rule;
pub use self::saf::is_human_only;
use crate::shell::Shell;
use crate::text::{FETCHED, is_known, listed, unknown};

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
    (Code::ForcePush, git::FORCED_ELSEWHERE),
    (Code::HookBypass, hooks::RULES),
    (Code::CredentialAccess, credentials::RULES),
    (Code::DiscardsWork, removal::RULES),
    (Code::DbDestructive, databases::RULES),
    (Code::Publication, publication::RULES),
];

fn lookup(name: &str) -> Option<Handler> {
    PROGRAMS.iter().copied().flatten().find(|(names, _)| listed(names, name)).map(|(_, handler)| *handler)
}

pub fn is_known_program(name: &str) -> bool {
    lookup(name).is_some() || has_hazard_rule(name)
}

pub fn has_hazard_rule(name: &str) -> bool {
    RULES.iter().flat_map(|(_, rules)| *rules).any(|(programs, ..)| listed(programs, name))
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
        shell.findings.opaque(format!("the command to run is {source}"));
        return unknown();
    }
    if !shell.scope.is_remote {
        shell.findings.starts(words, &shell.scope.cwd);
    }
    shell.nested(|shell| dispatch(shell, &call))
}

fn dispatch(shell: &mut Shell, call: &Call) -> String {
    if let Some(output) = saf::run_started(shell, call) {
        return output;
    }
    let handler = lookup(call.name);
    hooks::note_installer(shell, call);
    tools::note_script(shell, call, handler.is_some());
    if call.is_local_file() {
        shell.findings.may_change_things();
        shells::run_written_file(shell, call);
    }
    // Git is classified once its own options have said where it runs.
    if call.is_local_file() || (matches!(handler, Some(Handler::Runs(_))) && call.name != "git") {
        shell.findings.may_change_unnamed_files(&shell.scope.cwd);
    }
    match handler {
        Some(Handler::Runs(run)) => return run(shell, call),
        Some(Handler::Wraps(wrapper)) => return wrappers::run_wrapped(shell, call, wrapper),
        _ => read_only::classify(shell, call),
    }
    if shells::prints_setup(call) {
        shell.findings.may_change_things();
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
    match handler {
        Some(Handler::Prints(print)) => return print(shell, call),
        Some(Handler::Acts(act)) => act(shell, call),
        Some(Handler::Files(files)) => return files.apply(shell, call),
        Some(Handler::Anything) => tools::mention_paths(shell, call.args),
        None => unknown_program(shell, call),
        Some(Handler::Nothing | Handler::Runs(_) | Handler::Wraps(_)) => {}
    }
    call.derived_output()
}

fn unknown_program(shell: &mut Shell, call: &Call) {
    tools::check_autonomy(shell, call);
    // Many programs that set up an environment take a command after `--`.
    let (own, command) = call.split_at_dashes();
    let is_command = command.first().is_some_and(|name| is_known_program(name));
    if is_command {
        run(shell, command, call.input);
    }
    tools::mention_paths(shell, if is_command { own } else { call.args });
}
