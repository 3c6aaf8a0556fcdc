//! Programs that see names only, and whose output later commands often use.

use super::call::Call;
use super::{Does, Program};
use crate::shell::Shell;
use crate::text::{SOME, file_name, is_known, unescape, unknown};

pub const PROGRAMS: &[Program] = &[
    ("echo write-output", Does::Prints(echo)),
    ("printf", Does::Prints(printf)),
    (
        "pwd get-location",
        Does::Prints(|shell, _| shell.variable("PWD").map_or_else(unknown, |cwd| cwd.concat() + "\n")),
    ),
    ("ls", Does::Prints(ls)),
    ("mktemp", Does::Prints(mktemp)),
    ("dirname", Does::Prints(|_, call| each(call, |path| dirname(path).to_owned()))),
    ("basename", Does::Prints(basename)),
    ("realpath readlink resolve-path", Does::Prints(realpath)),
    ("which", Does::Prints(|_, call| each(call, str::to_owned))),
    ("tr", Does::Prints(tr)),
    (
        "stat du df eza exa lsd dir whereis type whoami id groups uname hostname arch nproc uptime free ps pgrep \
         lsof seq expr bc cal printenv locale getconf tty tput yes lscpu sw_vers netstat ss lsblk tokei cloc scc \
         man tldr",
        Does::Nothing,
    ),
];

fn each(call: &Call, show: impl Fn(&str) -> String) -> String {
    call.options("").operands.into_iter().map(|word| show(word) + "\n").collect()
}

fn echo(_: &mut Shell, call: &Call) -> String {
    let flags = call.args.iter().take_while(|arg| matches!(&***arg, "-n" | "-e" | "-E" | "-ne" | "-en")).count();
    let text = call.args[flags..].join(" ");
    (if call.args[..flags].iter().any(|flag| flag.contains('e')) { unescape(&text) } else { text }) + "\n"
}

fn printf(shell: &mut Shell, call: &Call) -> String {
    let (variable, args) = match call.args {
        [flag, name, rest @ ..] if flag == "-v" => (Some(name), rest),
        [dashes, rest @ ..] if dashes == "--" => (None, rest),
        args => (None, args),
    };
    let Some((format, values)) = args.split_first() else { return String::new() };
    let (format, mut values, mut output) = (unescape(format).replace('\0', "\n"), values.iter(), String::new());
    // The format is used again while values are left.
    while shell.spend(format.len() + 1) {
        let (left, mut chars) = (values.len(), format.chars());
        while let Some(c) = chars.next() {
            match (c == '%').then(|| chars.find(|c| c.is_alphabetic() || *c == '%')).flatten() {
                None | Some('%') => output.push(c),
                Some('b') => output.extend(values.next().map(|value| unescape(value))),
                Some(_) => output.extend(values.next().map(String::as_str)),
            }
        }
        if values.len() == 0 || values.len() == left {
            break;
        }
    }
    let Some(name) = variable else { return output };
    shell.assign_values(name, vec![output]);
    String::new()
}

fn ls(shell: &mut Shell, call: &Call) -> String {
    let options = call.options("-I --ignore");
    if !shell.wants_output || options.has("-l -R") {
        return unknown();
    }
    match options.operands[..] {
        [] | [_] if !options.has("-d") && shell.is_directory(options.operands.first().unwrap_or(&".")) => {
            let mut names = shell.list(options.operands.first().unwrap_or(&"."));
            names.retain(|name| !name.starts_with('.') || options.has("-a -A"));
            shell.matched.extend(names.iter().cloned());
            names.join("\n")
        }
        [] => SOME.into(),
        _ => options.operands.join("\n"),
    }
}

fn mktemp(shell: &mut Shell, call: &Call) -> String {
    let options = call.options("-p --suffix");
    let template = options.operands.first().filter(|_| !options.has("-t --tmpdir"));
    let path = match (options.value("-p --tmpdir"), template) {
        (None, Some(template)) => (*template).to_owned(),
        (Some(directory), _) => format!("{directory}/tmp.XXXXXXXXXX"),
        (None, None) => format!("{}/tmp.XXXXXXXXXX", shell.temporary_directory()),
    };
    if options.has("-d --directory") {
        shell.make_directory(&path)
    } else {
        shell.write(&path)
    }
    path + "\n"
}

fn dirname(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((directory, _)) => directory,
        None if is_known(path) => ".",
        None => path,
    }
}

fn basename(_: &mut Shell, call: &Call) -> String {
    let operands = call.options("").operands;
    let name = file_name(operands.first().unwrap_or(&""));
    operands.get(1).and_then(|suffix| name.strip_suffix(suffix)).unwrap_or(name).to_owned() + "\n"
}

fn realpath(shell: &mut Shell, call: &Call) -> String {
    let is_resolvable = |path: &str| is_known(path) && shell.scope.knows_cwd;
    each(call, |path| if is_resolvable(path) { shell.resolve(path).to_string_lossy().into() } else { path.to_owned() })
}

/// Changing separators keeps the words, and anything else may be a cipher.
fn tr(_: &mut Shell, call: &Call) -> String {
    let only_separators = call.options("").operands.iter().all(|set| !unescape(set).contains(char::is_alphanumeric));
    call.input.filter(|_| only_separators).map_or_else(|| call.derived_output(), str::to_owned)
}
