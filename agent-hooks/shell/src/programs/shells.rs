//! Shells, and the builtins that run text.

use saf_rules::code::Code;

use super::call::Call;
use super::handler::{Handler, Program};
use super::tools;
use crate::effect::Effect;
use crate::parse::Language;
use crate::shell::Shell;
use crate::text::{FETCHED, decode_base64, is_known, listed, quote, unknown};

pub const PROGRAMS: &[Program] = &[
    ("sh bash zsh dash ksh ash mksh fish csh tcsh", Handler::Runs(posix_shell)),
    ("eval", Handler::Runs(|shell, call| shell.run_text(&call.args.join(" "), Language::Posix, call.input))),
    ("source .", Handler::Prints(source)),
    ("trap", Handler::Runs(trap)),
    ("su runuser script sg", Handler::Prints(with_command_option)),
    (
        "watch",
        Handler::Runs(|shell, call| run_line(shell, &call.leading_options("-n --interval").rest.join(" "), None)),
    ),
    ("at batch", Handler::Prints(|shell, call| run_line(shell, call.input.unwrap_or_default(), None))),
    ("tmux screen", Handler::Acts(multiplexer)),
    ("concurrently", Handler::Acts(concurrently)),
    ("pwsh powershell", Handler::Runs(powershell)),
    ("invoke-expression iex", Handler::Runs(invoke_expression)),
    ("cmd", Handler::Runs(cmd)),
    (
        "ssh-agent pyenv rbenv nodenv goenv jenv fnm zoxide starship dircolors opam register-python-argcomplete",
        Handler::Nothing,
    ),
];

/// Programs that print settings for a shell to evaluate, each with the word that asks for them, if one must.
const SETUP_IDIOMS: &[(&str, &str)] = &[
    ("ssh-agent dircolors register-python-argcomplete", ""),
    ("pyenv rbenv nodenv goenv jenv zoxide starship", "init virtualenv-init"),
    ("fnm opam docker-machine minikube go poetry pdm", "env docker-env venv"),
    ("conda mamba micromamba pixi", "shell shell.bash shell.zsh shell.posix shell-hook"),
    ("direnv mise rtx", "hook export activate env"),
    ("brew devbox", "shellenv"),
    ("kubectl helm gh npm pip rustup uv saf", "completion completions generate-shell-completion"),
];

pub fn prints_setup(call: &Call) -> bool {
    let first = call.args.first().map_or("", String::as_str);
    SETUP_IDIOMS
        .iter()
        .any(|(programs, words)| listed(programs, call.name) && (words.is_empty() || listed(words, first)))
}

/// Runs `text` in a new POSIX shell.
pub fn run_line(shell: &mut Shell, text: &str, input: Option<&str>) -> String {
    shell.subshell(|shell| shell.run_text(text, Language::Posix, input))
}

fn posix_shell(shell: &mut Shell, call: &Call) -> String {
    let options = call.leading_options("-o -O --rcfile --init-file");
    let rest = options.rest.strip_prefix(&["-".to_owned()]).unwrap_or(options.rest);
    if options.has("--version --help") {
        return unknown();
    }
    if options.has("--rcfile --init-file -i") {
        shell.findings.may_change_things();
    }
    if options.has("-n") {
        rest.iter().take(1).for_each(|file| shell.read(file));
        return String::new();
    }
    shell.subshell(|shell| match rest {
        [text, parameters @ ..] if options.has("-c --command") => {
            shell.scope.set("@", parameters.get(1..).unwrap_or_default().to_vec());
            parameters.iter().take(1).for_each(|name| shell.scope.set("0", vec![name.clone()]));
            shell.run_text(text, Language::Posix, call.input)
        }
        [file, parameters @ ..] if !options.has("-s") && file != "/dev/stdin" => {
            tools::check_autonomy(shell, call);
            tools::mention_paths(shell, parameters);
            shell.scope.set("@", parameters.to_vec());
            shell.run_file(file, Language::Posix, call.input)
        }
        _ => run_input(shell, call, Language::Posix),
    })
}

fn run_input(shell: &mut Shell, call: &Call, language: Language) -> String {
    let Some(text) = call.input else {
        // What is typed into it later is never shown to us.
        shell.findings.may_change_things();
        return unknown();
    };
    shell.run_text(text, language, None)
}

fn source(shell: &mut Shell, call: &Call) -> String {
    match call.args.first().map(String::as_str) {
        Some("/dev/stdin") => run_input(shell, call, Language::Posix),
        Some(file) => shell.run_file(file, shell.scope.language, call.input),
        None => String::new(),
    }
}

/// Follows `./script` if the command itself wrote or downloaded it.
pub fn run_written_file(shell: &mut Shell, call: &Call) {
    let Some(content) = shell.content(call.program) else { return };
    let interpreter = content.lines().next().filter(|line| line.starts_with("#!")).unwrap_or("sh");
    let interpreter = interpreter.split([' ', '/']).rfind(|word| !word.starts_with('-')).unwrap_or("sh");
    if content.contains(FETCHED) {
        shell.findings.opaque(format!("`{}` is run straight from a download", call.program));
    } else if is_known(&content) || content.len() > 8 {
        shell.run_program(&[&[interpreter.to_owned(), call.program.to_owned()], call.args].concat(), call.input);
    }
}

