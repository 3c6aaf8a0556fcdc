//! Whether Git can merge two versions of one file.

use bstr::{BStr, ByteSlice};
use gix::attrs::StateRef;

use super::disk::LFS_POINTER;
use super::file::{Content, File, SUBMODULE};
use super::snapshot::Snapshot;
use super::text::{self, Lines};
use crate::config::Config;
use crate::error::Result;
use crate::git::Git;
use crate::id::Id;
use crate::objects::Objects;

pub(super) enum Outcome {
    Clean,
    Conflict(Lines),
}

impl Outcome {
    /// A conflict that is not one of lines, if there is one.
    pub fn conflict_if(is_conflict: bool) -> Self {
        if is_conflict { Self::Conflict(Vec::new()) } else { Self::Clean }
    }

    pub fn or_conflict_if(self, is_conflict: bool) -> Self {
        if matches!(self, Self::Clean) { Self::conflict_if(is_conflict) } else { self }
    }
}

/// How Git merges two changes to a file, by its attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    Text,
    Union,
    AlwaysClean,
    Binary,
}

pub(super) struct ContentMerger<'a> {
    config: Config<'a>,
    objects: &'a Objects,
    /// Git merges in our work tree, and so with our attributes and submodules.
    ours: &'a Snapshot<'a>,
}

impl<'a> ContentMerger<'a> {
    pub fn new(config: Config<'a>, objects: &'a Objects, ours: &'a Snapshot<'a>) -> Self {
        Self { config, objects, ours }
    }

    pub fn merge(&self, path: &BStr, base: Option<&File>, [ours, theirs]: [&File; 2]) -> Result<Outcome> {
        if !ours.is_same_kind(theirs) {
            return Ok(Outcome::conflict_if(true));
        }
        let outcome = if ours.id == theirs.id || base.is_some_and(|base| [ours.id, theirs.id].contains(&base.id)) {
            Outcome::Clean
        } else if ours.is_regular() {
            self.merge_regular(path, base.filter(|base| base.is_regular()), [ours, theirs])?
        } else {
            let base = base.filter(|base| [base.mode, ours.mode] == [SUBMODULE; 2]);
            Outcome::conflict_if(!base.is_some_and(|base| self.fast_forwards(path, base.id, [ours.id, theirs.id])))
        };
        let modes_merge =
            ours.mode == theirs.mode || base.is_some_and(|it| [ours.mode, theirs.mode].contains(&it.mode));
        Ok(outcome.or_conflict_if(!modes_merge))
    }

    fn merge_regular(&self, path: &BStr, base: Option<&File>, [ours, theirs]: [&File; 2]) -> Result<Outcome> {
        let driver = self.driver(path)?;
        if matches!(driver, Driver::AlwaysClean | Driver::Binary) {
            return Ok(Outcome::conflict_if(matches!(driver, Driver::Binary)));
        }
        let base = base.map_or(Ok(Content::Bytes([].into())), |base| base.content(self.objects))?;
        let contents = [base, ours.content(self.objects)?, theirs.content(self.objects)?];
        let is_union = matches!(driver, Driver::Union);
        let [Some(base), Some(ours), Some(theirs)] = contents.each_ref().map(Content::text) else {
            // A very large file is taken for a binary one. Of one that has not been fetched, nothing is known.
            return Ok(Outcome::conflict_if(contents.iter().any(|content| match content {
                Content::Bytes(_) => content.text().is_none(),
                Content::TooLarge => !is_union,
                Content::Absent => false,
            })));
        };
        let lines = if is_union { Vec::new() } else { text::conflicts(base, ours, theirs) };
        Ok(match lines.is_empty() || ours.starts_with_str(LFS_POINTER) {
            true => Outcome::conflict_if(!lines.is_empty()),
            false => Outcome::Conflict(lines),
        })
    }

    /// A configured driver may be slow and may change files, so it is not run. Most agree with a merge of lines.
    pub fn driver(&self, path: &BStr) -> Result<Driver> {
        let name = match self.ours.attributes(path)?.get("merge").as_ref() {
            StateRef::Set => return Ok(Driver::Text),
            StateRef::Unset => return Ok(Driver::Binary),
            StateRef::Value(name) => name.as_bstr().to_string(),
            StateRef::Unspecified => self.config.get("merge.default").unwrap_or_else(|| "text".to_owned()),
        };
        let command = self.config.get(&format!("merge.{name}.driver"));
        let program = command.as_deref().map(|command| command.trim().rsplit('/').next().unwrap_or_default());
        Ok(match (program, name.as_str()) {
            (Some("true" | ":" | "exit 0" | "touch %A" | "cp %B %A" | "cp -f %B %A"), _) => Driver::AlwaysClean,
            (Some("false" | "exit 1"), _) | (None, "binary") => Driver::Binary,
            (None, "union") => Driver::Union,
            _ => Driver::Text,
        })
    }

    /// Whether a submodule that is checked out has moved forward on both sides, and on one of them past the other.
    fn fast_forwards(&self, path: &BStr, base: Id, [a, b]: [Id; 2]) -> bool {
        let Some(directory) = self.ours.on_disk(path).filter(|it| it.join(".git").exists()) else { return false };
        let precedes = |old: Id, new: Id| {
            let test = Git::new(["merge-base", "--is-ancestor"]).args([old.to_string(), new.to_string()]);
            test.inside(&directory).run().is_ok()
        };
        precedes(a, b) && precedes(base, a) || precedes(b, a) && precedes(base, b)
    }
}
