//! The commands of Git that change files.

use saf_rules::action::Reach;

use super::place::{pathspecs, record, record_unknown, replacing, revision};
use super::refs::set_branch;
use crate::act::{Act, GitAct, RefChange, Restore, Revision};
use crate::programs::call::{Call, Options};
use crate::programs::copies::{self, Way};
use crate::programs::shells::run_line;
use crate::shell::{Shell, glob};
use crate::text::{SOME, is_known};

fn replace_all(shell: &mut Shell, options: &Options, source: &str) {
    record(shell, GitAct::Restore(replacing(options, &[], Some(revision(source)))));
}

fn replace_paths(shell: &mut Shell, paths: &[&str], restore: Restore) {
    for path in paths.iter().filter(|path| !path.starts_with(':') && !path.contains('*')) {
        // Where a directory has been deleted, the path looks like a file's, and is put back like one.
        if !shell.is_directory(path) && (is_known(path) || !restore.puts_back()) {
            shell.write(path);
            if restore.puts_back() && shell.has_just_written(path) {
                shell.findings.puts_back();
            }
        }
    }
    record(shell, GitAct::Restore(restore));
}

pub fn reset(shell: &mut Shell, call: &Call) {
    let options = call.options("--pathspec-from-file");
    let first = options.operands.first().copied().filter(|_| options.before_dashes != Some(0));
    let set_head = |to: &str, how| GitAct::SetRef { name: "HEAD".to_owned(), to: revision(to), how };
    let moves_head = |to: &&str| !matches!(*to, "HEAD" | "@");
    if options.has_abbreviated("--hard") {
        shell.findings.resets_hard();
        replace_all(shell, &options, first.unwrap_or("HEAD"));
    }
    if options.has_abbreviated("--merge") {
        let staged = replacing(&options, &[], Some(Revision::head()));
        record(shell, GitAct::Restore(Restore { keeps_unstaged: true, spares_conflicts: true, ..staged }));
    }
    if options.has_abbreviated("--hard --keep --merge") {
        return first.into_iter().filter(moves_head).for_each(|to| record(shell, set_head(to, RefChange::Force)));
    }
    record(shell, GitAct::Unstage);
    if let Some(to) = first.filter(moves_head).filter(|first| options.operands.len() == 1 && !shell.exists(first)) {
        record(shell, set_head(to, RefChange::Uncommit));
    }
}

pub fn checkout(shell: &mut Shell, call: &Call) {
    let options = call.options("-b -B --orphan --conflict --pathspec-from-file");
    let paths = match (options.before_dashes, &options.operands[..]) {
        (Some(revisions), _) => options.operands_from(revisions),
        _ if options.has("-b -B --orphan --detach -t --track") => &[],
        (None, [first, ..]) if is_path(shell, first) => &options.operands,
        _ => options.operands_from(1),
    };
    if !paths.is_empty() || options.has("-p --patch --pathspec-from-file") {
        let source = options.operands.first().filter(|_| paths.len() < options.operands.len());
        replace_paths(shell, paths, replacing(&options, paths, source.map(|source| revision(source))));
    } else {
        change_branch(shell, &options, "-b --orphan", "-B");
    }
}

fn is_path(shell: &mut Shell, word: &str) -> bool {
    let is_pathspec = word.contains(['*', SOME]) || word.starts_with(':') || word == ".";
    is_pathspec || is_known(word) && shell.exists(word) && !shell.world.is_revision(word)
}

pub fn switch(shell: &mut Shell, call: &Call) {
    let options = call.options("-c -C --create --force-create --orphan");
    change_branch(shell, &options, "-c --create --orphan", "-C --force-create");
}

/// `creating` and `resetting` are the options that name a branch to make, the latter even if it exists.
fn change_branch(shell: &mut Shell, options: &Options, creating: &str, resetting: &str) {
    let start = options.operands.first().copied();
    // `--force` is also the start of `--force-create`.
    if options.has("-f") || options.has_abbreviated("--force --discard-changes") {
        replace_all(shell, options, start.unwrap_or("HEAD"));
    }
    let made = [(resetting, RefChange::Force), (creating, RefChange::Create)];
    let made = made.into_iter().find_map(|(names, how)| Some((options.value(names)?, how)));
    if let Some((name, how)) = made.filter(|_| !options.has("--orphan")) {
        set_branch(shell, name, start.unwrap_or("HEAD"), how);
    }
    let branch = made.map(|(name, _)| name).or(start);
    match branch {
        _ if options.has("-d --detach") => record(shell, GitAct::Switch(Revision::Unknown)),
        Some("HEAD") | None => {}
        Some(branch) => record(shell, GitAct::Switch(revision(branch))),
    }
    shell.switched_to = branch.map(str::to_owned).or(shell.switched_to.take());
}

pub fn restore(shell: &mut Shell, call: &Call) {
    let options = call.options("-s --source --pathspec-from-file");
    let resets_index = options.has_abbreviated("-S --staged");
    if resets_index && !options.has_abbreviated("-W --worktree") {
        return record(shell, GitAct::Unstage);
    }
    let source = options.value("-s --source").or(resets_index.then_some("HEAD")).map(revision);
    replace_paths(shell, &options.operands, Restore { resets_index, ..replacing(&options, &options.operands, source) });
}

pub fn checkout_index(shell: &mut Shell, call: &Call) {
    let options = call.options("--prefix");
    if options.has_abbreviated("-f --force") && !options.has("--prefix --temp") {
        record(shell, GitAct::Restore(replacing(&options, &options.operands, None)));
    }
}

