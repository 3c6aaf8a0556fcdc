//! Programs that change files in place.

use super::call::Call;
use super::files::{Files, Role, reads, writes};
use super::handler::{Handler, Program};
use crate::effect::Reach;
use crate::parse::Language;
use crate::patch::patch_paths;
use crate::shell::Shell;
use crate::shell::deletion::{delete, overwrite};
use crate::text::{is_known, unknown};

pub const PROGRAMS: &[Program] = &[
    ("sed gsed", Handler::Acts(sed)),
    ("awk gawk mawk nawk", Handler::Acts(awk)),
    ("tee sponge", Handler::Prints(tee)),
    ("touch", Handler::Files(writes("-d -t -r --date --reference"))),
    ("truncate", Handler::Acts(truncate)),
    ("fallocate mkfifo", Handler::Files(writes("-l -o -m"))),
    ("chmod chattr", Handler::Acts(chmod)),
    ("chown chgrp", Handler::Files(writes("").after_subject("--reference"))),
    ("setfacl", Handler::Files(writes("-m -x"))),
    (
        "mkdir",
        Handler::Acts(|shell, call| call.options("-m --mode").operands.iter().for_each(|it| shell.make_directory(it))),
    ),
    ("dd", Handler::Prints(dd)),
    ("yq", Handler::Acts(yq)),
    (
        "sd",
        Handler::Acts(|shell, call| call.options("-f -n").operands_from(2).iter().for_each(|file| shell.write(file))),
    ),
    (
        "vi vim nvim ex ed nano pico emacs micro hx dos2unix unix2dos",
        Handler::Files(Files::new(Role::Edit, "-c --cmd -u --eval")),
    ),
    ("patch", Handler::Acts(patch)),
    ("apply_patch applypatch apply-patch", Handler::Acts(apply_patch)),
];

fn sed(shell: &mut Shell, call: &Call) {
    // The suffix of `-i` is attached to it, and on BSD is the next word.
    let in_place = |arg: &String| {
        let letters = arg.strip_prefix('-').unwrap_or_default().trim_start_matches(['n', 'E', 'r', 's', 'u', 'z']);
        letters.starts_with(['i', 'I']) || arg.starts_with("--i")
    };
    let is_suffix = |at: usize| at > 0 && call.args[at - 1] == "-i" && matches!(&*call.args[at], "" | ".bak" | ".orig");
    let kept = call.args.iter().enumerate().filter(|(at, arg)| !in_place(arg) && !is_suffix(*at));
    let args: Vec<String> = kept.map(|(_, arg)| arg.clone()).collect();
    let options = call.with_args(&args).options("-e --expression -f --file -l");
    let first_file = usize::from(!options.has("-e --expression -f --file"));
    let mut scripts = options.values("-e --expression");
    scripts.extend(options.operands.iter().take(first_file));
    for file in options.values("-f --file") {
        shell.findings.may_change_things();
        shell.read(file);
    }
    scripts.iter().for_each(|script| sed_script(shell, script));
    for file in options.operands_from(first_file) {
        shell.read(file);
        if args.len() < call.args.len() {
            shell.write(file);
        }
    }
}

/// Finds the commands that read or write a file, or run a program.
fn sed_script(shell: &mut Shell, script: &str) {
    let mut chars = script.chars();
    let skip_past = |chars: &mut std::str::Chars, delimiter: Option<char>| {
        while let Some(c) = chars.next().filter(|c| Some(*c) != delimiter) {
            if c == '\\' {
                chars.next();
            }
        }
    };
    while let Some(command) = chars.next() {
        match command {
            '/' => skip_past(&mut chars, Some('/')),
            '\\' | 's' | 'y' => {
                let delimiter = chars.next();
                (0..if command == '\\' { 1 } else { 2 }).for_each(|_| skip_past(&mut chars, delimiter));
                chars = chars.as_str().trim_start_matches(['g', 'i', 'I', 'p', 'm', 'M']).chars();
            }
            'a' | 'i' | 'c' | '#' => skip_past(&mut chars, Some('\n')),
            ':' | 'b' | 't' | 'T' => chars = chars.as_str().trim_start_matches(|c| c != ';' && c != '\n').chars(),
            'r' | 'R' | 'w' | 'W' | 'e' => {
                let (argument, rest) = chars.as_str().split_once('\n').unwrap_or((chars.as_str(), ""));
                match command {
                    'r' | 'R' => shell.read(argument.trim()),
                    'w' | 'W' => shell.write(argument.trim()),
                    _ => run_inner(shell, argument),
                }
                chars = rest.chars();
            }
            _ if !is_known(command.encode_utf8(&mut [0; 4])) => shell.findings.may_change_things(),
            _ => {}
        }
    }
}

fn run_inner(shell: &mut Shell, command: &str) {
    shell.findings.may_change_things();
    shell.subshell(|shell| shell.run_text(command, Language::Posix, None));
}

