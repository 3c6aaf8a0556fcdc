//! The commands of Git that change files, or drop what only this clone has.

use saf_rules::code::Code;

use crate::effect::Reach;
use crate::programs::call::Call;
use crate::programs::copies::{self, Way};
use crate::shell::Shell;
use crate::text::{SOME, is_known, listed};

const UNCOMMITTED: &str = "discards uncommitted work";
const UNREACHABLE: &str = "destroys the means to recover lost commits";

/// A subcommand, its first operand if that matters, options of which one must be there, and what that does.
const DISCARDS: &[(&str, &str, &str, &str)] = &[
    ("reset", "", "--hard", UNCOMMITTED),
    ("checkout", "", "-f --force", UNCOMMITTED),
    ("switch", "", "-f --force --discard-changes", UNCOMMITTED),
    ("checkout-index", "", "-f --force", UNCOMMITTED),
    ("read-tree", "", "-u", UNCOMMITTED),
    ("clean", "", "", "deletes untracked files"),
    ("stash", "drop clear", "", "deletes stashed work"),
    ("branch", "", "-D", "deletes a branch, merged or not"),
    ("worktree", "remove", "-f --force", UNCOMMITTED),
    ("submodule", "deinit update", "-f --force", UNCOMMITTED),
    ("reflog", "expire delete drop", "", UNREACHABLE),
    ("prune", "", "", UNREACHABLE),
    ("filter-branch filter-repo", "", "", "rewrites the repository's history"),
];

pub fn check_discards(shell: &mut Shell, call: &Call) {
    let options = call.options("-e --exclude -b -B -c -C -m --message");
    if options.has_abbreviated("--dry-run")
        || options.has("--analyze")
        || listed("clean prune reflog", call.name) && options.has("-n")
    {
        return;
    }
    let first = options.operands.first().copied().unwrap_or_default();
    let row = DISCARDS.iter().find(|(names, actions, flags, _)| {
        listed(names, call.name)
            && (actions.is_empty() || listed(actions, first))
            && (flags.is_empty() || options.has_abbreviated(flags))
    });
    let (words, what) = match (call.name, row) {
        (_, Some((_, actions, flags, what))) => {
            let flag = flags.split(' ').find(|flag| options.has_abbreviated(flag)).unwrap_or_default();
            (format!("{} {flag}", if actions.is_empty() { "" } else { first }), *what)
        }
        ("branch", _) if options.has_abbreviated("-d --delete") && options.has_abbreviated("-f --force") => {
            ("-D".to_owned(), "deletes a branch, merged or not")
        }
        ("gc", _) if options.value("--prune").is_some_and(|when| listed("now all", when)) => {
            ("--prune".to_owned(), UNREACHABLE)
        }
        _ => return,
    };
    shell.hazard(Code::DiscardsWork, format!("`{}` {what}", format!("git {} {}", call.name, words.trim()).trim_end()));
}

pub fn checkout(shell: &mut Shell, call: &Call) {
    let options = call.options("-b -B --orphan --conflict --pathspec-from-file");
    let creates_branch = options.has("-b -B --orphan");
    let paths = match (options.before_dashes, &options.operands[..]) {
        (Some(revisions), _) => options.operands_from(revisions),
        _ if creates_branch || options.has("--detach -t --track") => &[],
        (None, [first, ..]) if is_path(shell, first) => &options.operands,
        _ => options.operands_from(1),
    };
    if !paths.is_empty() || options.has("-p --patch --pathspec-from-file") {
        overwrite(shell, "git checkout -- PATH", paths, options.has("--ours --theirs"));
    } else if let Some(branch) = options.value("-b -B --orphan").or(options.operands.first().copied()) {
        shell.switched_to = Some(branch.to_owned());
    }
}

fn is_path(shell: &mut Shell, word: &str) -> bool {
    let is_pathspec = word.contains(['*', SOME]) || word.starts_with(':') || word == ".";
    is_pathspec || is_known(word) && shell.exists(word) && !shell.world.is_revision(word)
}

pub fn restore(shell: &mut Shell, call: &Call) {
    let options = call.options("-s --source --pathspec-from-file");
    if !options.has_abbreviated("-S --staged") || options.has_abbreviated("-W --worktree") {
        overwrite(shell, "git restore", &options.operands, options.has("--ours --theirs"));
    }
}

/// Taking one side of a conflict loses nothing, since both are committed.
fn overwrite(shell: &mut Shell, command: &str, paths: &[&str], takes_a_side: bool) {
    if !takes_a_side || paths.contains(&".") {
        shell.hazard(Code::DiscardsWork, format!("`{command}` {UNCOMMITTED}"));
    }
    for path in paths.iter().filter(|path| !path.starts_with(':') && !path.contains('*')) {
        if !shell.is_directory(path) {
            shell.write(path);
        }
    }
}

pub fn rm(shell: &mut Shell, call: &Call) {
    let options = call.options("");
    if options.has_abbreviated("--cached -n --dry-run") {
        return;
    }
    // Unless forced, Git removes only what it can bring back.
    let is_forced = options.has_abbreviated("-f --force");
    for pattern in &options.operands {
        for path in shell.glob(pattern) {
            if is_forced { shell.delete(&path, Reach::Recursive) } else { shell.move_away(&path) }
        }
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
    if let ["add", directory, ..] = call.options("-b -B --reason").operands[..] {
        shell.assume_directory(directory);
    }
}

pub fn switch(shell: &mut Shell, call: &Call) {
    let options = call.options("-c -C --create --force-create --orphan");
    let branch = options.value("-c -C --create --force-create --orphan").or(options.operands.first().copied());
    shell.switched_to = branch.map(str::to_owned);
}
