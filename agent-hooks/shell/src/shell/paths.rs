//! Turns the words that name files into effects.

use std::path::{Component, Path, PathBuf};

use saf_rules::code::Code;
use saf_rules::policy::DIRECTORY;
use saf_rules::secrets::is_credential_path;

use super::{Language, Shell};
use crate::effect::{Effect, Reach, UNKNOWN_NAME};
use crate::text::{GAPS, SOME, file_name, is_known, listed, unknown};

const STREAMS: &str =
    "/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/tty /dev/zero /dev/random /dev/urandom NUL nul";
const DISKS: [&str; 9] = [
    "/dev/sd",
    "/dev/hd",
    "/dev/vd",
    "/dev/xvd",
    "/dev/nvme",
    "/dev/mmcblk",
    "/dev/disk",
    "/dev/rdisk",
    "/dev/mapper/",
];
/// What a build makes again. On another machine, a name is all there is to go by.
const BUILD_OUTPUT: &str =
    "node_modules target dist build out .next .cache cache __pycache__ .pytest_cache coverage tmp";
/// No file system takes a longer path.
const MAX_PATH: usize = 4096;

fn is_file(word: &str) -> bool {
    !(word.is_empty() || word == "-" || word.len() > MAX_PATH || listed(STREAMS, word) || word.starts_with("/dev/fd/"))
}

/// The directory that `start` leads into, if by its name a build or `mktemp` has made it.
fn spare_directory(start: &str) -> Option<&str> {
    let (directory, _) = start.rsplit_once('/').filter(|(directory, _)| !listed("/tmp /var/tmp", directory))?;
    directory.split('/').any(|part| listed(BUILD_OUTPUT, part) || part.starts_with("tmp.")).then_some(directory)
}

