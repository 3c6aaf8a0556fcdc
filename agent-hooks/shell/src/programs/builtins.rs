//! The shell's own commands, which change what later words mean.

use std::mem::replace;
use std::path::PathBuf;

use super::call::Call;
use super::{Does, Program, hooks};
use crate::shell::{Language, Shell};
use crate::text::{is_known, unknown};

pub const PROGRAMS: &[Program] = &[
    ("cd pushd chdir set-location push-location", Does::Prints(cd)),
    ("popd pop-location", Does::Prints(popd)),
    ("exit return", Does::Prints(exit)),
    ("export declare typeset local readonly", Does::Prints(declare)),
    (
        "unset",
        Does::Acts(|shell, call| call.options("").operands.iter().for_each(|name| shell.assign_values(name, vec![]))),
    ),
    ("set", Does::Prints(set)),
    ("shift", Does::Prints(shift)),
    ("read mapfile readarray", Does::Prints(read)),
    ("alias", Does::Acts(alias)),
    (": true false test [ break continue wait sleep shopt umask ulimit }", Does::Prints(|_, _| String::new())),
    ("unalias hash jobs disown fg bg getopts let history dirs kill pkill killall clear", Does::Nothing),
];

fn cd(shell: &mut Shell, call: &Call) -> String {
    let home = shell.variable("HOME").map_or_else(unknown, |home| home.concat());
    let operands = call.options("").operands;
    let target =
        operands.into_iter().find(|word| shell.scope.language != Language::Cmd || !word.eq_ignore_ascii_case("/d"));
    let target = target.unwrap_or(&home);
    let here = (shell.scope.cwd.clone(), shell.scope.knows_cwd);
    if target == "-" {
        let previous = shell.scope.previous_directory.take();
        return go_back(shell, previous);
    }
    let is_missing = is_known(target) && here.1 && !shell.scope.is_remote && !shell.exists(target);
    // After a `cd` that is sure to fail, the next command runs where we are.
    if is_missing && shell.ignores_failure && shell.has_only_read() {
        return String::new();
    }
    let may_go_on_here = is_missing && !shell.scope.exits_on_error;
    let earlier = shell.scope.without_cd.take();
    shell.scope.without_cd = earlier.or(Some((here.0.clone(), false))).filter(|_| may_go_on_here);
    shell.scope.pushed_directories.extend(call.name.starts_with("push").then(|| here.clone()));
    shell.scope.previous_directory = Some(here);
    shell.change_directory(target);
    String::new()
}

fn popd(shell: &mut Shell, _: &Call) -> String {
    let pushed = shell.scope.pushed_directories.pop();
    go_back(shell, pushed)
}

fn go_back(shell: &mut Shell, to: Option<(PathBuf, bool)>) -> String {
    let scope = &mut shell.scope;
    let to = to.unwrap_or_else(|| (scope.cwd.clone(), false));
    scope.previous_directory = Some((replace(&mut scope.cwd, to.0), replace(&mut scope.knows_cwd, to.1)));
    scope.without_cd = None;
    String::new()
}

/// As in `cd DIR || exit`.
fn exit(shell: &mut Shell, _: &Call) -> String {
    shell.scope.without_cd = None;
    String::new()
}

fn declare(shell: &mut Shell, call: &Call) -> String {
    let options = call.options("");
    for (name, value) in options.operands.iter().filter_map(|word| word.split_once('=')) {
        shell.assign_values(name, vec![value.to_owned()]);
    }
    if call.name == "export" || options.has("-x") {
        shell.may_change_things();
        hooks::check_exported(shell);
    }
    String::new()
}

fn set(shell: &mut Shell, call: &Call) -> String {
    if shell.scope.language == Language::Cmd {
        call.args
            .join(" ")
            .split_once('=')
            .into_iter()
            .for_each(|(name, value)| shell.assign_values(name, vec![value.into()]));
        return String::new();
    }
    let options = call.leading_options("-o");
    shell.scope.exits_on_error |= options.has("-e") || options.value("-o") == Some("errexit");
    if options.has("-a") || options.value("-o") == Some("allexport") {
        shell.may_change_things();
    }
    if options.before_dashes.is_some() || options.rest.first().is_some_and(|first| !first.starts_with('+')) {
        shell.set("@", options.rest.to_vec());
    }
    String::new()
}

fn shift(shell: &mut Shell, call: &Call) -> String {
    let count = call.args.first().and_then(|count| count.parse().ok()).unwrap_or(1);
    if let Some(parameters) = shell.variable("@") {
        shell.spend(parameters.iter().map(|word| word.len() + 1).sum());
        shell.set("@", parameters.into_iter().skip(count).collect());
    }
    String::new()
}

fn read(shell: &mut Shell, call: &Call) -> String {
    let is_read = call.name == "read";
    let options = call.options(if is_read { "-d -p -t -n -N -u -a" } else { "-d -n -s -u" });
    let input = call.input.map_or_else(unknown, str::to_owned);
    let names =
        if options.operands.is_empty() { vec![options.value("-a").unwrap_or("REPLY")] } else { options.operands };
    for name in &names {
        let values = match names.len() {
            1 if is_read => vec![input.lines().next().unwrap_or_default().to_owned()],
            1 => input.lines().map(str::to_owned).collect(),
            _ => vec![unknown()],
        };
        shell.assign_values(name, values);
    }
    String::new()
}

fn alias(shell: &mut Shell, call: &Call) {
    let definitions = call.args.iter().filter_map(|word| word.split_once('='));
    shell.aliases.extend(definitions.map(|(name, text)| (name.to_owned(), text.to_owned())));
}
