//! What `saf start` and `saf prune` must agree on.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use saf_engine::Context;
use saf_rules::acting::short_digest;
use saf_rules::action::{Loss, LossKind};
use saf_rules::prune::IgnoredFiles;
use saf_rules::start::directory_name;

/// The first entry in the reflog of a branch that `saf start` has made. It goes with the branch, so a later one of the
/// same name is not mistaken for it.
pub const CREATED: &str = "saf start: created";

/// The file to lock while the worktree or the branch `name` is made or removed. Names with one directory share it.
pub fn mutex(cx: &Context, name: &str) -> PathBuf {
    let key = short_digest(directory_name("", name).to_lowercase());
    cx.local().shared_directory().join("starts").join(format!("{key}.mutex"))
}

/// The ignored files among the `losses` of the work tree at `top`, and those of `copied` that are still there.
pub fn ignored_files(losses: &[Loss], top: &Path, copied: &BTreeSet<String>) -> IgnoredFiles {
    let version = |name: &String| Some((name.clone(), version_of_file(&top.join(name).symlink_metadata().ok()?)));
    let mut files = IgnoredFiles::from_iter(copied.iter().filter_map(version));
    for loss in losses.iter().filter(|loss| loss.kind == LossKind::Ignored) {
        // A directory of very many files is one loss, whose version does not show a change further down.
        let path = top.join(&loss.name);
        files.insert(loss.name.clone(), if path.is_dir() { version_of_tree(path) } else { loss.version.clone() });
    }
    files
}

fn version_of_file(file: &Metadata) -> String {
    let modified = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    format!("{} {}", file.len(), modified.unwrap_or_default().as_nanos())
}

fn version_of_tree(top: PathBuf) -> String {
    let (mut lines, mut pending) = (Vec::new(), vec![top]);
    while let Some(directory) = pending.pop() {
        for entry in directory.read_dir().into_iter().flatten().flatten() {
            match entry.metadata() {
                Ok(found) if found.is_dir() => pending.push(entry.path()),
                found => lines.push(format!("{:?} {:?}", entry.file_name(), found.map(|it| version_of_file(&it)))),
            }
        }
    }
    lines.sort_unstable();
    short_digest(lines.concat())
}
