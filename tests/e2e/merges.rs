//! Merges in memory, with `git merge-tree` as the oracle.

use std::collections::{BTreeMap, BTreeSet};

use pretty_assertions::assert_eq;
use saf_repo::{Conflict, Id, MergedTree, Repo, Side, parse_id};
use saf_rules::path::RepoPath;

use crate::kit::{Run, Sandbox, Worktree};
use crate::merge_pairs::{self, ATTRIBUTES, Pair};

struct GitMerge {
    tree: Id,
    is_clean: bool,
    /// Our version of each unmerged path, if it has both ours and theirs.
    unmerged: BTreeMap<String, Option<Id>>,
    messages: String,
}

fn git_merge(repository: &Worktree, pair: Pair) -> GitMerge {
    let sides = [pair.ours, pair.theirs].map(|id| id.to_string());
    let run = Run::of(repository.command("git").args(["merge-tree", "--write-tree", "-z"]).args(&sides));
    let mut fields = run.stdout.split('\0');
    let tree = fields.next().and_then(parse_id).unwrap_or_else(|| panic!("{run}"));
    let (mut unmerged, mut ours) = (BTreeMap::new(), None);
    for entry in fields.by_ref().take_while(|entry| !entry.is_empty()) {
        let (stage, path) = entry.split_once('\t').unwrap();
        let name = sides.iter().fold(path.to_owned(), |path, side| path.replace(&format!("~{side}"), ""));
        let has_both = stage.ends_with('3') && ours.is_some_and(|(other, _)| other == path);
        unmerged.insert(name, ours.filter(|_| has_both).map(|(_, id)| id));
        ours = stage.ends_with('2').then(|| (path, parse_id(stage.split(' ').nth(1).unwrap()).unwrap()));
    }
    GitMerge { tree, is_clean: run.code == Some(0), unmerged, messages: fields.collect() }
}

fn count() -> usize {
    std::env::var("SAF_MERGE_PAIRS").map_or(500, |count| count.parse().unwrap())
}

fn committed(commit: Id) -> Side<'static> {
    Side { commit, work_tree: None }
}

fn changed_paths(repo: &Repo, pair: Pair) -> Vec<RepoPath> {
    let tree = |commit| repo.objects().tree_of(Some(commit)).unwrap();
    let changes = [pair.ours, pair.theirs].map(|side| repo.diff_trees(tree(pair.base), tree(side)).unwrap());
    Vec::from_iter(BTreeSet::from_iter(changes.into_iter().flatten().map(|change| change.path)))
}

/// Whether the lines of a conflict are those that Git has put between its markers.
fn has_marked_lines(repo: &Repo, pair: Pair, git: &GitMerge, conflict: &Conflict) -> bool {
    let path = conflict.path.to_string();
    let (Some(Some(ours)), Some(merged)) = (git.unmerged.get(&path), repo.objects().file_at(git.tree, &path).unwrap())
    else {
        return true;
    };
    let [ours, merged] =
        [repo.objects().blob(*ours).unwrap(), merged].map(|it| String::from_utf8_lossy(&it).into_owned());
    let (ours, mut merged, start) = (Vec::from_iter(ours.lines()), merged.lines(), format!("<<<<<<< {}", pair.ours));
    let mut marked = Vec::new();
    while merged.any(|line| line.starts_with(&start)) {
        marked.push(Vec::from_iter(merged.by_ref().take_while(|line| *line != "=======")));
    }
    let is_same = |(marked, (first, last)): (&Vec<&str>, &(u32, u32))| {
        marked.is_empty() && first == last || ours.get(*first as usize - 1..*last as usize) == Some(marked)
    };
    marked.len() == conflict.lines.len() && marked.iter().zip(&conflict.lines).all(is_same)
}

/// Asserts that saf says what Git does for each pair.
fn compare(name: &str, repository: &Worktree, pairs: &[Pair]) {
    let repo = Repo::open(&repository.dir).unwrap();
    let (mut differences, mut conflicting) = (Vec::new(), 0);
    for (number, &pair) in pairs.iter().enumerate() {
        let (git, merger) = (git_merge(repository, pair), repo.merger());
        conflicting += usize::from(!git.is_clean);
        let found =
            merger.conflicts(committed(pair.ours), committed(pair.theirs), &changed_paths(&repo, pair)).unwrap();
        let paths = Vec::from_iter(found.iter().map(|conflict| conflict.path.to_string()));
        // Git stops without listing a path if it cannot tell where a directory's files should go.
        let is_unlisted = ["directory rename split", "implicit dir rename"].iter().any(|it| git.messages.contains(it));
        // Where Git merges a file twice, or under two names, its markers are not around our lines.
        let is_merged_twice =
            ["rename/rename", "rename involved", "file location"].iter().any(|it| git.messages.contains(it));
        let difference = if git.is_clean != found.is_empty() {
            "verdict"
        } else if !is_unlisted && !paths.iter().eq(git.unmerged.keys()) {
            "paths"
        } else if !is_merged_twice && !found.iter().all(|conflict| has_marked_lines(&repo, pair, &git, conflict)) {
            "lines"
        } else {
            match merger.commits((number % 2 == 0).then_some(pair.base), pair.ours, pair.theirs).unwrap() {
                MergedTree::Clean(tree) if git.is_clean && tree == git.tree => continue,
                MergedTree::Conflicts(_) if !git.is_clean => continue,
                _ => "tree",
            }
        };
        let found = Vec::from_iter(found.iter().map(|it| (it.path.to_string(), &it.lines)));
        differences.push(format!("{difference} of {number}, {pair:?}: {found:?}, not {:?}", git.unmerged.keys()));
    }
    println!("{name}: {} pairs, of which {conflicting} conflict and {} differ", pairs.len(), differences.len());
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(conflicting > 0);
}

