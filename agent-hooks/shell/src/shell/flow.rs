//! Walks a script as if every branch ran.
//!
//! Each function takes the standard input, if there is one, and returns the standard output.

use std::mem::replace;

use super::deletion::overwrite;
use super::directory::DirectoryTracker;
use super::expand::{expand_all, expand_text};
use super::scope::Scope;
use super::state::Shell;
use crate::act::Act;
use crate::parse::syntax::{Assignment, Command, Joint, Redirect, Script, Step, Word};
use crate::parse::{Language, posix, powershell};
use crate::text::{is_known, listed, quote, unknown};

const MAX_TEXT: usize = 1 << 20;
/// Programs that show their input and do not act on it.
const VIEWERS: &str = "head tail wc sort uniq grep rg less more cut column nl cat sed awk tr jq";
const DECLARATIONS: &str = "export local declare typeset readonly";

pub fn run_text(shell: &mut Shell, text: &str, language: Language, input: Option<&str>) -> String {
    if text.len() > MAX_TEXT {
        shell.findings.opaque("the command is longer than 1 MiB");
        return unknown();
    }
    if !shell.spend(512 + text.len() * 3) {
        return unknown();
    }
    let parsed = match language {
        Language::Posix => posix::parse(text),
        _ => powershell::parse(text, language),
    };
    if parsed.is_partial {
        shell.findings.opaque("the command cannot be parsed, or is too large or too deeply nested to follow");
    }
    let outer = replace(&mut shell.scope.language, language);
    let output = run_script(shell, &parsed.script, input);
    shell.scope.language = outer;
    output
}

fn run_script(shell: &mut Shell, script: &[Step], input: Option<&str>) -> String {
    shell.nested(|shell| {
        let (mut output, mut end, mut has_printed, traps) = (String::new(), 0, false, shell.traps.len());
        let mut tracker = DirectoryTracker::default();
        for pipeline in script.chunk_by(|_, next| next.joint == Joint::Pipe) {
            end += pipeline.len();
            let next = script.get(end);
            let before = (pipeline[0].joint == Joint::Or).then(|| shell.snapshot());
            let printed = tracker.follow(shell, &pipeline[0], next, |shell| match pipeline {
                [step] if next.is_none_or(|next| next.joint != Joint::Meanwhile) => run_step(shell, step, input),
                _ => run_pipeline(shell, pipeline, input),
            });
            before.into_iter().for_each(|before| forget_changed_variables(shell, before));
            let stops_on_failure = next.is_none_or(|next| {
                next.joint == Joint::And
                    || next.joint == Joint::Then && shell.scope.exits_on_error && pipeline[0].joint == Joint::Then
            });
            if !stops_on_failure || pipeline[0].joint == Joint::Or || pipeline.len() > 1 {
                shell.findings.act(Act::Uncertain);
            }
            // `$(which a || which b)` prints one word, so only the first answer is kept.
            let is_word = is_known(&printed) && printed.split_whitespace().count() == 1;
            if pipeline[0].joint == Joint::Or && has_printed && is_word && shell.wants_output {
                shell.findings.may_change_things();
            } else {
                has_printed = !printed.is_empty();
                output += &printed;
            }
        }
        for trap in shell.traps.split_off(traps) {
            run_text(shell, &trap, Language::Posix, None);
        }
        output
    })
}

fn run_pipeline(shell: &mut Shell, steps: &[Step], input: Option<&str>) -> String {
    let wanted = shell.wants_output;
    let last_actor = steps.iter().rposition(|step| !step.program().is_some_and(|name| listed(VIEWERS, name)));
    let mut stream = input.map(str::to_owned);
    for (index, step) in steps.iter().enumerate() {
        shell.wants_output = wanted || last_actor.is_some_and(|last| index < last);
        stream = Some(shell.subshell(|shell| run_step(shell, step, stream.as_deref())));
    }
    shell.wants_output = wanted;
    stream.unwrap_or_default()
}

fn run_step(shell: &mut Shell, step: &Step, input: Option<&str>) -> String {
    if !shell.spend(64 + input.map_or(0, str::len)) {
        return unknown();
    }
    let (mut redirected, mut files) = (None, Vec::new());
    for redirect in &step.redirects {
        match redirect {
            Redirect::Text(word) => redirected = Some(expand_text(shell, word)),
            Redirect::From(word) => {
                for file in expand_all(shell, std::slice::from_ref(word)) {
                    shell.read(&file);
                    redirected = shell.content(&file).or_else(|| (file != "/dev/null").then(unknown));
                }
            }
            Redirect::To { target, is_stdout, appends } => {
                for file in expand_all(shell, std::slice::from_ref(target)) {
                    if *appends {
                        shell.write(&file)
                    } else {
                        overwrite(shell, &file)
                    }
                    files.extend(is_stdout.then_some((file, *appends)));
                }
            }
        }
    }
    let output = run_command(shell, &step.command, redirected.as_deref().or(input));
    files.iter().for_each(|(file, appends)| shell.store(file, &output, *appends));
    if files.is_empty() && shell.spend(output.len()) { output } else { String::new() }
}

