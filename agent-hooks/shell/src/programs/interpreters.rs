//! Interpreters of other languages.

use super::call::Call;
use super::handler::{Handler, Program};
use super::{inline_code, tools};
use crate::act::Act;
use crate::shell::Shell;
use crate::text::{FETCHED, file_name, listed};

pub const PROGRAMS: &[Program] = &[
    ("python pypy py ipython", Handler::Acts(|shell, call| interpret(shell, call, "-c", "-m -W -X"))),
    (
        "node nodejs tsx ts-node zx",
        Handler::Acts(|shell, call| {
            interpret(shell, call, "-e --eval -p --print -pe", "-r --require --import --loader")
        }),
    ),
    ("bun deno", Handler::Acts(runtime)),
    ("ruby", Handler::Acts(|shell, call| interpret(shell, call, "-e", "-r -I"))),
    ("perl", Handler::Acts(|shell, call| interpret(shell, call, "-e -E", "-M -I"))),
    ("php", Handler::Acts(|shell, call| interpret(shell, call, "-r", "-d -c -S -t"))),
    ("lua rscript julia osascript elixir", Handler::Acts(|shell, call| interpret(shell, call, "-e", ""))),
];

/// Scripts that are a framework's command line.
const ENTRY_POINTS: &str = "manage.py artisan console rails rake";

/// `code_options` take the text of a program, and `valued` any other value.
fn interpret(shell: &mut Shell, call: &Call, code_options: &str, valued: &str) {
    if let Some(at) = call.args.iter().position(|arg| arg == "-m").filter(|_| valued.starts_with("-m"))
        && call.with_args(&call.args[..at]).leading_options(valued).rest.is_empty()
    {
        return module(shell, &call.args[at + 1..], call.input);
    }
    // The suffix in `-pi.bak` is not a cluster of options.
    let is_editor = listed("perl ruby", call.name);
    let unsuffixed = |arg: &String| match arg.split_once("i.") {
        Some((flags, _)) if is_editor && flags.starts_with('-') && flags.len() < 6 => format!("{flags}i"),
        _ => arg.clone(),
    };
    let args: Vec<String> = call.args.iter().map(unsuffixed).collect();
    let options = call.with_args(&args).leading_options(&format!("{code_options} {valued}"));
    options.values("--env-file").iter().for_each(|file| shell.mention(file));
    let code = options.values(code_options);
    match options.rest {
        files if !code.is_empty() => {
            inline_code::check(shell, &code.join("\n"), call.input);
            if !(is_editor && options.has("-i -n -p")) {
                return tools::mention_paths(shell, files);
            }
            files.iter().for_each(|file| shell.read(file));
            files.iter().filter(|_| options.has("-i")).for_each(|file| shell.write(file));
        }
        [file, args @ ..] if file != "-" && file != "/dev/stdin" => script(shell, call, file, args),
        _ => call.input.into_iter().for_each(|code| inline_code::check(shell, code, None)),
    }
}

fn script(shell: &mut Shell, call: &Call, file: &str, args: &[String]) {
    shell.read(file);
    if let Some(code) = shell.content(file) {
        inline_code::check(shell, &code, call.input);
    } else {
        shell.findings.act(Act::Unknown);
    }
    if listed(ENTRY_POINTS, file_name(file)) || file.contains("node_modules/.bin/") {
        shell.run_program(&[&[file_name(file).to_owned()], args].concat(), call.input);
    } else {
        tools::check_autonomy(shell, call);
        tools::mention_paths(shell, args);
    }
}

fn module(shell: &mut Shell, words: &[String], input: Option<&str>) {
    match words {
        [name, action, ..] if name == "dotenv" && listed("list get set unset", action) => shell.read(".env"),
        [name, args @ ..] if name == "json.tool" => {
            _ = shell.run_program(&[&["uniq".to_owned()], args].concat(), input)
        }
        _ => _ = shell.run_program(words, input),
    }
}

fn runtime(shell: &mut Shell, call: &Call) {
    let options = call.options("-e --eval -p --print");
    let operands = &options.operands[..];
    match (options.value("-e --eval -p --print"), operands) {
        (Some(code), _) | (None, &["eval", code, ..]) => inline_code::check(shell, code, call.input),
        (None, ["run", "-", ..] | ["-", ..] | []) => {
            call.input.into_iter().for_each(|code| inline_code::check(shell, code, None))
        }
        (None, ["run", url, ..] | [url, ..]) if url.starts_with("http") && url.contains("://") => {
            shell.findings.contacts(url);
            inline_code::check(shell, &FETCHED.to_string(), None);
        }
        _ => tools::mention_paths(shell, call.args),
    }
}
