//! Programs that copy, move and link.

use saf_rules::code::Code;

use super::call::{Call, Options};
use super::handler::{Handler, Program};
use crate::act::Act;
use crate::effect::Reach;
use crate::shell::Shell;
use crate::shell::deletion::{delete, note_move, overwrite};
use crate::text::{SOME, file_name, is_known};

const RSYNC_OPTIONS: &str = "-e --rsh --exclude --include -f --filter --exclude-from --files-from --chmod --chown \
    --port --timeout --bwlimit --rsync-path --link-dest";

pub const PROGRAMS: &[Program] = &[
    (
        "cp gcp ditto",
        Handler::Acts(|shell, call| transfer(shell, &call.options("-t --target-directory -S"), Way::Copy)),
    ),
    ("mv gmv", Handler::Acts(|shell, call| transfer(shell, &call.options("-t --target-directory -S"), Way::Move))),
    ("ln link", Handler::Acts(link)),
    ("install", Handler::Acts(install)),
    ("rsync", Handler::Acts(rsync)),
    ("scp", Handler::Acts(|shell, call| transfer(shell, &call.options("-i -P -o -F -J -l -c -S"), Way::Send))),
    (
        "rename",
        Handler::Acts(|shell, call| call.options("").operands_from(1).iter().for_each(|file| rename(shell, file))),
    ),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Copy,
    Move,
    Link,
    /// A copy whose ends may be on other hosts.
    Send,
}

fn is_remote(word: &str) -> bool {
    word.split_once(':').is_some_and(|(host, _)| host.len() > 1 && !host.contains('/'))
}

pub fn transfer(shell: &mut Shell, options: &Options, way: Way) {
    let directory = options.value("-t --target-directory");
    let (target, sources) = match (directory, options.operands.split_last()) {
        (Some(directory), _) => (directory, &options.operands[..]),
        (None, Some((last, sources))) => (*last, sources),
        (None, None) => return,
    };
    let is_directory = directory.is_some() || sources.len() > 1 || target.ends_with(['/', '\\']);
    let goes_inside = !options.has("-T --no-target-directory") && (is_directory || shell.is_directory(target));
    // These options leave a file that is there as it is, or keep a copy of it.
    let keeps_target = way != Way::Send && options.has("--no-clobber -b --backup")
        || matches!(way, Way::Copy | Way::Move) && options.has("-n")
        || way == Way::Link && !options.has("-f --force");
    for source in sources {
        place(
            shell,
            source,
            target,
            goes_inside,
            way,
            if keeps_target { |shell, it| shell.write(it) } else { overwrite },
        );
    }
}

pub fn copy(shell: &mut Shell, source: &str, target: &str, goes_inside: bool, way: Way) {
    place(shell, source, target, goes_inside, way, overwrite);
}

fn place(shell: &mut Shell, source: &str, target: &str, goes_inside: bool, way: Way, write: fn(&mut Shell, &str)) {
    let is_elsewhere = |word: &str| way == Way::Send && is_remote(word);
    match way {
        Way::Move if target == "/dev/null" => delete(shell, source, Reach::Recursive),
        Way::Move => shell.move_away(source),
        _ if is_elsewhere(source) => {
            shell.findings.contacts(source);
            super::remote::elsewhere(shell, |shell| shell.read(source.rsplit(':').next().unwrap_or(source)));
        }
        _ => shell.read(source),
    }
    if is_elsewhere(target) {
        return shell.findings.contacts(target);
    }
    let name = file_name(source.rsplit(':').next().unwrap_or(source));
    let name = if is_known(name) { name.to_owned() } else { SOME.to_string() };
    let destination = if goes_inside { format!("{target}/{name}") } else { target.to_owned() };
    if shell.is_directory(source) && !shell.exists(&destination) {
        shell.make_directory(&destination);
    } else if matches!(way, Way::Move | Way::Link) && shell.is_link(&destination) && shell.list(&destination).is_empty()
    {
        // A link to a file is replaced, not written through.
        relink(shell, &destination);
    } else {
        write(shell, &destination);
    }
    if way == Way::Move {
        note_move(shell, source, &destination);
    }
    if let Some(content) = shell.content(source) {
        shell.store(&destination, &content, false);
    }
}

fn relink(shell: &mut Shell, link: &str) {
    shell.move_away(link);
    shell.findings.act(Act::Relink(shell.resolve(link)));
}

fn link(shell: &mut Shell, call: &Call) {
    let mut options = call.options("-t --target-directory -S");
    if options.operands.len() == 1 && !options.has("-t --target-directory") {
        options.operands.push(".");
    }
    match options.operands[..] {
        [source, name] if options.has("-n -h -T --no-dereference") && shell.is_link(name) => {
            shell.read(source);
            relink(shell, name);
        }
        _ => transfer(shell, &options, Way::Link),
    }
}

fn install(shell: &mut Shell, call: &Call) {
    let options = call.options("-t --target-directory -m --mode -o --owner -g --group -S");
    if options.has("-d --directory") {
        return options.operands.iter().for_each(|directory| shell.make_directory(directory));
    }
    transfer(shell, &options, Way::Copy);
}

fn rsync(shell: &mut Shell, call: &Call) {
    let options = call.options(RSYNC_OPTIONS);
    let Some((target, sources)) = options.operands.split_last().filter(|_| !options.has("-n --dry-run")) else {
        return;
    };
    let deletes = options.flags.iter().any(|(flag, _)| flag.starts_with("--del"));
    for source in sources {
        // A trailing slash means the directory's content.
        let goes_inside = !source.ends_with('/') && (target.ends_with('/') || shell.is_directory(target));
        copy(shell, source, target, goes_inside, Way::Send);
        if options.has("--remove-source-files") {
            shell.move_away(source);
        }
        if deletes && is_remote(target) {
            shell.findings.hazard(Code::Publication, "`rsync --delete` replaces a tree on another machine");
        } else if deletes {
            let tree = if goes_inside { format!("{target}/{}", file_name(source)) } else { (*target).to_owned() };
            delete(shell, &tree, Reach::Recursive);
        }
    }
}

/// The two programs of this name differ in how many operands come before the files.
fn rename(shell: &mut Shell, operand: &str) {
    if shell.exists(operand) {
        shell.move_away(operand);
    }
}