#[test]
fn pairs_merge_as_git_merges_them() {
    let sandbox = Sandbox::new();
    if let Ok(project) = std::env::var("SAF_MERGE_HISTORY") {
        let clone = sandbox.directory("history");
        Run::of(clone.command("git").args(["clone", "-q", "--shared", &project, "."])).ok();
        compare("history", &clone, &merge_pairs::from_history(&clone, 5));
    }
    let repository = sandbox.repository("seeded");
    repository.write(".gitattributes", ATTRIBUTES);
    compare("seeded", &repository, &merge_pairs::seeded(&repository, count()));
    // Git 2.56 merges a few such files differently from 2.39 and 2.47, which the forecast follows.
    if repository.out("git version").as_str() < "git version 2.48" {
        compare("repetitive", &repository, &merge_pairs::repetitive(&repository, count()));
    }
}

#[test]
#[cfg(unix)]
fn uncommitted_changes_merge_like_committed_ones() {
    let sandbox = Sandbox::new();
    let ours = sandbox.repository("ours");
    let pairs = merge_pairs::seeded(&ours, count() / 25);
    ours.sh("git worktree add -q --detach ../theirs refs/seeded").ok();
    let (theirs, repo) = (ours.cd("../theirs"), Repo::open(&ours.dir).unwrap());
    for pair in pairs {
        let [a, b] = [(&ours, pair.ours), (&theirs, pair.theirs)].map(|(worktree, commit)| {
            let check_out =
                format!("git clean -fdq && git checkout -qf --detach {commit} && git reset -q {}", pair.base);
            worktree.sh(&check_out).ok();
            Side { commit: pair.base, work_tree: Some(&worktree.dir) }
        });
        let (merger, paths) = (repo.merger(), changed_paths(&repo, pair));
        let names = |found: Vec<Conflict>| Vec::from_iter(found.into_iter().map(|conflict| conflict.path));
        let expected = merger.conflicts(committed(pair.ours), committed(pair.theirs), &paths).unwrap();
        assert_eq!(merger.conflicts(a, committed(pair.theirs), &paths).unwrap(), expected, "{pair:?}");
        assert_eq!(names(merger.conflicts(a, b, &paths).unwrap()), names(expected), "{pair:?}");
    }
}

/// The worktrees `ours` and `theirs`, after `start` has run beside the file `src/a`, whose lines are 1 to 9.
struct Worktrees {
    ours: Worktree,
    theirs: Worktree,
}

impl Worktrees {
    fn after(start: &str) -> Self {
        let ours = Sandbox::new().repository("ours");
        ours.write("src/a", "1\n2\n3\n4\n5\n6\n7\n8\n9\n").write("b", "b\n");
        ours.sh(&format!("{start} && git add -A && git commit -qm Start && git worktree add -q ../theirs")).ok();
        Self { theirs: ours.cd("../theirs"), ours }
    }

    /// Runs a line in each, where `put N TEXT FILE` starts line N of a file with a text.
    fn run(&self, ours: &str, theirs: &str) {
        let put = r#"put() { sed "$1s/^/$2/" "$3" > ../new && cat ../new > "$3"; }"#;
        self.ours.sh(&format!("{put}; {ours}")).ok();
        self.theirs.sh(&format!("{put}; {theirs}")).ok();
    }

    fn sides(&self) -> [Side<'_>; 2] {
        [&self.ours, &self.theirs].map(|it| Side { commit: parse_id(it.head()).unwrap(), work_tree: Some(&it.dir) })
    }

    fn conflicts(&self, path: &str) -> String {
        let ([ours, theirs], repo) = (self.sides(), Repo::open(&self.ours.dir).unwrap());
        let found = repo.merger().conflicts(ours, theirs, &[RepoPath::new(path)]).unwrap();
        found.iter().map(|conflict| format!("{} {:?}", conflict.path, conflict.lines)).collect::<Vec<_>>().join(", ")
    }
}

