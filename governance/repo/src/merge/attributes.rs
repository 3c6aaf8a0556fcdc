//! The attributes of one path, read without the index.

use std::path::Path;

use bstr::{BStr, BString, ByteSlice};
use gix::attrs::search::{MetadataCollection, Outcome};
use gix::attrs::{Search, State};
use gix::glob::pattern::Case;

use super::file::{directories_of, join};
use crate::config::Config;
use crate::error::{Context, Result};

pub(super) struct Attributes {
    search: Search,
    names: MetadataCollection,
    path: BString,
    case: Case,
}

impl Attributes {
    /// `read` gives the content of a `.gitattributes`.
    pub fn of(gix: &gix::Repository, path: &BStr, read: impl Fn(&BStr) -> Result<Vec<u8>>) -> Result<Self> {
        let action = || format!("read the attributes of `{path}`");
        let mut names = MetadataCollection::default();
        let mut search = Search::new_globals(None::<&Path>, &mut Vec::new(), &mut names).with_context(action)?;
        let mut add = |content: &[u8], file: &BStr| {
            let (source, is_at_top) = (file.to_path_lossy().into_owned(), !file.contains(&b'/'));
            search.add_patterns_buffer(content, source, Some(Path::new("")), &mut names, is_at_top).with_context(action)
        };
        // The later files take precedence. As for Git, one that cannot be read has no attributes.
        for file in gix.attribute_global_paths().unwrap_or_default() {
            add(&std::fs::read(file).unwrap_or_default(), "global".into())?;
        }
        for directory in std::iter::once("".into()).chain(directories_of(path).rev()) {
            let file = join(directory, b".gitattributes");
            add(&read(file.as_bstr())?, file.as_bstr())?;
        }
        add(&std::fs::read(gix.common_dir().join("info/attributes")).unwrap_or_default(), "info".into())?;
        Ok(Self { search, names, path: path.into(), case: case_of(gix) })
    }

    pub fn get(&self, name: &str) -> State {
        let mut outcome = Outcome::default();
        outcome.initialize_with_selection(&self.names, [name]);
        self.fill(&mut outcome);
        outcome.iter_selected().next().map_or(State::Unspecified, |found| found.assignment.state.to_owned())
    }

    pub fn fill(&self, outcome: &mut Outcome) {
        outcome.initialize(&self.names);
        self.search.pattern_matching_relative_path(self.path.as_bstr(), self.case, Some(false), outcome);
    }
}

pub(super) fn case_of(gix: &gix::Repository) -> Case {
    if Config::of(gix).boolean("core.ignoreCase") == Some(true) { Case::Fold } else { Case::Sensitive }
}
