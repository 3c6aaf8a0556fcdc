//! A snapshot finds exactly what a script has changed, in any shape of work tree, and restores it exactly.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pretty_assertions::assert_eq;
use saf_engine::{CommandResult, Context};
use saf_snapshot::{Committed, Difference, Differences, Extent, Limits, Scanner, Snapshot, Store, Tree, restore};

use crate::kit::{Sandbox, Worktree};

const LIMITS: Limits = Limits { file_bytes: 20_000, total_bytes: 100_000 };
const START: &str = "mkdir -p src/deep docs && echo a > a && echo b > src/b && echo c > src/deep/c && echo d > docs/d && \
    echo '*.log' > .gitignore && echo build/ >> .gitignore && ln -s a link && git add -A && git commit -qm Start";
/// Makes the index newer than the files, so that a scan believes it.
const SETTLE: &str = "sleep 0.02; git status -s > /dev/null; touch -c .git/index";

fn repository(setup: &str) -> Worktree {
    let work = Sandbox::new().repository("work");
    work.sh(&format!("{START} && {setup} && {SETTLE}")).ok();
    work
}

impl Worktree {
    fn store(&self) -> Store {
        Store::at(self.dir.join(".git/safrs-control-plane/workspace"))
    }

    /// Each use opens the repository anew, as each hook does.
    fn scan<T>(&self, act: impl FnOnce(&Scanner) -> T) -> T {
        act(&Scanner::open(&self.store(), Context::open(&self.dir).unwrap().repo(), LIMITS).unwrap())
    }

    fn snapshot(&self, extent: Extent, named: &str) -> Snapshot {
        let named = Vec::from_iter(named.split_whitespace().map(str::to_owned));
        let stored = serde_json::to_vec(&self.scan(|scanner| scanner.snapshot(extent, &named).unwrap())).unwrap();
        serde_json::from_slice(&stored).unwrap()
    }

    fn changes_by(&self, extent: Extent, named: &str, script: &str) -> Differences {
        let snapshot = self.snapshot(extent, named);
        self.sh(script).ok();
        self.scan(|scanner| scanner.differences(&snapshot, Committed::Skip).unwrap())
    }

    fn restore(&self, differences: &[Difference]) -> CommandResult<()> {
        restore(&self.store(), &Tree::open(&self.dir).unwrap(), differences)
    }

    fn blob_count(&self) -> usize {
        self.store().blobs().directory().read_dir().unwrap().count()
    }

    /// Every path but `.git`, with its type, its mode, and its bytes or target.
    fn exact_files(&self) -> BTreeMap<PathBuf, String> {
        let (mut found, mut pending) = (BTreeMap::new(), vec![self.dir.clone()]);
        while let Some(path) = pending.pop() {
            let about = path.symlink_metadata().unwrap();
            let content = match path.read_link() {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) => std::fs::read(&path).unwrap_or_default(),
            };
            if about.is_dir() {
                let below = path.read_dir().unwrap().map(|entry| entry.unwrap().path());
                pending.extend(below.filter(|path| !path.ends_with(Path::new(".git"))));
            }
            found.insert(path, format!("{:o} {}", about.permissions().mode(), content.escape_ascii()));
        }
        found
    }
}

fn listed(differences: &[Difference]) -> String {
    let name = |it: &Difference| it.unsaved.map_or(it.path.clone(), |why| format!("{}:{why:?}", it.path));
    Vec::from_iter(differences.iter().map(name)).join(" ")
}

#[track_caller]
fn restores_exactly(work: &Worktree, extent: Extent, named: &str, script: &str, expected: &str) {
    let before = work.exact_files();
    let differences = work.changes_by(extent, named, script).paths;
    assert_eq!(listed(&differences), expected, "{script}");
    let after = work.exact_files();
    work.sh("mv .git/objects .git/gone").ok();
    work.restore(&differences).unwrap();
    assert_eq!(work.exact_files(), before, "{script}");
    work.restore(&Vec::from_iter(differences.iter().map(Difference::reversed))).unwrap();
    assert_eq!(work.exact_files(), after, "{script}");
}

