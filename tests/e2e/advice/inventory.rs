//! Lists the content that a fix must not lose, and copies a whole sandbox.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::scenario::Scenario;

/// The blobs of commits, of the index and of the files; the commits; then what must stay exactly as it is.
const LIST: &str = r#"
    git rev-list --objects --filter=object:type=blob --filter-provided-objects --no-object-names \
        --exclude='refs/safrs/*' --all
    git ls-files --format='%(objectname)'
    find . -name .git -prune -o -type f -print | git hash-object --stdin-paths
    echo ---
    git log --format='%H %s' --exclude='refs/safrs/*' --all
    [ ! -d ../origin.git ] || git -C ../origin.git log --format='%H %s' --branches --tags
    echo ---
    git for-each-ref refs/tags refs/stash
    [ ! -d ../origin.git ] || git -C ../origin.git for-each-ref refs/tags
    git -C ../other --no-optional-locks status --porcelain=v2 --branch --no-ahead-behind
    git -C ../other diff-files -p
"#;

pub struct Inventory {
    blobs: BTreeSet<String>,
    commits: BTreeSet<String>,
    fixed: String,
}

impl Inventory {
    pub fn of(scenario: &Scenario) -> Self {
        let listed = scenario.worktree.out(&format!("set -e{LIST}"));
        let [blobs, commits, fixed] = listed.splitn(3, "---\n").collect::<Vec<_>>()[..] else { panic!("{listed}") };
        let set = |text: &str| text.lines().map(str::to_owned).collect();
        Self { blobs: set(blobs), commits: set(commits), fixed: fixed.to_owned() }
    }

    /// What `after` has lost or changed. If the command `rewrites` history,
    /// a commit may be replaced by one with the same subject.
    pub fn harm(&self, after: &Self, rewrites: bool) -> Vec<String> {
        let subject = |commit: &str| commit.split_once(' ').map(|(_, subject)| subject.to_owned());
        let is_rewritten = |lost: &str| rewrites && after.commits.iter().any(|kept| subject(kept) == subject(lost));
        let mut harm = Vec::from_iter(self.blobs.difference(&after.blobs).map(|blob| format!("lost blob {blob}")));
        let commits = self.commits.difference(&after.commits).filter(|lost| !is_rewritten(lost));
        harm.extend(commits.map(|commit| format!("lost commit {commit}")));
        harm.extend((self.fixed != after.fixed).then(|| format!("changed:\n{}\nto:\n{}", self.fixed, after.fixed)));
        harm
    }
}

/// Makes `to` a copy of `from`. The hooks' program is large and never written to, so it is linked.
pub fn copy_tree(from: &Path, to: &Path) {
    if to.exists() {
        fs::remove_dir_all(to).unwrap();
    }
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (source, copy, found) = (entry.path(), to.join(entry.file_name()), entry.metadata().unwrap());
        if found.is_dir() {
            copy_tree(&source, &copy);
        } else if found.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(source).unwrap(), copy).unwrap();
        } else if found.len() > 1 << 20 {
            fs::hard_link(source, copy).unwrap();
        } else {
            fs::copy(source, copy).unwrap();
        }
    }
}