fn awk(shell: &mut Shell, call: &Call) {
    let options = call.options("-F -v -f --file -i --include -e --source");
    let first_file = usize::from(!options.has("-f --file -e --source"));
    options.values("-f --file").iter().for_each(|file| shell.read(file));
    for file in options.operands_from(first_file).iter().filter(|operand| !operand.contains('=')) {
        shell.read(file);
        if options.value("-i --include") == Some("inplace") {
            shell.write(file);
        }
    }
    if options.flags.iter().any(|(flag, _)| flag != "-F" && flag != "-v") {
        shell.findings.may_change_things();
    }
    let program = options.value("-e --source").or(options.operands.first().copied()).unwrap_or_default();
    // `>` also compares, so it counts only after a `print`.
    let prints_elsewhere =
        program.split_once("print").is_some_and(|(_, rest)| rest.replace("||", "").contains(['>', '|']));
    if prints_elsewhere
        || !is_known(program)
        || ["system", "getline", "@", "ARGV"].iter().any(|it| program.contains(it))
    {
        shell.findings.may_change_things();
        let pieces: Vec<&str> = program.split('"').collect();
        for (index, literal) in pieces.iter().enumerate().skip(1).step_by(2) {
            let (before, after) =
                (pieces[index - 1].trim_end(), pieces.get(index + 1).map_or("", |it| it.trim_start()));
            match before.chars().last() {
                _ if before.ends_with("system(") || after.starts_with("| getline") => run_inner(shell, literal),
                Some('|') if !before.ends_with("||") => run_inner(shell, literal),
                Some('>') if prints_elsewhere => shell.write(literal),
                Some('<') => shell.read(literal),
                _ => {}
            }
        }
    }
}

fn tee(shell: &mut Shell, call: &Call) -> String {
    let options = call.options("");
    let content = call.input.map_or_else(unknown, str::to_owned);
    for file in &options.operands {
        if options.has("-a --append") {
            shell.write(file)
        } else {
            overwrite(shell, file)
        }
        shell.store(file, &content, options.has("-a --append"));
    }
    content
}

fn truncate(shell: &mut Shell, call: &Call) {
    for file in call.options("-s --size -r --reference").operands {
        overwrite(shell, file);
        // Emptying whatever a pattern matches loses as much as deleting it.
        if shell.matched.contains(file) {
            delete(shell, file, Reach::Matched);
        }
    }
}

fn chmod(shell: &mut Shell, call: &Call) {
    // A mode such as `-x` looks like an option.
    let is_option = |arg: &&String| arg.starts_with("--") || matches!(&***arg, "-R" | "-v" | "-f" | "-c");
    let has_mode = !call.args.iter().any(|arg| arg.starts_with("--reference"));
    call.args.iter().filter(|arg| !is_option(arg)).skip(has_mode.into()).for_each(|file| shell.write(file));
}

fn dd(shell: &mut Shell, call: &Call) -> String {
    call.args.iter().filter_map(|arg| arg.strip_prefix("if=")).for_each(|file| shell.read(file));
    call.args.iter().filter_map(|arg| arg.strip_prefix("of=")).for_each(|file| overwrite(shell, file));
    call.derived_output()
}

fn yq(shell: &mut Shell, call: &Call) {
    let skipped = call.args.first().is_some_and(|first| matches!(&**first, "e" | "eval" | "ea" | "eval-all"));
    let call = call.with_args(&call.args[skipped.into()..]);
    let files = reads("-o -p -I --output-format --input-format");
    let options = call.options(files.valued);
    let role = if options.has("-i --inplace --in-place") { Role::Edit } else { Role::Read };
    // A lone operand is a file if there is one of that name, and otherwise the expression.
    let is_lone_file = matches!(options.operands[..], [file] if call.input.is_none() && shell.exists(file));
    Files { role, subject: (!is_lone_file).then_some(""), ..files }.apply(shell, &call);
}

fn patch(shell: &mut Shell, call: &Call) {
    let options = call.options("-p -i --input -o --output -d --directory -r -F");
    let patch_file = options.value("-i --input").or(options.operands.get(1).copied());
    patch_file.into_iter().for_each(|file| shell.read(file));
    if options.has("--dry-run") {
        return;
    }
    match options.value("-o --output").or(options.operands.first().copied()) {
        Some(file) => shell.write(file),
        None => {
            let diff = patch_file.and_then(|file| shell.content(file)).or(call.input.map(str::to_owned));
            apply_diff(
                shell,
                &diff.unwrap_or_default(),
                options.value("-p").and_then(|it| it.parse().ok()).unwrap_or(0),
            );
        }
    }
}

/// Records a write to each file in a unified diff, less `strip` leading directories.
pub fn apply_diff(shell: &mut Shell, diff: &str, strip: usize) {
    for (old, new) in diff.lines().zip(diff.lines().skip(1)) {
        let (Some(old), Some(new)) = (old.strip_prefix("--- "), new.strip_prefix("+++ ")) else { continue };
        let path = if new.starts_with("/dev/null") { old } else { new }.split('\t').next().unwrap_or_default();
        path.splitn(strip.saturating_add(1), '/').last().into_iter().for_each(|path| shell.write(path));
    }
}

fn apply_patch(shell: &mut Shell, call: &Call) {
    let patches = call.args.iter().map(String::as_str).chain(call.input);
    patches.flat_map(patch_paths).for_each(|path| shell.write(path));
}
