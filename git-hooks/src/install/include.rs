//! Points Git at the forwarding hooks through an `[include]`, and leaves the user's own lines alone.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use saf_engine::Result;
use saf_store::STATE_DIRECTORY;

use super::files::{self, OrCannot};
use super::hooks_path::{HooksPath, Scope};
use super::layout::{HOOKS_DIR, Layout};
use super::names::WORKTREE_CONFIG;

const INCLUDED: &str = "hooks.config";
const INCLUDED_UNTIL_MOVED: &str = "hooks-here.config";

/// The files that are included, with their content.
///
/// Only an absolute path serves every worktree, but after a move it would turn off all hooks, the user's too.
/// So it is in a file that is itself included by its absolute path, which Git skips once that is gone.
/// `includeIf` would say the same, but Claude Code makes no worktree in a repository that has one.
fn settings(layout: &Layout) -> [(PathBuf, Vec<u8>); 2] {
    let here = layout.state(INCLUDED_UNTIL_MOVED);
    let mut text = b"# Written by `saf init`.\n".to_vec();
    if layout.common_dir().ends_with(".git") {
        text.extend(format!("[core]\n\thooksPath = .git/{STATE_DIRECTORY}/{HOOKS_DIR}\n").bytes());
    }
    text.extend([b"[include]\n\tpath = ", &*value(&here)].concat());
    let absolute = [b"[core]\n\thooksPath = ", &*value(layout.forwarding_hooks().path())].concat();
    [(here, absolute), (layout.state(INCLUDED), text)]
}

pub fn write_settings(layout: &Layout) -> Result<()> {
    Ok(settings(layout).iter().try_for_each(|(file, text)| saf_store::replace_file(file, text))?)
}

pub fn remove_settings(layout: &Layout) -> Result<()> {
    settings(layout).iter().try_for_each(|(file, _)| files::remove(file))
}

/// Whether the settings were written in another place, or by an older saf.
pub fn is_outdated(layout: &Layout) -> bool {
    settings(layout).iter().any(|(file, text)| fs::read(file).is_ok_and(|written| written != *text))
}

/// Whether a configuration file seems to set `core.hooksPath` with no include of ours after it.
pub fn is_needed_in(config: &Path) -> bool {
    let text = fs::read(config).unwrap_or_default();
    text.lines().rev().take_while(|line| !is_our_line(line)).any(|line| line.to_lowercase().contains_str("hookspath"))
}

pub fn add_for_clone(layout: &Layout, git_dir: &Path) -> Result<()> {
    add(&layout.config(), "", git_dir, Scope::Clone)
}

pub fn add_for_worktree(layout: &Layout, git_dir: &Path) -> Result<()> {
    let to_common_dir = if files::same_place(git_dir, layout.common_dir()) { "" } else { "../../" };
    add(&git_dir.join(WORKTREE_CONFIG), to_common_dir, git_dir, Scope::Worktree)
}

pub fn remove(config: &Path) -> Result<()> {
    let is_included = fs::read(config).is_ok_and(|text| text.lines().any(is_our_line));
    if is_included { edit(config, without_include) } else { Ok(()) }
}

/// Puts the include last, unless it already has the last word.
fn add(config: &Path, to_common_dir: &str, git_dir: &Path, scope: Scope) -> Result<()> {
    let is_in_effect = || HooksPath::read(git_dir).map(|configured| configured.ends_with_ours(scope));
    if is_in_effect()? {
        return Ok(());
    }
    edit(config, |text| {
        let mut text = without_include(text);
        if text.last().is_some_and(|last| *last != b'\n') {
            text.push(b'\n');
        }
        text.extend(format!("[include]\n\tpath = {to_common_dir}{STATE_DIRECTORY}/{INCLUDED}\n").bytes());
        text
    })?;
    if is_in_effect()? {
        Ok(())
    } else {
        Err(io::Error::other("Git ignores it")).or_cannot("set `core.hooksPath` in", config)
    }
}

fn is_our_line(line: &[u8]) -> bool {
    let line = line.trim();
    line.starts_with(b"path") && line.ends_with(format!("{STATE_DIRECTORY}/{INCLUDED}").as_bytes())
}

/// Drops saf's line, and its section unless `git config` has added another line to it.
fn without_include(text: &[u8]) -> Vec<u8> {
    let mut kept: Vec<&[u8]> = Vec::new();
    let mut lines = text.lines_with_terminator().peekable();
    while let Some(line) = lines.next() {
        if !is_our_line(line) {
            kept.push(line);
        } else if lines.peek().is_none_or(|next| next.trim().starts_with(b"[")) {
            kept.pop_if(|header| header.trim() == b"[include]");
        }
    }
    kept.concat()
}

/// Rewrites a configuration file under Git's own lock.
fn edit(config: &Path, change: impl FnOnce(&[u8]) -> Vec<u8>) -> Result<()> {
    let config = dunce::canonicalize(config).or_cannot("find", config)?;
    let lock_path = config.with_added_extension("lock");
    let mut lock = File::create_new(&lock_path).or_cannot("create", &lock_path)?;
    let rewrite = || {
        lock.set_permissions(fs::metadata(&config)?.permissions())?;
        lock.write_all(&change(&fs::read(&config)?))?;
        lock.sync_all()?;
        drop(lock);
        fs::rename(&lock_path, &config)
    };
    rewrite().inspect_err(|_| drop(fs::remove_file(&lock_path))).or_cannot("write", &config)
}

/// A path as the rest of a line of Git's configuration.
fn value(path: &Path) -> Vec<u8> {
    let backslash = if cfg!(windows) { "/" } else { r"\\" };
    let escaped =
        path.as_os_str().as_encoded_bytes().replace(r"\", backslash).replace("\"", "\\\"").replace("\n", r"\n");
    [b"\"", &escaped[..], b"\"\n"].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_include_is_removed() {
        let ours = "[include]\n\tpath = safrs-control-plane/hooks.config\n";
        let without = |text: String| String::from_utf8(without_include(text.as_bytes())).unwrap();
        assert_eq!(without(format!("[core]\n{ours}")), "[core]\n");
        assert_eq!(without(format!("{ours}[user]\r\n")), "[user]\r\n");
        assert_eq!(without(format!("{ours}\tpath = mine\n")), "[include]\n\tpath = mine\n");
    }
}