#[test]
fn types_modes_and_links_come_back() {
    for (setup, script, expected) in [
        ("true", "echo x > a; echo y > src/new; rm docs/d", "a docs/d src/new"),
        ("chmod 600 a src/b", "rm a; chmod 644 src/b; chmod 700 docs; chmod +x docs/d", "a docs docs/d src/b"),
        ("chmod -R go= a src docs .gitignore", "rm -r src", "src src/b src/deep src/deep/c"),
        ("ln -s src other", "ln -sfn docs link; rm other a; ln -s src/b a", "a link other"),
        ("mkdir -p empty/too", "rm -r empty; mkdir made", "empty empty/too made"),
        ("true", "rm -r a docs; mkdir a; echo x > a/x; echo y > docs", "a a/x docs docs/d"),
        ("true", "mv docs moved; ln -s moved docs", "docs docs/d moved moved/d"),
        ("rm -r src", "git checkout -q .", "src src/b src/deep src/deep/c"),
    ] {
        restores_exactly(&repository(setup), Extent::WorkTree, "", script, expected);
    }
}

#[test]
fn no_state_of_the_index_hides_a_change() {
    let conflict = "git switch -qc side && echo 1 > a && git commit -qam 1 && git switch -q - && echo 2 > a && \
                    git commit -qam 2 && ! git merge -q side";
    let sparse = "git sparse-checkout set --sparse-index docs";
    for (setup, script, expected) in [
        ("echo x > a && echo n > n && git add -A", "git stash -q", "a n"),
        ("git rm -qr docs && git rm -q --cached a", "git checkout -q HEAD docs; rm a", "a docs docs/d"),
        ("echo n > n && git add -N n", "rm n", "n"),
        ("git update-index --assume-unchanged a && echo x > a", "echo y > a", "a"),
        ("git update-index --skip-worktree a src/b", "echo y > a; rm src/b", "a src/b"),
        ("git update-index --split-index && git update-index --index-version 4", "echo y > a", "a"),
        (conflict, "git merge --abort", "a"),
        (sparse, "mkdir src; echo x > src/b", "src src/b"),
        (&format!("{sparse} && mkdir src && echo x > src/b"), "rm -r src", "src src/b"),
        ("git update-ref -d HEAD", "echo x > a; rm docs/d", "a docs/d"),
        ("touch -r a ../time", "echo z > a; touch -r ../time a", "a"),
    ] {
        restores_exactly(&repository(setup), Extent::WorkTree, "", script, expected);
    }
}

#[test]
fn a_clean_file_that_differs_from_its_blob_comes_back_as_it_was() {
    let filter = "git config filter.up.smudge 'tr a-z A-Z' && git config filter.up.clean 'tr A-Z a-z' && \
                  echo 'b filter=up' > src/.gitattributes && rm src/b && git checkout -q src/b";
    for (setup, copies) in [
        ("git config core.autocrlf true && rm -r src && git checkout -q .", 0),
        ("echo '* text eol=crlf' > .gitattributes && rm src/b && git checkout -q src/b", 0),
        (r"echo '* text=auto' > .gitattributes && printf 'x\r\ny\n' > src/b", 1),
        (filter, 1),
    ] {
        let work = repository(&format!("{setup} && git add -A && git commit -q --allow-empty -m Convert"));
        // The later scans rely on what the earlier ones have remembered.
        for _ in 0..2 {
            assert_eq!(
                (work.snapshot(Extent::WorkTree, "").uncommitted().count(), work.blob_count()),
                (0, copies),
                "{setup}"
            );
        }
        restores_exactly(&work, Extent::WorkTree, "", "rm a src/b", "a src/b");
    }
}

#[test]
fn what_git_does_to_committed_files_is_no_change() {
    let work = repository("git switch -qc side && git mv src lib && echo x > a && git commit -qam Side && echo u > u");
    for script in [
        "git switch -q -",
        "git merge -q side",
        "git add u && git commit -qm U",
        "touch a; cp -p docs/d x; mv x docs/d",
        "git sparse-checkout set docs",
        "git sparse-checkout disable",
        "echo y > a; git commit -qa --amend -m U; git reflog expire --expire=now --all; git gc -q --prune=now",
    ] {
        assert_eq!(listed(&work.changes_by(Extent::WorkTree, "", script).paths), "", "{script}");
    }
}

