//! What a subshell inherits, and cannot change for its parent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::parse::Language;
use crate::text::GAPS;

#[derive(Clone)]
pub struct Scope {
    pub language: Language,
    pub cwd: PathBuf,
    /// When false, `cwd` is only the last directory that was known.
    pub knows_cwd: bool,
    /// Where `cd -` and `popd` go, each with whether that is known.
    pub previous_directory: Option<(PathBuf, bool)>,
    pub pushed_directories: Vec<(PathBuf, bool)>,
    /// The directory that the shell would still be in if the last `cd` failed or was skipped. The flag tells
    /// whether the current step would run in that case too, as it does after `;` but not after `&&`.
    pub without_cd: Option<(PathBuf, bool)>,
    /// Whether `set -e` is in force.
    pub exits_on_error: bool,
    /// On another host or in a container, where paths are not ours.
    pub is_remote: bool,
    /// The positional parameters are under `@`.
    pub variables: BTreeMap<Rc<str>, Rc<[String]>>,
}

impl Scope {
    pub fn new(cwd: &Path) -> Self {
        Self {
            language: Language::Posix,
            cwd: cwd.into(),
            knows_cwd: true,
            previous_directory: None,
            pushed_directories: Vec::new(),
            without_cd: None,
            exits_on_error: false,
            is_remote: false,
            variables: BTreeMap::new(),
        }
    }

    pub fn set(&mut self, name: &str, values: Vec<String>) {
        self.variables.insert(self.variable_key(name).into(), values.into());
    }

    /// PowerShell and `cmd` ignore the case of a variable's name.
    pub fn variable_key(&self, name: &str) -> String {
        if self.language == Language::Posix { name.to_owned() } else { name.to_ascii_uppercase() }
    }

    /// Whether the path `word` starts from a known directory on this machine.
    pub fn is_anchored(&self, word: &str) -> bool {
        let is_absolute = word.starts_with('~') || Path::new(word).has_root();
        !self.is_remote && !word.starts_with(GAPS) && (self.knows_cwd || is_absolute)
    }
}
