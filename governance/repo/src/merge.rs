//! The tree that a commit's own changes are measured against.

use bstr::ByteSlice;

use crate::{Error, Id, Repo, Result, parse_id};

impl Repo {
    /// What a commit with these parents would hold if it did nothing of its own: the parent's tree,
    /// or for a merge Git's automatic merge, conflict markers and all.
    pub fn base_tree(&self, parents: &[Id]) -> Result<Id> {
        match parents {
            [] | [_] => self.tree_of(parents.first().copied()),
            [ours, theirs] => self.merge_trees(*ours, *theirs),
            [earlier @ .., last] => {
                let merged_so_far = self.write_commit(self.base_tree(earlier)?, earlier, "", 0)?;
                self.merge_trees(merged_so_far, *last)
            }
        }
    }

    /// The parents of the commit that is being made: `HEAD`, and during a merge the other sides.
    pub fn pending_parents(&self) -> Result<Vec<Id>> {
        Ok(self.head()?.into_iter().chain(self.ids_in_file("MERGE_HEAD")?).collect())
    }

    /// gix has a merge too, but only Git's own gives the tree that `git merge` gave the user.
    fn merge_trees(&self, ours: Id, theirs: Id) -> Result<Id> {
        let merge = self.git(["merge-tree", "--write-tree", "--no-messages", "--allow-unrelated-histories"]);
        let output = merge.args([ours.to_string(), theirs.to_string()]).output()?;
        // It exits 1 on a conflict, and still prints the tree.
        let tree = output.stdout.lines().next().and_then(parse_id);
        tree.ok_or_else(|| Error::Failed { action: format!("merge {ours} and {theirs}"), cause: output.complaint })
    }
}