fn run_command(shell: &mut Shell, command: &Command, input: Option<&str>) -> String {
    match command {
        Command::Simple { assignments, words } => run_simple(shell, assignments, words, input),
        Command::Value(words) => {
            let values = words.iter().map(|word| expand_text(shell, word) + "\n").collect();
            if shell.scope.language == Language::Posix { String::new() } else { values }
        }
        Command::Group(script) => run_script(shell, script, input),
        Command::Subshell(script) => shell.subshell(|shell| run_script(shell, script, input)),
        Command::Branches(branches) => run_branches(shell, branches, input),
        Command::For { name, words, body } => {
            let items = expand_all(shell, words);
            shell.repeat(items.iter().map(String::as_str), |shell, item| {
                shell.assign_values(name, vec![item.to_owned()]);
                run_script(shell, body, input)
            })
        }
        Command::While(script) => match input {
            // With nothing to read now, the loop is still checked for what else it does.
            Some("") => run_script(shell, script, Some("/dev/null")),
            Some(lines) => shell.repeat(lines.lines(), |shell, line| run_script(shell, script, Some(line))),
            None => run_script(shell, script, None),
        },
        Command::Function { name, body } => {
            // An agent's shell keeps the function, so it can change what later commands do.
            shell.findings.may_change_things();
            shell.functions.insert(name.clone(), body.clone());
            String::new()
        }
    }
}

/// Runs every branch from the same directory, and goes on where the first branch that moves to an existing
/// directory ends.
fn run_branches(shell: &mut Shell, branches: &[Script], input: Option<&str>) -> String {
    let start = (shell.scope.cwd.clone(), shell.scope.knows_cwd);
    let (mut output, mut ends) = (String::new(), Vec::new());
    for branch in branches {
        output += &run_branch(shell, branch, input);
        let exists = (&shell.scope.cwd, shell.scope.knows_cwd) != (&start.0, start.1) && shell.exists(".");
        let end = (replace(&mut shell.scope.cwd, start.0.clone()), replace(&mut shell.scope.knows_cwd, start.1));
        ends.extend((end != start).then_some((exists, end)));
    }
    if let Some((_, end)) = ends.iter().min_by_key(|(exists, _)| !exists) {
        (shell.scope.cwd, shell.scope.knows_cwd) = end.clone();
        shell.scope.without_cd = (ends.len() == 1 && start.1).then_some((start.0, true));
    }
    output
}

fn run_branch(shell: &mut Shell, script: &Script, input: Option<&str>) -> String {
    let before = shell.snapshot();
    let output = run_script(shell, script, input);
    shell.findings.act(Act::Uncertain);
    forget_changed_variables(shell, before);
    output
}

/// A variable that has been changed by a step that may not run has either value afterwards.
fn forget_changed_variables(shell: &mut Shell, before: Scope) {
    for (name, old) in before.variables {
        if let Some(new) = shell.scope.variables.get_mut(&name)
            && !std::rc::Rc::ptr_eq(new, &old)
            && *new != old
            && !old.iter().all(String::is_empty)
        {
            *new = [unknown()].into();
        }
    }
}

fn run_simple(shell: &mut Shell, assignments: &[Assignment], words: &[Word], input: Option<&str>) -> String {
    let mut arguments = expand_all(shell, words);
    let is_declaration = arguments.first().is_some_and(|name| listed(DECLARATIONS, name));
    if arguments.is_empty() || is_declaration {
        for assignment in assignments {
            assign(shell, assignment);
            arguments.extend(is_declaration.then(|| assignment.name.clone()));
        }
        return call(shell, &arguments, input);
    }
    if assignments.is_empty() {
        return call(shell, &arguments, input);
    }
    // `IFS= read` is how a loop reads lines, and must keep what it sets.
    if arguments[0] == "read" {
        shell.subshell(|shell| assignments.iter().flat_map(|it| &it.values).for_each(|it| _ = expand_text(shell, it)));
        return call(shell, &arguments, input);
    }
    shell.findings.may_change_things();
    shell.subshell(|shell| {
        assignments.iter().for_each(|assignment| assign(shell, assignment));
        call(shell, &arguments, input)
    })
}

fn assign(shell: &mut Shell, assignment: &Assignment) {
    let Assignment { name, values, is_array, appends } = assignment;
    let mut all = if *appends { shell.variable(name).unwrap_or_default() } else { Vec::new() };
    shell.spend(all.iter().map(|value| value.len() + 1).sum());
    if *is_array {
        all.extend(expand_all(shell, values));
    } else {
        all = vec![all.concat() + &values.iter().map(|word| expand_text(shell, word)).collect::<String>()];
    }
    shell.assign_values(name, all);
}

/// Runs an alias, a function or a program.
pub fn call(shell: &mut Shell, arguments: &[String], input: Option<&str>) -> String {
    let Some((name, rest)) = arguments.split_first() else { return String::new() };
    // The definition may not be in force, as in a branch that was not taken, so the program counts too.
    if (shell.aliases.contains_key(name) || shell.functions.contains_key(name)) && shell.is_known_program(name) {
        shell.run_program(arguments, input);
    }
    // An alias does not apply inside itself.
    if let Some(alias) = shell.aliases.remove(name) {
        let text = rest.iter().fold(alias.clone(), |text, word| text + " " + &quote(word));
        let output = run_text(shell, &text, shell.scope.language, input);
        shell.aliases.insert(name.clone(), alias);
        return output;
    }
    let Some(body) = shell.functions.get(name).cloned() else { return shell.run_program(arguments, input) };
    let outer = shell.scope.variables.insert("@".into(), rest.into());
    let output = run_script(shell, &body, input);
    shell.scope.variables.remove("@");
    shell.scope.variables.extend(outer.map(|outer| ("@".into(), outer)));
    output
}
