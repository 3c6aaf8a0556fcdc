//! The commands of Git that take uncommitted changes into the index, a commit or a stash.

use super::content::{self, COMMIT_OPTIONS};
use super::place::{pathspecs, record, record_unknown};
use crate::act::{Act, GitAct, Selection};
use crate::programs::call::Call;
use crate::shell::Shell;

fn selection(shell: &Shell, pathspecs: Vec<String>, has_untracked: bool) -> Selection {
    Selection { is_by_pattern: pathspecs.iter().any(|word| shell.matched.contains(word)), pathspecs, has_untracked }
}

pub fn add(shell: &mut Shell, call: &Call) {
    content::read_operands(shell, call);
    let options = call.options("--pathspec-from-file");
    let takes_nothing = options.operands.is_empty() && !options.has("-A --all -u --update --pathspec-from-file");
    if takes_nothing || options.has("-n --dry-run") {
        return;
    }
    let files = selection(shell, pathspecs(&options, &options.operands), !options.has("-u --update"));
    record(shell, GitAct::Stage(files));
    // Ignored files become tracked ones, or only a part of each file is staged.
    if options.has("-f --force -p --patch -i --interactive -e --edit -N --intent-to-add") {
        record(shell, GitAct::BringContent);
    }
}

pub fn commit(shell: &mut Shell, call: &Call) {
    content::message(shell, call);
    // The letters after `-u` or `-S` are a value, as in `-uall`.
    let args = Vec::from_iter(call.args.iter().filter(|arg| !arg.starts_with("-u") && !arg.starts_with("-S")).cloned());
    let options = call.with_args(&args).options(COMMIT_OPTIONS);
    if options.has("--dry-run") {
        return;
    }
    let has_paths = !options.operands.is_empty() || options.has("--pathspec-from-file");
    if has_paths || options.has("-a --all") {
        let files = selection(shell, pathspecs(&options, &options.operands), false);
        record(shell, GitAct::Stage(files));
    }
    record(shell, GitAct::Commit { is_partial: has_paths || options.has("-p --patch --interactive -o --only") });
}

pub fn stash(shell: &mut Shell, call: &Call) {
    let (action, args) = match call.args.split_first() {
        Some((action, args)) if !action.starts_with('-') => (action.as_str(), args),
        _ => ("push", call.args),
    };
    let call = call.with_args(args);
    let options = call.options("-m --message --pathspec-from-file");
    match (action, options.operands.first().map_or(Some(0), |word| position(word))) {
        ("show", _) => content::show(shell, &call),
        ("push" | "save", _) => {
            let paths = if action == "push" { &options.operands[..] } else { &[] };
            let pathspecs = pathspecs(&options, paths);
            let is_partial = options.has("-p --patch -k --keep-index -S --staged --pathspec-from-file")
                || pathspecs.len() < paths.len();
            let has_untracked = options.has_abbreviated("-u --include-untracked -a --all");
            record(shell, GitAct::Stash { files: selection(shell, pathspecs, has_untracked), is_partial });
            // Which ignored files it takes is not followed.
            if options.has("-a --all") {
                shell.findings.act(Act::Unknown);
            }
        }
        ("apply", Some(position)) => record(shell, GitAct::ApplyStash(position)),
        ("pop", Some(position)) => record(shell, GitAct::PopStash(position)),
        ("drop", Some(position)) => record(shell, GitAct::DropStash(position)),
        ("drop", None) => record_unknown(shell, "stash drop"),
        ("clear", _) => record(shell, GitAct::ClearStashes),
        ("list" | "create", _) => {}
        _ => shell.findings.act(Act::Unknown),
    }
}

/// Reads `2` or `stash@{2}`.
fn position(word: &str) -> Option<usize> {
    let braced = word.trim_start_matches("refs/").strip_prefix("stash@{").and_then(|rest| rest.strip_suffix('}'));
    braced.unwrap_or(word).parse().ok()
}
