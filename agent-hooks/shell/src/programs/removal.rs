//! Programs that delete files or wipe disks.

use super::call::Call;
use super::files::{Files, Role};
use super::rule::Rule;
use super::{Does, Program, cmdlets};
use crate::effect::Reach;
use crate::shell::Shell;

pub const PROGRAMS: &[Program] = &[
    ("rm grm srm wipe", Does::Acts(rm)),
    ("unlink", Files::new(Role::Remove(Reach::Named), "").does()),
    ("rmdir rd del erase", Does::Acts(rmdir)),
    // Shredding is meant to be beyond recovery, even of one file.
    ("shred", Files::new(Role::Remove(Reach::Recursive), "-n -s --iterations --size").does()),
    ("rimraf del-cli premove trash trash-put trash-cli", Does::Acts(remove_patterns)),
];

const WIPES: &str = "erases a disk or a file system";
const DISCARDS: &str = "discards work that cannot be brought back";

pub const RULES: &[Rule] = &[
    ("mkfs mke2fs mkswap blkdiscard format-volume clear-disk diskpart lvremove vgremove pvremove", "", WIPES),
    ("wipefs", "-a|--all|-o", WIPES),
    ("sgdisk", "-z|-Z|--zap*|-o|--clear|-d", WIPES),
    ("parted", ".. mklabel|rm|mkpart", WIPES),
    ("diskutil", "erase*|zerodisk|secureerase|partitiondisk|reformat", WIPES),
    ("cryptsetup", "luksformat|erase|lukserase", WIPES),
    ("zfs zpool", "destroy", WIPES),
    ("btrfs", "subvolume delete", WIPES),
    ("format", "?:", WIPES),
    ("crontab", "-r", "removes every scheduled job"),
    ("userdel deluser", "-r|--remove*", "removes a user's home"),
    ("git-filter-repo bfg", "!--analyze", "rewrites the repository's history"),
    ("hg", "purge|strip", DISCARDS),
    ("hg svn", "revert", DISCARDS),
    ("hg", "update|up -C|--clean", DISCARDS),
    ("jj", "abandon|restore", DISCARDS),
    ("gh", "repo sync --force", DISCARDS),
    ("gh", "pr checkout -f|--force", DISCARDS),
];

pub fn rm(shell: &mut Shell, call: &Call) {
    let options = call.options("");
    let reach = if options.has_abbreviated("-r -R --recursive") { Reach::Recursive } else { Reach::Named };
    for file in &options.operands {
        // On a plain file, `-r` changes nothing.
        let is_plain_file =
            reach == Reach::Recursive && !file.ends_with('/') && shell.exists(file) && !shell.is_directory(file);
        shell.delete(file, if is_plain_file && !shell.matched.contains(*file) { Reach::Named } else { reach });
    }
}

/// POSIX's `rmdir`, and the commands of `cmd`, where `/s` takes the whole tree.
fn rmdir(shell: &mut Shell, call: &Call) {
    let (switches, files): (Vec<_>, Vec<_>) =
        call.options("").operands.into_iter().partition(|it| cmdlets::is_switch(it));
    let is_recursive = switches.iter().any(|switch| switch.to_ascii_lowercase().contains("/s"));
    for file in files {
        match call.name {
            _ if is_recursive => shell.delete(file, Reach::Recursive),
            "del" | "erase" => shell.delete(file, Reach::Named),
            // Only an empty directory goes.
            _ => shell.move_away(file),
        }
    }
}

/// These programs expand patterns themselves.
fn remove_patterns(shell: &mut Shell, call: &Call) {
    for pattern in call.options("").operands {
        shell.glob(pattern).iter().for_each(|path| shell.delete(path, Reach::Recursive));
    }
}