impl Shell<'_> {
    /// Returns the absolute path that `word` names, with `_` for what is unknown of it.
    pub fn resolve(&self, word: &str) -> PathBuf {
        let mut word = word.replace(GAPS, UNKNOWN_NAME);
        if self.scope.language != Language::Posix {
            word = word.replace('\\', "/");
        }
        // Git Bash spells `C:\` as `/c/`.
        if let (true, [b'/', drive, b'/', ..]) = (cfg!(windows), word.as_bytes()) {
            word = format!("{}:{}", char::from(*drive), &word[2..]);
        }
        let path = match (word.strip_prefix("~/").or((word == "~").then_some("")), self.world.home()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ if word.get(1..3) == Some(":/") && !cfg!(windows) => Path::new("/").join(&word),
            _ => self.scope.cwd.join(&word),
        };
        path.components().filter(|part| *part != Component::CurDir).collect()
    }

    /// Whether we know the directory that `word` starts from.
    fn is_anchored(&self, word: &str) -> bool {
        let is_absolute = word.starts_with('~') || Path::new(word).has_root();
        !self.scope.is_remote && !word.starts_with(GAPS) && (self.scope.knows_cwd || is_absolute)
    }

    fn locate(&mut self, word: &str) -> Option<PathBuf> {
        let is_findable = self.spend(64 + word.len()) && self.is_anchored(word) && is_known(word);
        is_findable.then(|| self.resolve(word))
    }

    pub fn exists(&mut self, word: &str) -> bool {
        self.locate(word).is_some_and(|path| self.world.exists(&path) || self.new_directories.contains(&path))
    }

    pub fn is_directory(&mut self, word: &str) -> bool {
        self.locate(word).is_some_and(|path| self.world.is_directory(&path) || self.new_directories.contains(&path))
    }

    pub fn is_link(&mut self, word: &str) -> bool {
        self.locate(word).is_some_and(|path| self.world.is_link(&path))
    }

    pub fn list(&mut self, word: &str) -> Vec<String> {
        let mut names = self.locate(word).map(|path| self.world.list(&path)).unwrap_or_default();
        self.spend(names.len() * 16);
        names.sort_unstable();
        names
    }

    pub fn change_directory(&mut self, word: &str) {
        self.scope.knows_cwd = self.is_anchored(word) && is_known(word);
        if !self.scope.knows_cwd {
            return;
        }
        // `cd` takes `..` off the text of the path, whatever symlinks it holds.
        let mut cwd = PathBuf::new();
        for part in self.resolve(word).components() {
            if part == Component::ParentDir { _ = cwd.pop() } else { cwd.push(part) }
        }
        self.scope.knows_cwd = cwd.as_os_str().len() <= MAX_PATH;
        if self.scope.knows_cwd {
            self.scope.cwd = cwd;
        }
    }

    fn record(&mut self, word: &str, effect: impl FnOnce(PathBuf) -> Effect) {
        if self.scope.is_remote {
            if is_credential_path(word) {
                self.hazard(Code::CredentialAccess, format!("`{word}` holds credentials, on another machine too"));
            }
        } else if self.spend(32 + word.len() + self.scope.cwd.as_os_str().len()) {
            self.analysis.effects.push(effect(self.resolve(word)));
        }
    }

    fn act_on(&mut self, word: &str) {
        self.needs_every_file |= self.has_stopped_early && !is_known(word);
    }

    pub fn read(&mut self, word: &str) {
        self.act_on(word);
        if let Some(address) = word.strip_prefix("/dev/tcp/").or(word.strip_prefix("/dev/udp/")) {
            self.may_change_things();
            self.contacts(address);
        } else if is_file(word) && !file_name(word).chars().all(|c| GAPS.contains(&c)) || word == "/" {
            self.record(word, Effect::Read);
        }
    }

    pub fn mention(&mut self, word: &str) {
        self.act_on(word);
        if is_file(word) && !self.scope.is_remote {
            self.record(word, Effect::Mention);
        }
    }

    pub fn write(&mut self, word: &str) {
        self.act_on(word);
        if word.starts_with("/dev/tcp/") || word.starts_with("/dev/udp/") {
            return self.read(word);
        }
        if DISKS.iter().any(|disk| word.starts_with(disk)) {
            return self.hazard(Code::DiscardsWork, format!("writing to `{word}` overwrites a disk"));
        }
        if is_file(word) {
            self.may_change_things();
            if self.is_worth_reporting(word) {
                // A final slash would mean that a directory is only made.
                self.record(if word == "/" { "/_" } else { word }, Effect::Write);
            } else if self.is_anchored(word) {
                // Of some files in a directory, it is known only whether that may be written in at all.
                self.record(word, |path| Effect::Write(path.join("")));
            }
        }
    }

    /// A path from an unknown directory is of interest only if its name is enough to judge it by.
    fn is_worth_reporting(&self, word: &str) -> bool {
        let is_guarded = || word.split(['/', '\\']).any(|part| part == ".git" || part == DIRECTORY);
        (self.is_anchored(word) && !word.ends_with(SOME)) || is_credential_path(word) || is_guarded()
    }

    pub fn make_directory(&mut self, word: &str) {
        self.may_change_things();
        if is_file(word) && self.is_anchored(word) && !self.is_directory(word) {
            self.record(word, |path| Effect::Write(path.join("")));
            self.assume_directory(word);
        }
    }

    pub fn assume_directory(&mut self, word: &str) {
        self.new_directories.insert(self.resolve(word));
    }

    pub fn delete(&mut self, word: &str, reach: Reach) {
        self.act_on(word);
        self.may_change_things();
        if !is_file(word) {
            return;
        }
        if self.scope.is_remote {
            let is_spare = word.split('/').any(|part| listed(BUILD_OUTPUT, part)) && !word.contains("..");
            if reach == Reach::Recursive && !is_spare {
                self.hazard(Code::DiscardsWork, format!("deleting `{word}` removes a whole tree on another machine"));
            }
            return;
        }
        if let Some((elsewhere, true)) = self.scope.without_cd.clone().filter(|_| is_known(word)) {
            self.subshell(|shell| {
                (shell.scope.cwd, shell.scope.knows_cwd, shell.scope.without_cd) = (elsewhere, true, None);
                let pattern = shell.patterns.remove(word).unwrap_or_else(|| word.to_owned());
                for path in shell.glob(&pattern) {
                    if shell.exists(&path) && !Path::new(&path).has_root() {
                        shell.delete(&path, reach);
                    }
                }
            });
        }
        if let Some(directory) = word.strip_suffix(SOME).filter(|directory| is_known(directory)) {
            return self.delete(if directory.is_empty() { "." } else { directory }, Reach::Recursive);
        }
        let reach = if reach == Reach::Named && self.matched.contains(word) { Reach::Matched } else { reach };
        let (start, gap) = word.split_at(word.find(GAPS).unwrap_or(word.len()));
        if self.is_anchored(word) && gap.is_empty() {
            if let Some(origin) = self.origins.remove(&self.resolve(word)) {
                self.analysis.effects.push(Effect::Delete(origin, reach));
            }
            // With a final slash, a symlink is followed.
            self.record(word, |path| Effect::Delete(if word.ends_with('/') { path.join("") } else { path }, reach));
        } else if self.is_anchored(word) && !start.ends_with('/') && !gap.contains('/') {
            // The start of the name is known, as in `/tmp/build-$ID`: any such entry may be meant.
            for path in self.glob(&format!("{}*", start.replace('\\', "\\\\"))) {
                self.record(&path, |path| Effect::Delete(path, reach));
            }
        } else if let Some(directory) = spare_directory(start).filter(|_| self.is_anchored(word) && !gap.contains(".."))
        {
            self.delete(directory, Reach::Recursive);
        } else if reach != Reach::Named || word.chars().all(|c| GAPS.contains(&c)) {
            self.hazard(Code::DiscardsWork, format!("what deleting `{word}` would remove is not known until it runs"));
        } else if self.is_worth_reporting(word) {
            self.record(word, |path| Effect::Delete(path, reach));
        }
    }

    /// Records the source of a move, which loses nothing.
    pub fn move_away(&mut self, word: &str) {
        self.act_on(word);
        self.may_change_things();
        if is_file(word) && self.is_worth_reporting(word) {
            self.record(word, |path| Effect::Delete(path, Reach::Named));
        }
    }

    /// Makes a later deletion of `destination` count as one of `source`.
    pub fn note_move(&mut self, source: &str, destination: &str) {
        if let Some((source, destination)) = self.locate(source).zip(self.locate(destination)) {
            self.origins.insert(destination, source);
        }
    }

    /// Whether the current command's output is redirected to this file.
    pub fn has_just_written(&self, word: &str) -> bool {
        self.analysis.effects.last() == Some(&Effect::Write(self.resolve(word)))
    }

    /// Returns what the command itself has put in the file.
    pub fn content(&mut self, word: &str) -> Option<String> {
        let content = self.contents.get(&self.resolve(word))?.clone();
        Some(if self.spend(content.len()) { content } else { unknown() })
    }

    pub fn store(&mut self, word: &str, content: &str, appends: bool) {
        if self.spend(content.len()) && !listed(STREAMS, word) {
            let path = self.resolve(word);
            let stored = self.contents.entry(path).or_default();
            if !appends {
                stored.clear();
            }
            stored.push_str(content);
        }
    }
}