pub fn read_tree(shell: &mut Shell, call: &Call) {
    let options = call.options("");
    match options.operands.last() {
        _ if options.has_abbreviated("-n --dry-run") => {}
        Some(source) if options.has("-u") => replace_all(shell, &options, source),
        None if options.has("-u") => record_unknown(shell, "read-tree"),
        _ => record(shell, GitAct::BringContent),
    }
}

pub fn update_index(shell: &mut Shell, call: &Call) {
    if call.options("").has("--no-skip-worktree") {
        record(shell, GitAct::BringContent);
    }
}

pub fn clean(shell: &mut Shell, call: &Call) {
    let options = call.options("-e --exclude");
    if options.has_abbreviated("-n --dry-run") && !options.has("--no-dry-run") {
        return;
    }
    let mut args = Vec::new();
    for (flag, value) in &options.flags {
        match (flag.as_str(), value) {
            ("-d" | "-x" | "-X" | "-f", _) => args.push(flag.clone()),
            (long, _) if long.starts_with("--f") => args.push("-f".to_owned()),
            // With `-X`, a pattern adds to what goes.
            (_, Some(pattern)) if !is_known(pattern) => return record_unknown(shell, "clean"),
            (_, Some(pattern)) => args.push(format!("--exclude={pattern}")),
            _ => {}
        }
    }
    let paths = pathspecs(&options, &options.operands);
    if paths.len() < options.operands.len() {
        return record_unknown(shell, "clean");
    }
    record(shell, GitAct::Clean([args, vec!["--".to_owned()], paths].concat()));
}

pub fn rm(shell: &mut Shell, call: &Call) {
    let options = call.options("--pathspec-from-file");
    if options.has_abbreviated("-n --dry-run") {
        return;
    }
    if options.has_abbreviated("--cached") {
        return record(shell, GitAct::BringContent);
    }
    // Unless forced, Git removes only what it can bring back.
    if options.has_abbreviated("-f --force") {
        let restore = replacing(&options, &options.operands, Some(Revision::head()));
        record(shell, GitAct::Restore(Restore { is_removal: true, enters_submodules: Some(true), ..restore }));
    }
    for pattern in &options.operands {
        glob::expand(shell, pattern).iter().for_each(|path| shell.move_away(path));
    }
}

pub fn mv(shell: &mut Shell, call: &Call) {
    let options = call.options("");
    if !options.has("-n --dry-run") {
        copies::transfer(shell, &options, Way::Move);
    }
}

/// A new worktree is usually beside this one, and is no write to either.
pub fn worktree(shell: &mut Shell, call: &Call) {
    let options = call.options("-b -B --reason");
    let is_forced = options.has_abbreviated("-f --force");
    match options.operands[..] {
        ["add", directory, ref start @ ..] => {
            if let Some(name) = options.value("-B") {
                set_branch(shell, name, start.first().unwrap_or(&"HEAD"), RefChange::Force);
            }
            shell.assume_directory(directory);
            record(shell, GitAct::AddWorktree(shell.resolve(directory)));
        }
        ["remove", name, ..] => match shell.locate(name) {
            Some(path) => record(shell, GitAct::RemoveWorktree { path, name: name.to_owned(), is_forced }),
            None if is_forced => record_unknown(shell, "worktree remove --force"),
            None => {}
        },
        ["move", ..] => shell.findings.act(Act::Unknown),
        _ => {}
    }
}

pub fn init(shell: &mut Shell, call: &Call) {
    let options = call.options("-b --initial-branch --template --separate-git-dir --object-format --ref-format");
    let directory = options.operands.first().unwrap_or(&".");
    if let Some(path) = shell.locate(directory) {
        shell.assume_directory(directory);
        record(shell, GitAct::Init(path));
    }
}

pub fn submodule(shell: &mut Shell, call: &Call) {
    let Some((action, rest)) = call.leading_options("").rest.split_first() else { return };
    let inner = call.with_args(rest);
    let options = inner.options("--depth --jobs -j --reference");
    let is_forced = options.has_abbreviated("-f --force") && matches!(action.as_str(), "update" | "deinit");
    if action != "foreach" && !is_forced {
        return;
    }
    let Some(here) = shell.locate(".") else {
        return if is_forced { record_unknown(shell, "submodule") } else { run_in_submodules(shell, &inner, &[]) };
    };
    let mut submodules = shell.world.submodules(&here);
    if !is_forced {
        return run_in_submodules(shell, &inner, &submodules);
    }
    // A pathspec that is more than a plain path may mean any of them.
    let is_plain = |word: &&str| is_known(word) && !word.contains([':', '*', '?', '[']) && !word.contains("..");
    if !options.operands.is_empty() && options.operands.iter().all(is_plain) {
        submodules.retain(|path| options.operands.iter().any(|word| path.starts_with(shell.resolve(word))));
    }
    for path in submodules {
        if action == "deinit" {
            shell.findings.act(Act::Remove(path, Reach::Recursive));
        } else {
            shell.subshell(|shell| {
                shell.change_directory(&path.to_string_lossy());
                replace_all(shell, &options, "HEAD");
            });
        }
    }
}

fn run_in_submodules(shell: &mut Shell, call: &Call, submodules: &[std::path::PathBuf]) {
    let line = call.leading_options("").rest.join(" ");
    for path in submodules {
        shell.subshell(|shell| {
            shell.change_directory(&path.to_string_lossy());
            run_line(shell, &line, None)
        });
    }
    // An earlier part of the command may yet check some out.
    if submodules.is_empty() {
        shell.subshell(|shell| {
            shell.scope.knows_cwd = false;
            run_line(shell, &line, None)
        });
    }
}
