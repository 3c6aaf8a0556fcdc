//! Git's ignore rules, as they stand in one directory.

use std::path::Path;
use std::sync::Arc;

use gix_ignore::Search;
use gix_ignore::glob::pattern::Case;
use saf_repo::Repo;

#[derive(Clone)]
pub(crate) enum Ignore {
    Nothing,
    /// The directory is ignored itself, and entered only because it has tracked files.
    Everything,
    /// The later lists take precedence.
    Matching(Vec<Arc<Search>>, Case),
}

impl Ignore {
    /// The rules that come from outside the work tree. As for Git, a file that cannot be read has none.
    pub fn of(repo: &Repo) -> Self {
        let case = if repo.config().boolean("core.ignoreCase") == Some(true) { Case::Fold } else { Case::Sensitive };
        let mut search = Search::default();
        let files =
            [repo.config().user_file("core.excludesFile", "ignore"), Some(repo.common_dir().join("info/exclude"))];
        for file in files.into_iter().flatten() {
            let _ =
                search.add_patterns_buffer(&std::fs::read(&file).unwrap_or_default(), file, None, Default::default());
        }
        Self::Matching(vec![Arc::new(search)], case)
    }

    /// Adds the `.gitignore` at `path`, which starts at `top`.
    pub fn add_file(&mut self, top: &Path, path: &str) {
        if let Self::Matching(lists, _) = self {
            let (mut search, content) = (Search::default(), std::fs::read(top.join(path)).unwrap_or_default());
            let _ = search.add_patterns_buffer(&content, path, Some(Path::new("")), Default::default());
            lists.push(Arc::new(search));
        }
    }

    pub fn matches(&self, path: &[u8], is_directory: bool) -> bool {
        let Self::Matching(lists, case) = self else { return matches!(self, Self::Everything) };
        let mut lists = lists.iter().rev();
        let found = lists.find_map(|list| list.pattern_matching_relative_path(path.into(), Some(is_directory), *case));
        found.is_some_and(|found| !found.pattern.is_negative())
    }
}

/// Whether Git's ignore rules match the file `path` of the work tree at `top`, tracked or not. It starts no process.
pub fn is_ignored(repo: &Repo, top: &Path, path: &str) -> bool {
    let (mut rules, mut start) = (Ignore::of(repo), 0);
    path.match_indices('/').map(|(end, _)| end).chain([path.len()]).any(|end| {
        rules.add_file(top, &format!("{}.gitignore", &path[..start]));
        start = end + 1;
        rules.matches(&path.as_bytes()[..end], end < path.len())
    })
}
