//! The commands of Git that read files, run commands, or print what later words use.

use super::place::{record, replacing, revision};
use crate::act::{Act, GitAct, Restore, Revision};
use crate::programs::call::Call;
use crate::programs::editors;
use crate::programs::shells::run_line;
use crate::shell::Shell;
use crate::text::{SOME, is_known, listed};

/// The options of `git commit` and its like that take a value.
pub const COMMIT_OPTIONS: &str = "-m --message -F --file -C -c -t --template --author --date --fixup --squash --trailer \
    --reuse-message --reedit-message --cleanup -X --strategy -x --exec --push-option";

const LOG_OPTIONS: &str =
    "-S -G -n -L --grep --author --format --pretty --since --until -o --output --output-directory";
const NAMES_ONLY: &str = "--stat --name-only --name-status --numstat --shortstat --quiet -s --no-patch -e -t";

pub fn read_operands(shell: &mut Shell, call: &Call) {
    let options = call.options("-L -t --contents");
    let files = options.operands.iter().copied().chain(options.value("--contents"));
    files.filter(|file| !file.starts_with(':')).for_each(|file| shell.read(file));
}

pub fn show(shell: &mut Shell, call: &Call) {
    let options = call.options(LOG_OPTIONS);
    options.values("-o --output").iter().filter(|_| call.name != "format-patch").for_each(|file| shell.write(file));
    let shows_content = options.has("-p -u --patch") || call.name != "log" && !options.has(NAMES_ONLY);
    let is_exclusion = |word: &str| [":!", ":^", ":("].iter().any(|prefix| word.starts_with(prefix));
    for word in options.operands.iter().filter(|word| shows_content && !is_exclusion(word)) {
        match word.split_once(':') {
            Some((source, path)) if shell.has_just_written(path) && shell.exists(path) => {
                shell.findings.retract(&Act::Overwrite(shell.resolve(path)));
                let source = (!source.is_empty()).then(|| revision(source));
                let restore = Restore { resets_index: false, ..replacing(&options, &[path], source) };
                if restore.puts_back() && options.operands.len() == 1 {
                    shell.findings.puts_back();
                }
                record(shell, GitAct::Restore(restore));
            }
            Some((_, path)) => shell.read(path.trim_start_matches(['0', '1', '2', '3', ':'])),
            None if word.contains("..") && !word.contains("../") => {}
            None => shell.read(word),
        }
    }
}

pub fn grep(shell: &mut Shell, call: &Call) {
    let options = call.options("-e -f -A -B -C -m --max-depth");
    let first_path = usize::from(!options.has("-e -f")).min(options.before_dashes.unwrap_or(1));
    let files = options.operands_from(first_path).iter().copied().chain(options.value("-f"));
    files.filter(|file| !file.starts_with(':')).for_each(|file| shell.read(file));
}

pub fn message(shell: &mut Shell, call: &Call) {
    call.options(COMMIT_OPTIONS).values("-F --file -t --template").iter().for_each(|file| shell.read(file));
}

pub fn apply(shell: &mut Shell, call: &Call) {
    let options = call.options("-p --directory --exclude --include");
    let mut diffs: Vec<String> = call.input.map(str::to_owned).into_iter().collect();
    for file in &options.operands {
        shell.read(file);
        diffs.extend(shell.content(file));
    }
    if !options.has("--check --stat --numstat --cached") {
        if options.has("-R --reverse") && diffs.iter().any(|diff| !is_known(diff)) {
            // The diff may hold any of the uncommitted changes.
            record(shell, GitAct::Restore(replacing(&options, &[], Some(Revision::head()))));
        }
        record(shell, GitAct::BringContent);
        let strip = options.value("-p").and_then(|count| count.parse().ok()).unwrap_or(1);
        diffs.iter().for_each(|diff| editors::apply_diff(shell, diff, strip));
    }
}

pub fn run_inner(shell: &mut Shell, call: &Call) {
    for line in call.options("-x --exec").values("-x --exec").iter().filter(|_| call.name == "rebase") {
        run_line(shell, line, None);
    }
    if call.name == "rebase" {
        return;
    }
    if let Some((_, rest)) = call.args.split_first().filter(|(action, _)| *action == "run") {
        shell.run_program(call.with_args(rest).leading_options("").rest, None);
    }
    shell.findings.act(Act::Unknown);
}

pub fn output(shell: &mut Shell, call: &Call) -> Option<String> {
    if !shell.wants_output || shell.scope.is_remote {
        return None;
    }
    let root = shell.world.root().to_string_lossy().into_owned();
    let words: Vec<&str> = call.args.iter().map(String::as_str).collect();
    match (call.name, &words[..]) {
        ("rev-parse", ["--show-toplevel"]) => Some(root),
        ("rev-parse", [.., flag]) if listed("--git-dir --git-common-dir --absolute-git-dir", flag) => {
            Some(format!("{root}/.git"))
        }
        ("rev-parse", [.., "--git-path", path]) => Some(format!("{root}/.git/{path}")),
        ("config", [.., key]) if key.eq_ignore_ascii_case("core.hookspath") => Some(format!("{root}/.git/hooks")),
        ("rev-parse", ["--abbrev-ref", "HEAD"])
        | ("branch", ["--show-current"])
        | ("symbolic-ref", ["--short", "HEAD"]) => Some(shell.branch()?.trim_start_matches("refs/heads/").to_owned()),
        ("ls-files", [directory] | ["-z" | "--", directory]) if shell.is_directory(directory) => {
            Some(format!("{directory}/{SOME}"))
        }
        ("ls-files" | "diff", _) if call.name == "ls-files" || words.contains(&"--name-only") => {
            Some(format!("./{SOME}"))
        }
        _ => None,
    }
}
