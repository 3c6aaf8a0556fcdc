//! The files in which a branch names its reviewers.

use bstr::ByteSlice;

use crate::change::Change;
use crate::policy::PolicyFile;

/// Where hosts look for code owners. GitHub takes the first of the first three.
pub const CODE_OWNERS_FILES: [&str; 5] =
    [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS", ".gitea/CODEOWNERS"];

pub fn reviewer_files() -> impl Iterator<Item = &'static str> {
    CODE_OWNERS_FILES.into_iter().chain([crate::review::ALLOWED_SIGNERS])
}

/// Whether a reviewer file has a line with more than a comment or a bare pattern.
pub fn names_reviewer(content: &[u8]) -> bool {
    let lines = saf_canon::strip_bom(content).lines();
    lines.map(|line| line.fields().take_while(|word| !word.starts_with(b"#")).count()).any(|words| words > 1)
}

/// Whether a change touches nothing but reviewer files and, if `only_solo_differs`, the settings.
pub fn only_sets_up_review(changes: &[Change], only_solo_differs: bool) -> bool {
    changes.iter().all(|change| {
        reviewer_files().any(|file| change.path.as_bytes() == file)
            || (only_solo_differs && PolicyFile::at(&change.path) == Some(PolicyFile::Settings))
    })
}