#[test]
fn only_named_paths_are_saved_where_git_ignores() {
    let setup = "mkdir build && echo o > build/o && echo l > src/x.log && git init -q nested && echo n > nested/n";
    for (extent, named, script, expected) in [
        (Extent::Named, "a new/file", "echo x > a; mkdir new; echo y > new/file", "a new new/file"),
        (Extent::Named, "build nested/n", "rm build/o nested/n; echo x > build/p", "build/o build/p nested/n"),
        (Extent::WorkTree, "build/o y.log", "echo x > build/o; echo y > y.log; rm a", "a build/o y.log"),
        (Extent::WorkTree, "src", "rm -r src", "src src/b src/deep src/deep/c src/x.log"),
        (Extent::WorkTree, "", "echo a > .gitignore", ".gitignore"),
        (Extent::WorkTree, "", "echo nested >> .gitignore; git add -f build", ".gitignore"),
    ] {
        restores_exactly(&repository(setup), extent, named, script, expected);
    }
    let work = repository(&format!("{setup} && echo u > u"));
    assert_eq!(Vec::from_iter(work.snapshot(Extent::WorkTree, "").ignored()), ["build", "src/x.log"]);
    let changes =
        work.changes_by(Extent::WorkTree, "", "echo u >> .gitignore; mkdir -p src/build/a; touch y.log build/p");
    assert_eq!(
        (listed(&changes.paths), changes.new_ignored.join(" ")),
        (".gitignore".into(), "src/build y.log".into())
    );
}

#[test]
fn what_cannot_be_saved_is_named_and_left_alone() {
    let work = repository("seq 9000 > big && seq 9001 > still && echo l > x.log && git init -q old");
    assert_eq!(Vec::from_iter(work.snapshot(Extent::WorkTree, "").unsaved()), ["big", "still"]);
    let changes =
        work.changes_by(Extent::WorkTree, "", "mv big moved; seq 9000 > a; mv x.log x; rm -rf old; git init -q docs");
    let expected = "a:After big:Before docs/.git:Repository moved:MovedHere old:Before old/.git:Repository x:MovedHere";
    assert_eq!(listed(&changes.paths), expected);
    let after = work.exact_files();
    work.restore(&changes.paths).unwrap();
    assert_eq!(work.exact_files(), after);

    work.sh("for n in 1 2 3 4 5 6 7; do seq $n 3900 > part$n; done").ok();
    assert_eq!(
        Vec::from_iter(work.snapshot(Extent::WorkTree, "part1").unsaved()),
        ["a", "moved", "part2", "part3", "still"]
    );
    assert_eq!(listed(&work.changes_by(Extent::WorkTree, "part1", "true").paths), "");
    if cfg!(target_os = "linux") {
        assert_eq!(
            listed(&work.changes_by(Extent::WorkTree, "", r#"touch "$(printf 'n\377')""#).paths),
            "n\u{fffd}:Name"
        );
    }
}

#[test]
fn a_restore_changes_nothing_after_an_edit_and_finishes_after_a_kill() {
    let work = repository("true");
    let before = work.exact_files();
    let changes =
        work.changes_by(Extent::WorkTree, "", "rm a docs/d; mkdir a; echo x > src/b; echo y > src/deep/c").paths;
    work.sh("echo mine > a/mine; echo mine > src/b; rmdir docs; echo mine > docs").ok();
    let edited = work.exact_files();
    let refused = work.restore(&changes).unwrap_err().problems.into_iter().filter_map(|problem| problem.path);
    assert_eq!((Vec::from_iter(refused).join(" "), work.exact_files()), ("a docs/d src/b".into(), edited));

    work.sh("rm -r a docs; echo b > src/b; touch src/.saf-workspace.tmp0").ok();
    work.restore(&changes).unwrap();
    assert_eq!(work.exact_files(), before);
}

#[test]
fn a_blob_stays_while_a_record_names_it() {
    let work = repository("echo kept > kept && echo dropped > dropped");
    let (store, snapshot) = (work.store(), work.snapshot(Extent::Named, "kept"));
    work.write(store.records("some/place").to_str().unwrap(), serde_json::to_vec(&snapshot).unwrap());
    work.snapshot(Extent::WorkTree, "");
    assert!(work.scan(|_| store.collect(Duration::ZERO).unwrap().is_none()));
    // Another test's child process may hold the lock for a moment, between its fork and its exec.
    let collected = store.collect(Duration::from_secs(10)).unwrap().unwrap();
    assert_eq!((collected.bytes_kept, collected.bytes_freed, work.blob_count()), (5, 8, 1));
    // The cache still knows the file's hash, and must not be taken for a copy of it.
    restores_exactly(&work, Extent::WorkTree, "", "rm dropped", "dropped");
}

#[test]
fn a_diff_can_leave_out_the_content() {
    let work = repository("true");
    let changes = work.changes_by(Extent::Named, "a", "echo x > a; chmod 600 a").paths;
    let [shown, hidden] = [true, false].map(|show_content| changes[0].diff(&work.store(), show_content).unwrap());
    assert!(shown.ends_with("with mode 0600\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+x\n"), "{shown}");
    assert!(hidden.ends_with("with mode 0600\nFiles a/a and b/a differ\n"), "{hidden}");
}
