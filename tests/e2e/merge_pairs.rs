//! Pairs of commits to merge: seeded ones, and ones made from a project's history.

use std::collections::BTreeMap;
use std::io::Write;

use fastrand::Rng;
use saf_repo::{Id, MergedTree, Repo, parse_id};

use crate::kit::Worktree;

pub const ATTRIBUTES: &str = "*.log merge=union\n*.lock -merge\n";
const DIRECTORIES: [&str; 6] = ["", "src/", "src/deep/", "lib/", "docs/", "new/"];
const NAMES: [&str; 7] = ["a.rs", "b.rs", "c.rs", "d.md", "news.log", "deps.lock", "lib"];
const COMMON_LINES: [&str; 6] = ["", "}", "", "    }", "    return None;", "#[test]"];
const PLAIN: &str = "100644";

#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub base: Id,
    pub ours: Id,
    pub theirs: Id,
}

#[derive(Clone)]
struct File {
    mode: &'static str,
    lines: Vec<String>,
    ends_in_newline: bool,
}

type Files = BTreeMap<String, File>;

fn line(rng: &mut Rng, repetition: f32) -> String {
    match rng.f32() < repetition {
        true => rng.choice(COMMON_LINES).unwrap().to_owned(),
        false => format!("let x = {};", rng.u16(..)),
    }
}

fn new_file(rng: &mut Rng) -> File {
    let repetition = rng.choice([0.0, 0.4, 0.4, 0.7, 1.0]).unwrap();
    let length = if rng.u8(..25) == 0 { 400 } else { rng.usize(..40) };
    let mut lines = Vec::from_iter((0..length).map(|_| line(rng, repetition)));
    if rng.u8(..12) == 0 {
        lines.insert(0, "\0binary".to_owned());
    }
    File { mode: PLAIN, lines, ends_in_newline: true }
}

fn edit(rng: &mut Rng, file: &mut File) {
    if file.mode == "120000" {
        file.lines = vec![format!("target{}", rng.u8(..3))];
        return;
    }
    for _ in 0..rng.usize(1..4) {
        let lines = &mut file.lines;
        let start = rng.usize(..=lines.len());
        let end = (start + rng.usize(1..5)).min(lines.len());
        let new = Vec::from_iter((0..rng.usize(1..4)).map(|_| line(rng, 0.5)));
        let (replaced, new) = match rng.u8(..11) {
            0..=2 => (start..end, new),
            3..=5 => (start..start, new),
            6 | 7 => (start..end, Vec::new()),
            8 => (end..end, lines[start..end].to_vec()),
            9 => {
                let moved = Vec::from_iter(lines.drain(start..end));
                let place = rng.usize(..=lines.len());
                (place..place, moved)
            }
            _ => (lines.len()..lines.len(), new),
        };
        lines.splice(replaced, new);
    }
}

/// Adds a file, in place of whatever is in its way.
fn put(files: &mut Files, path: String, file: File) {
    files.retain(|other, _| !other.starts_with(&format!("{path}/")) && !path.starts_with(&format!("{other}/")));
    files.insert(path, file);
}

fn change(rng: &mut Rng, files: &mut Files) {
    let (directory, name) = (rng.choice(DIRECTORIES).unwrap(), rng.choice(NAMES).unwrap());
    let new_path = format!("{directory}{name}");
    let Some(path) = rng.choice(files.keys()).cloned() else { return };
    let file = files.get_mut(&path).unwrap();
    match rng.u8(..24) {
        0..=10 => edit(rng, file),
        11 if file.mode != "120000" => file.ends_in_newline ^= true,
        11 | 12 => file.mode = "100755",
        13 => *file = File { mode: "120000", lines: vec![format!("target{}", rng.u8(..3))], ends_in_newline: false },
        14 | 15 => drop(files.remove(&path)),
        16..=18 => put(files, new_path, new_file(rng)),
        19..=22 => {
            let mut moved = files.remove(&path).unwrap();
            if rng.bool() {
                edit(rng, &mut moved);
            }
            put(files, new_path, moved);
        }
        _ => {
            let old = &path[..path.rfind('/').map_or(path.len(), |slash| slash + 1)];
            for (path, file) in Vec::from_iter(files.extract_if(.., |path, _| path.starts_with(old))) {
                put(
                    files,
                    format!("{directory}{}", path.strip_prefix(old).filter(|it| !it.is_empty()).unwrap_or(name)),
                    file,
                );
            }
        }
    }
}

