//! The library: any batch, applied and rolled back, leaves the tree exactly as it was.

#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "a test stops at the first surprise")]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::rc::Rc;

use fastrand::Rng;
use pretty_assertions::assert_eq;
use saf_rules::code::Code;
use saf_workspace::{
    Batch, Confirm, Content, Edit, Options, Root, WorkspaceSettings, apply, commit, gc, propose, rollback,
};

/// Each path's mode, and a file's bytes.
type Tree = BTreeMap<String, (u32, Option<Vec<u8>>)>;

fn read_tree(directory: &Path, prefix: &str, tree: &mut Tree) {
    for entry in directory.read_dir().unwrap().map(Result::unwrap) {
        let (path, found) = (format!("{prefix}{}", entry.file_name().display()), entry.metadata().unwrap());
        if found.is_dir() {
            read_tree(&entry.path(), &format!("{path}/"), tree);
        }
        tree.insert(path, (found.permissions().mode(), fs::read(entry.path()).ok()));
    }
}

fn any_path(rng: &mut Rng) -> String {
    Vec::from_iter((0..rng.usize(1..4)).map(|_| rng.choice(["a", "b", "é c", "-d"]).unwrap())).join("/")
}

fn any_bytes(rng: &mut Rng) -> Vec<u8> {
    Vec::from_iter((0..rng.choice([0, 1, 50, 20_000]).unwrap()).map(|_| rng.u8(..)))
}

#[test]
fn any_batch_applies_whole_and_rolls_back_exactly() {
    let mut applied = 0;
    for seed in 0..600 {
        let (rng, root, state) =
            (&mut Rng::with_seed(seed), tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let tree = || {
            let mut tree = Tree::new();
            read_tree(root.path(), "", &mut tree);
            tree
        };
        for _ in 0..8 {
            let (path, is_file) = (root.path().join(any_path(rng)), rng.u8(..4) > 0);
            let made = fs::create_dir_all(path.parent().unwrap())
                .and_then(|()| if is_file { fs::write(&path, any_bytes(rng)) } else { fs::create_dir(&path) });
            let mode = rng.choice([0o700, 0o755, 0o750]).unwrap() & if is_file && rng.bool() { 0o644 } else { 0o777 };
            let _ = made.and_then(|()| fs::set_permissions(&path, Permissions::from_mode(mode)));
        }
        let before = tree();
        let edits = (0..rng.usize(1..5)).map(|_| {
            let path = if rng.bool() { rng.choice(before.keys()).unwrap().clone() } else { any_path(rng) };
            let content = Content::Bytes(any_bytes(rng));
            let edit = match (before.get(&path), rng.u8(..3)) {
                (Some((_, None)), _) => Edit::DeleteDirectory,
                (Some(_), 0) => Edit::DeleteFile,
                (Some(_), 1) => Edit::MoveFile { to: any_path(rng) },
                (None, 0) => Edit::CreateDirectory,
                _ => Edit::WriteFile(content),
            };
            (path, edit, None)
        });
        let batch = Batch { edits: edits.collect(), validate: Vec::new() };
        let ends = batch
            .edits
            .iter()
            .flat_map(|(path, edit, _)| [path, if let Edit::MoveFile { to } = edit { to } else { path }]);
        let workspace =
            Root::open(root.path(), Options { state_directory: Some(state.path().to_owned()), ..Options::default() })
                .unwrap();
        match apply(&workspace, &batch, &Confirm::paths(ends)) {
            Err(error) => assert!(
                [Code::BatchInvalid, Code::PreconditionFailed, Code::PathNotFile].contains(&error.code()),
                "seed {seed}: {error}"
            ),
            Ok(transaction) => {
                let after = tree();
                for (path, edit, _) in &batch.edits {
                    match edit {
                        Edit::WriteFile(Content::Bytes(bytes)) => {
                            assert_eq!(after[path].1.as_ref(), Some(bytes), "seed {seed}")
                        }
                        Edit::MoveFile { to } => {
                            assert_eq!((after.get(path), &after[to]), (None, &before[path]), "seed {seed}")
                        }
                        _ => assert_ne!(after.contains_key(path), before.contains_key(path), "seed {seed}"),
                    }
                }
                rollback(&workspace, &transaction.id, &Confirm::paths([&transaction.id])).unwrap();
                applied += 1;
            }
        }
        assert_eq!(tree(), before, "seed {seed}");
    }
    assert!(applied > 100, "{applied}");
}

#[test]
fn the_options_give_the_settings_and_the_clock() {
    let (root, now) = (tempfile::tempdir().unwrap(), Rc::new(Cell::new(0)));
    let (clock, settings) =
        (Rc::clone(&now), WorkspaceSettings { operation_ttl_ms: 10, ..WorkspaceSettings::default() });
    let options = Options { settings: Some(settings), clock: Rc::new(move || clock.get()), ..Options::default() };
    let workspace = Root::open(root.path(), options).unwrap();
    let write = |path| Batch::write(path, Content::Bytes("x".into()));
    let [early, late] = ["a", "b"].map(|path| propose(&workspace, &write(path)).unwrap().transaction.id);
    now.set(9);
    commit(&workspace, &early, &Confirm::default()).unwrap();
    now.set(10);
    let error = commit(&workspace, &late, &Confirm::default()).unwrap_err();
    assert_eq!((error.code(), error.details["id"].as_str()), (Code::OperationExpired, Some(late.as_str())));
    assert_eq!(gc(&workspace).unwrap().removed, [late]);
}
