//! Simulates a shell: follows a script's control flow, expands its words, and hands each call to `programs`.

mod directory;
mod expand;
mod flow;
pub mod glob;
mod paths;
mod state;

use std::path::Path;

pub use self::state::{MAX_ENTRIES, Shell};
use crate::effect::{Analysis, World};
use crate::parse::Dialect;
pub use crate::parse::Language;

/// Returns the effects of running `text` in the absolute directory `cwd`.
///
/// Every branch is taken to run. What cannot be followed is an `OPAQUE_COMMAND` hazard.
pub fn analyze(text: &str, dialect: Dialect, cwd: &Path, world: &dyn World) -> Analysis {
    let language = match dialect {
        Dialect::Posix => Language::Posix,
        Dialect::PowerShell => Language::PowerShell,
    };
    let mut shell = Shell::new(cwd, world);
    shell.run_text(text, language, None);
    // Most searches only list names, so only one whose files are acted on is followed through a large tree.
    if shell.needs_every_file {
        shell = Shell::new(cwd, world).thorough();
        shell.run_text(text, language, None);
    }
    shell.finish()
}
