//! The commit that `git commit` is about to make, as its hooks can foresee it. A wrong guess has another id.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::rc::Rc;

use bstr::ByteSlice;
use gix::objs::Kind;

use crate::{Commit, Doing, Id, Repo, Result};

impl Repo {
    /// The commit that Git will most likely make of the index, which is not stored.
    /// An amend, a signature or another committer gives it another id. `None` if Git has not written its tree yet.
    pub fn next_commit(&self, parent: Id, message: &[u8]) -> Result<Option<Rc<Commit>>> {
        let [name, email, date] = ["NAME", "EMAIL", "DATE"].map(|part| std::env::var(format!("GIT_AUTHOR_{part}")));
        let (Ok(name), Ok(email), Ok(date), Some(tree)) = (name, email, date, self.staged_tree()) else {
            return Ok(None);
        };
        let who = format!("{name} <{email}> {}", date.trim_start_matches('@'));
        let data =
            [format!("tree {tree}\nparent {parent}\nauthor {who}\ncommitter {who}\n\n").as_bytes(), message].concat();
        let id = gix::objs::compute_hash(parent.kind(), Kind::Commit, &data).doing(|| "hash a commit".to_owned())?;
        self.parse_commit(id, &data).map(Some)
    }

    /// The root of the index's `TREE` extension. That follows the entries, which are most of the file and not needed.
    fn staged_tree(&self) -> Option<Id> {
        let mut index = File::open(self.gix.index_path()).ok()?;
        let size = index.metadata().ok()?.len();
        [size / 16, size / 4, size].into_iter().find_map(|length| {
            let mut tail = Vec::new();
            index.seek(SeekFrom::Start(size - length)).and_then(|_| index.read_to_end(&mut tail)).ok()?;
            // After the extension's name and size come the root's empty path, its counts in one line, and its id.
            let root = tail.rfind_iter("TREE").find_map(|at| tail.get(at + 8..)?.strip_prefix(b"\0"))?;
            let (_, id) = root.split_once_str("\n").filter(|(counts, _)| !counts.starts_with(b"-"))?;
            Id::try_from(id.get(..self.gix.object_hash().len_in_bytes())?).ok()
        })
    }
}