/// Writes a commit in the language of `git fast-import`.
fn import(stream: &mut Vec<u8>, mark: usize, parent: Option<usize>, files: &Files) {
    let from = parent.map(|parent| format!("from :{parent}\n")).unwrap_or_default();
    let header = format!("commit refs/seeded\nmark :{mark}\ncommitter A <a@example.com> {mark} +0000\ndata 0\n");
    write!(stream, "reset refs/seeded\n{header}{from}deleteall\n").unwrap();
    let mut add = |mode: &str, path: &str, content: &str| {
        write!(stream, "M {mode} inline {path}\ndata {}\n{content}\n", content.len()).unwrap();
    };
    add(PLAIN, ".gitattributes", ATTRIBUTES);
    for (path, file) in files {
        let end = if file.ends_in_newline && !file.lines.is_empty() { "\n" } else { "" };
        add(file.mode, path, &(file.lines.join("\n") + end));
    }
    writeln!(stream, "\nget-mark :{mark}").unwrap();
}

/// Random changes to a few small files with many equal lines, so that the two sides often meet.
pub fn seeded(repository: &Worktree, count: usize) -> Vec<Pair> {
    let mut stream = Vec::new();
    for seed in 0..count {
        let (rng, mut base) = (&mut Rng::with_seed(seed as u64), Files::new());
        for _ in 0..rng.usize(1..6) {
            let path = format!("{}{}", rng.choice(&DIRECTORIES[..5]).unwrap(), rng.choice(NAMES).unwrap());
            put(&mut base, path, new_file(rng));
        }
        import(&mut stream, 3 * seed + 1, None, &base);
        if rng.u8(..4) == 0 {
            change(rng, &mut base);
        }
        for side in [2, 3] {
            let mut files = base.clone();
            (0..rng.usize(1..4)).for_each(|_| change(rng, &mut files));
            import(&mut stream, 3 * seed + side, Some(3 * seed + 1), &files);
        }
    }
    read_pairs(repository, stream)
}

/// One pair of many files that have only a few distinct lines. There, diffs differ most in which lines they pair.
pub fn repetitive(repository: &Worktree, count: usize) -> Vec<Pair> {
    let (rng, mut files, mut stream) = (&mut Rng::with_seed(0), Files::new(), Vec::new());
    for number in 0..count {
        let (distinct, length) = (rng.usize(2..=COMMON_LINES.len()), if number % 50 == 0 { 300 } else { 30 });
        let lines = (0..length).map(|_| COMMON_LINES[rng.usize(..distinct)].to_owned()).collect();
        files.insert(format!("{}/{number}", number / 50), File { mode: PLAIN, lines, ends_in_newline: true });
    }
    import(&mut stream, 1, None, &files);
    for side in [2, 3] {
        let mut files = files.clone();
        files.values_mut().for_each(|file| edit(rng, file));
        import(&mut stream, side, Some(1), &files);
    }
    read_pairs(repository, stream)
}

fn read_pairs(repository: &Worktree, stream: Vec<u8>) -> Vec<Pair> {
    let ids = repository.write(".git/stream", stream).out("git fast-import --quiet --force < .git/stream");
    let ids = Vec::from_iter(ids.lines().map(|id| parse_id(id).unwrap()));
    ids.chunks(3).map(|ids| Pair { base: ids[0], ours: ids[1], theirs: ids[2] }).collect()
}

/// Each commit with each of the next few that change one of its files, in two ways: the later one picked onto the
/// earlier one's parent, and the earlier one reverted beside all that follows up to the later one.
pub fn from_history(repository: &Worktree, per_commit: usize) -> Vec<Pair> {
    let repo = Repo::open(&repository.dir).unwrap();
    let tree = |commit| repo.objects().tree_of(Some(commit)).unwrap();
    let pair = |base, ours, theirs| {
        let commit = |tree, parents: &[Id]| repo.objects().write_commit(tree, parents, "", 0).unwrap();
        let base = commit(base, &[]);
        Pair { base, ours: commit(ours, &[base]), theirs: commit(theirs, &[base]) }
    };
    let commits = repository.out("git rev-list --first-parent --reverse HEAD");
    let commits = Vec::from_iter(commits.lines().map(|id| parse_id(id).unwrap()));
    let steps = Vec::from_iter(commits.windows(2).map(|ids| {
        let changes = repo.diff_trees(tree(ids[0]), tree(ids[1])).unwrap();
        (ids[0], ids[1], Vec::from_iter(changes.into_iter().map(|change| change.path)))
    }));
    let mut pairs = Vec::new();
    for (position, (parent, commit, paths)) in steps.iter().enumerate() {
        let later = steps[position + 1..].iter().filter(|(.., others)| others.iter().any(|it| paths.contains(it)));
        for (later_parent, later, _) in later.take(per_commit) {
            if let MergedTree::Clean(picked) = repo.merger().commits(Some(*later_parent), *parent, *later).unwrap() {
                pairs.push(pair(tree(*parent), tree(*commit), picked));
            }
            pairs.push(pair(tree(*commit), tree(*parent), tree(*later)));
        }
    }
    pairs
}