fn trap(shell: &mut Shell, call: &Call) -> String {
    if let [text, _, ..] = call.leading_options("").rest
        && text != "-"
    {
        shell.traps.push(text.clone());
    }
    String::new()
}

fn with_command_option(shell: &mut Shell, call: &Call) -> String {
    match call.options("-c --command -s -u -g").value("-c --command") {
        Some(text) => run_line(shell, text, call.input),
        None if call.args.contains(&"--".to_owned()) => shell.run_program(call.split_at_dashes().1, call.input),
        None => shell.subshell(|shell| run_input(shell, call, Language::Posix)),
    }
}

fn multiplexer(shell: &mut Shell, call: &Call) {
    let starts = "new new-session new-window neww split-window splitw send send-keys run-shell respawn-pane";
    let args = match call.args.iter().position(|arg| listed(starts, arg)) {
        Some(at) => &call.args[at + 1..],
        None if call.name == "screen" && !call.options("").has("-X -r -l") => call.args,
        None => return,
    };
    let words = call.with_args(args).leading_options("-s -t -n -c -x -y -e -S").rest;
    let words: Vec<&str> = words.iter().map(String::as_str).filter(|word| !listed("Enter C-m C-c", word)).collect();
    let line =
        if words.len() == 1 { words.concat() } else { words.into_iter().map(quote).collect::<Vec<_>>().join(" ") };
    let earlier = shell.findings.effects().len();
    run_line(shell, &line, None);
    // A server that is running already starts the command, which then cannot tell that an agent types into it.
    let is_watch =
        |it: &Effect| matches!(it, Effect::Saf(saf) if saf.operands(&[]) == [Some("board")] && saf.has("--watch"));
    if shell.findings.effects().iter().skip(earlier).any(is_watch) {
        shell
            .findings
            .hazard(Code::HumanOnly, format!("`saf board --watch` in {} takes a person's answers", call.name));
    }
}

fn concurrently(shell: &mut Shell, call: &Call) {
    for line in call.options("-n --names -c --prefix-colors -p --prefix -s --success").operands {
        run_line(shell, line, None);
    }
}

fn powershell(shell: &mut Shell, call: &Call) -> String {
    shell.subshell(|shell| {
        let mut words = call.args.iter();
        loop {
            let rest = words.as_slice();
            let Some(word) = words.next() else { return run_input(shell, call, Language::PowerShell) };
            let flag = word.to_ascii_lowercase();
            let is = |name: &str| flag.len() > 1 && name.starts_with(&flag);
            let next = words.as_slice().first().map_or("", String::as_str);
            match flag.as_str() {
                "-" => {}
                _ if is("-command") && next == "-" => {}
                _ if is("-command") => {
                    return shell.run_text(&words.as_slice().join(" "), Language::PowerShell, call.input);
                }
                _ if is("-file") => return shell.run_file(next, Language::PowerShell, call.input),
                _ if is("-encodedcommand") || flag == "-ec" => return run_encoded(shell, next),
                _ if is("-executionpolicy") || is("-windowstyle") || is("-workingdirectory") || flag == "-ep" => {
                    _ = words.next()
                }
                _ if flag.starts_with('-') => {}
                _ if flag.ends_with(".ps1") => return shell.run_file(word, Language::PowerShell, call.input),
                _ => return shell.run_text(&rest.join(" "), Language::PowerShell, call.input),
            }
        }
    })
}

fn run_encoded(shell: &mut Shell, encoded: &str) -> String {
    shell.findings.opaque("`-EncodedCommand` runs encoded text");
    let bytes = decode_base64(encoded).unwrap_or_default();
    let units: Vec<u16> = bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)).collect();
    shell.run_text(&String::from_utf16_lossy(&units), Language::PowerShell, None)
}

fn invoke_expression(shell: &mut Shell, call: &Call) -> String {
    // In a POSIX shell, `iex` is also Elixir's prompt.
    if call.name == "iex"
        && shell.scope.language == Language::Posix
        && call.input.is_none()
        && call.args.iter().all(|it| is_known(it))
    {
        shell.findings.may_change_things();
        return unknown();
    }
    let text = call.args.iter().find(|arg| !arg.starts_with('-')).map(String::as_str).or(call.input);
    shell.run_text(text.unwrap_or_default(), Language::PowerShell, None)
}

fn cmd(shell: &mut Shell, call: &Call) -> String {
    let start = call.args.iter().position(|arg| listed("/c /k //c", &arg.to_ascii_lowercase()));
    shell.subshell(|shell| match start {
        Some(at) => shell.run_text(&call.args[at + 1..].join(" "), Language::Cmd, call.input),
        None => run_input(shell, call, Language::Cmd),
    })
}
