//! Build tools and other programs that take paths, and what we assume of programs that we do not know.

use saf_rules::secrets::is_credential_path;

use super::call::Call;
use super::{Does, Program};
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
        Does::Anything,
    ),
    ("prettier eslint biome", Does::Acts(|shell, call| format(shell, call, call.options("").has("-w --write --fix")))),
    ("gofmt goimports shfmt", Does::Acts(|shell, call| format(shell, call, call.options("").has("-w")))),
    (
        "clang-format autopep8 yapf",
        Does::Acts(|shell, call| format(shell, call, call.options("").has("-i --in-place"))),
    ),
    (
        "black isort rustfmt",
        Does::Acts(|shell, call| format(shell, call, !call.options("").has("--check --diff --check-only"))),
    ),
];

/// Only files count as written: a formatter changes few of those in a directory.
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
            shell.contacts(word);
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