#[test]
#[cfg(unix)]
fn a_work_tree_is_read_as_git_would_store_it() {
    let crlf = "git config core.autocrlf true && git config core.safecrlf false";
    let driver = "echo 'a merge=mine' > src/.gitattributes && git config merge.mine.driver true";
    let filter = "echo 'a filter=up' > .gitattributes && git config filter.up.clean 'tr x y'";
    let lfs = "echo 'new filter=lfs merge=lfs -text' > .gitattributes";
    let (large, commit) = ("head -c 9000000 /dev/zero > big", "git commit -qam Change");
    let merging = format!("put 5 x src/a && {commit}");
    // The start, our change, their change, the path asked about, and its conflicts.
    let cases = [
        ("true", "put 5 x src/a", "put 5 y src/a", "src/a", "src/a [(5, 5)]"),
        (crlf, "put 2 x src/a", "put 7 y src/a", "src/a", ""),
        (driver, "put 5 x src/a", "put 5 y src/a", "src/a", ""),
        (filter, "put 5 x src/a", "put 5 y src/a", "src/a", ""),
        (lfs, "echo x > new", "echo y > new", "new", "new []"),
        ("git config core.fileMode false", "chmod +x src/a", "rm src/a", "src/a", ""),
        ("true", "chmod +x src/a", "rm src/a", "src/a", "src/a []"),
        ("true", "put 5 x src/a", "git sparse-checkout set docs", "src/a", ""),
        ("true", "put 5 x src/a", "git sparse-checkout set --sparse-index docs", "src/a", ""),
        ("true", "put 5 x src/a", "git update-index --skip-worktree src/a && rm src/a", "src/a", ""),
        ("echo out > .gitignore", "mkdir out && echo x > out/f", "mkdir out && echo y > out/f", "out/f", ""),
        (
            "echo new > .gitignore",
            "echo x > new && git add -f new",
            "echo y > new && git add -f new",
            "new",
            "new [(1, 1)]",
        ),
        ("true", "mv src/a c && put 5 x c", "put 5 y src/a", "c", "c [(5, 5)]"),
        ("true", "put 5 x src/a", "mv src/a c && put 5 y c", "src/a", "c [(5, 5)]"),
        ("true", "put 2 x src/a", "mv src/a c && put 7 y c", "src/a", ""),
        (
            "echo '*.o' > .gitignore",
            "echo x > src/new",
            "mkdir lib && mv src/a lib && touch src/a.o",
            "src/new",
            "lib/new []",
        ),
        ("true", "mkdir new && echo x > new/f", "echo y > new", "new/f", "new []"),
        (large, "echo x >> big", "true", "big", ""),
        (large, "echo x >> big", "echo y >> big", "big", "big []"),
        (
            "true",
            &merging,
            &format!("put 5 y src/a && {commit}; git merge main; git show HEAD:src/a > src/a"),
            "src/a",
            "",
        ),
    ];
    for (start, ours, theirs, path, expected) in cases {
        let worktrees = Worktrees::after(start);
        worktrees.run(ours, theirs);
        assert_eq!(worktrees.conflicts(path), expected, "{start} | {ours} | {theirs}");
    }
}

#[test]
fn two_merge_bases_are_merged_first() {
    let worktrees = Worktrees::after("true");
    worktrees.run("put 2 x src/a && git commit -qam Two && git tag two", "put 8 y src/a && git commit -qam Eight");
    worktrees.run("git merge -q --no-edit theirs", "git merge -q --no-edit two");
    worktrees.run("put 2 z src/a && put 8 z src/a", "put 5 z src/a");
    assert_eq!(worktrees.conflicts("src/a"), "");
    worktrees.run("true", "put 8 w src/a");
    assert_eq!(worktrees.conflicts("src/a"), "src/a [(8, 8)]");
}

#[test]
fn a_renamed_directory_conflicts_with_a_new_file_unless_that_is_turned_off() {
    let worktrees = Worktrees::after("true");
    worktrees.run("echo x > src/new && git add -A && git commit -qm Add", "git mv src lib && git commit -qm Move");
    let ([ours, theirs], repo) = (worktrees.sides(), Repo::open(&worktrees.ours.dir.join("src")).unwrap());
    let merged = repo.merger().commits(None, ours.commit, theirs.commit).unwrap();
    assert_eq!(merged, MergedTree::Conflicts(vec![RepoPath::new("lib/new")]));
    let merged = repo.merger().ignoring_directory_renames().commits(None, ours.commit, theirs.commit).unwrap();
    assert!(matches!(merged, MergedTree::Clean(tree) if repo.objects().entry_at(tree, "src/new").unwrap().is_some()));
    let former = repo.merger().former_name(ours.commit, theirs, &RepoPath::new("lib/a")).unwrap();
    assert_eq!(former, Some(RepoPath::new("src/a")));
}
