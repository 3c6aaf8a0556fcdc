//! Reads `--scope` as Git reads a path: from the current directory.

use std::path::Path;

use bstr::ByteSlice;
use saf_repo::Id;
use saf_rules::path::{Normalized, RepoPath, normalize, segments};
use saf_rules::scope::{Scope, ScopeError};
use saf_rules::violation::{TaskViolation, Violation};

use crate::context::Context;
use crate::error::{CommandError, CommandResult, plain_problems};

pub fn resolve_all(cx: &Context, given: &[String]) -> CommandResult<Vec<Scope>> {
    let root = cx.work_dir()?;
    let tree = cx.repo().objects().tree_of(cx.repo().refs().head()?)?;
    let is_directory = |path: &str| match root.join(path).symlink_metadata() {
        Ok(found) => found.is_dir(),
        Err(_) => committed_directory(cx, tree, path).is_some(),
    };
    let prefix = cx.repo().work_tree().prefix();
    let (mut scopes, mut violations) = (Vec::new(), Vec::new());
    for text in given {
        match resolve(text, root, &prefix.to_str_lossy(), is_directory) {
            Ok(scope) => scopes.push(scope),
            Err(error) => violations.push(Violation::from(TaskViolation::InvalidScope(error))),
        }
    }
    if violations.is_empty() { Ok(scopes) } else { Err(CommandError::refused(plain_problems(&violations))) }
}

/// Finds a directory that a sparse checkout leaves out, or that was typed in another case.
fn committed_directory(cx: &Context, tree: Id, path: &str) -> Option<Id> {
    RepoPath::new(path).folded().split('/').try_fold(tree, |tree, part| {
        let mut entries = cx.repo().objects().tree_entries(tree).ok()?.into_iter();
        entries
            .find(|entry| !entry.is_blob() && RepoPath::new(entry.name.clone()).folded() == part)
            .map(|entry| entry.id)
    })
}

/// `prefix` is the current directory, from `root`. A directory gets its trailing `/` even if the user left it out.
fn resolve(
    given: &str,
    root: &Path,
    prefix: &str,
    is_directory: impl Fn(&str) -> bool,
) -> std::result::Result<Scope, ScopeError> {
    let slashed = given.trim().replace('\\', "/");
    let from_root = match slashed.parse::<Scope>() {
        Err(absolute @ ScopeError::Absolute(_)) => below(root, Path::new(&slashed)).ok_or(absolute)?,
        Err(empty @ ScopeError::Root(_)) if slashed.is_empty() => return Err(empty),
        _ => slashed.strip_prefix(":/").map_or_else(|| format!("{prefix}{slashed}"), str::to_owned),
    };
    let Normalized { parts, escapes: false } = normalize(segments(&from_root)) else {
        return Err(ScopeError::Escapes(given.to_owned()));
    };
    let path = parts.join("/");
    if path.is_empty() {
        return Err(ScopeError::Root(given.to_owned()));
    }
    if slashed.ends_with('/') || is_directory(&path) { format!("{path}/") } else { path }.parse()
}

/// The part of an absolute path below `root`, which it may reach through a symlink.
fn below(root: &Path, absolute: &Path) -> Option<String> {
    let top = absolute.ancestors().find(|ancestor| dunce::canonicalize(ancestor).is_ok_and(|real| real == root))?;
    Some(absolute.strip_prefix(top).ok()?.to_str()?.replace('\\', "/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_is_taken_from_the_current_directory() {
        let resolve = |given| {
            resolve(given, Path::new("/nowhere"), "src/", |path| ["src", "docs"].contains(&path)).map(String::from)
        };
        assert_eq!(resolve("a.rs").unwrap(), "src/a.rs");
        assert_eq!(resolve(".").unwrap(), "src/");
        assert_eq!(resolve("..\\docs").unwrap(), "docs/");
        assert_eq!(resolve(":/docs").unwrap(), "docs/");
        assert_eq!(resolve("new/").unwrap(), "src/new/");
        for bad in ["..", "../../x", "/etc/", "C:x", "*.rs", ""] {
            assert!(resolve(bad).is_err(), "{bad}");
        }
    }
}
