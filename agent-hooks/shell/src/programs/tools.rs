//! Build tools and other programs that take paths, and what we assume of programs that we do not know.

use saf_rules::autonomy;
use saf_rules::code::Code;
use saf_rules::secrets::is_credential_path;

use super::call::Call;
use super::handler::{Handler, Program};
use super::rule;
use crate::act::Act;
use crate::shell::Shell;
use crate::text::{is_known, listed};

/// Options whose value is prose, a pattern, or a file that is used and never shown.
const DATA_OPTIONS: &str = "-m --message --title --body -b --notes --description --comment -k --grep --search \
    --exclude --ignore --ignore-pattern --ignore-glob --exclude-dir --filter --query --jq --kubeconfig --private-key \
    --key-file --identity-file --signing-key";

pub const PROGRAMS: &[Program] = &[
    (
        "npm pnpm yarn cargo rustc rustup go pip uv poetry pytest make just gradle gradlew mvn dotnet tsc \
         terraform tofu helm gh aws gcloud az brew systemctl",
        Handler::Anything,
    ),
    (
        "prettier eslint biome",
        Handler::Acts(|shell, call| format(shell, call, call.options("").has("-w --write --fix"))),
    ),
    ("gofmt goimports shfmt", Handler::Acts(|shell, call| format(shell, call, call.options("").has("-w")))),
    (
        "clang-format autopep8 yapf",
        Handler::Acts(|shell, call| format(shell, call, call.options("").has("-i --in-place"))),
    ),
    (
        "black isort rustfmt",
        Handler::Acts(|shell, call| format(shell, call, !call.options("").has("--check --diff --check-only"))),
    ),
];

/// Calls that run a project's own script, or drive Git.
const SCRIPTS: &[(&str, &str)] = &[
    ("make just", "?*"),
    ("npm pnpm yarn bun deno", "run|run-script|task|version"),
    ("cargo go", "run|release"),
    ("gh", "pr|repo checkout|sync|merge"),
];
/// Targets and scripts that, by their names, only build or check.
const ROUTINE_TARGETS: &str = "all build check clean compile fmt format install lint test tests typecheck";
/// Programs that only build, check or format, and that need no entry in another table.
const ROUTINE_PROGRAMS: &str = "ruff mypy pyright flake8 pylint tox nox coverage unittest venv compileall py_compile \
    jest vitest mocha playwright vite webpack next cc gcc g++ clang clang++ cmake ctest ninja javac rspec rubocop \
    phpunit golangci-lint shellcheck";

/// Notes a call that may change a repository in ways that its words do not show.
pub fn note_script(shell: &mut Shell, call: &Call, is_known_program: bool) {
    let is_routine = |arg: &String| arg.split(':').next().is_some_and(|name| listed(ROUTINE_TARGETS, name));
    let is_script = match SCRIPTS.iter().find(|(names, _)| listed(names, call.name)) {
        Some((_, pattern)) => rule::matches(pattern, call.args) && !call.args.iter().any(is_routine),
        None => !is_known_program && !listed(ROUTINE_PROGRAMS, call.name),
    };
    if is_script {
        shell.findings.act(Act::Unknown);
    }
}

/// A directory that is named does not count as written, since a formatter changes few of the files in it.
fn format(shell: &mut Shell, call: &Call, writes: bool) {
    mention_paths(shell, call.args);
    for file in
        call.options("-c --config --ignore-path --config-path --settings-path").operands.iter().filter(|_| writes)
    {
        if shell.exists(file) && !shell.is_directory(file) {
            shell.write(file);
        }
    }
}

/// Records the words that may be paths, also as in `--file=PATH`, `key=@PATH` and `PATH:/mounted`.
pub fn mention_paths(shell: &mut Shell, args: &[String]) {
    let mut words = args.iter();
    while let Some(word) = words.next() {
        if listed(DATA_OPTIONS, word) {
            words.next();
        } else if word.starts_with("http://") || word.starts_with("https://") {
            shell.findings.contacts(word);
        } else if !word.contains(char::is_whitespace) && !word.contains("://") {
            let (key, value) = word.split_once('=').unwrap_or(("", word));
            for piece in value.split(['=', '@', ',']).flat_map(split_mount).filter(|_| !listed(DATA_OPTIONS, key)) {
                // A field's path, such as `.Config.Env`, looks like a file's name.
                let is_field = piece.rfind('.').is_some_and(|dot| dot > 0)
                    && piece.to_lowercase().ends_with(".env")
                    && !piece.contains(['/', '\\']);
                if (is_credential_path(piece)
                    || is_known(piece) && !piece.starts_with('-') && piece.contains(['/', '.', '\\']))
                    && (!is_field || shell.exists(piece))
                {
                    shell.mention(piece);
                }
            }
        }
    }
}

/// Splits at colons, but not at that of a drive.
fn split_mount(word: &str) -> impl Iterator<Item = &str> {
    let has_drive = matches!(word.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic());
    word.split(move |c| c == ':' && !has_drive)
}

/// Records a flag that starts an agent without its permission checks.
pub fn check_autonomy(shell: &mut Shell, call: &Call) {
    // YOLO is also a family of vision models.
    let is_agents = |flag: &&str| *flag != "--yolo" || autonomy::is_agent(call.name);
    if let Some(flag) = autonomy::unrestricted_flag(call.name, call.args).filter(is_agents) {
        let what = format!("`{} {flag}` starts an agent with its permission checks off", call.name);
        shell.findings.hazard(Code::UnrestrictedAutonomy, what);
    }
}
