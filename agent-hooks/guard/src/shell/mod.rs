//! Tells what a command line would do, without running it.
//!
//! The text is parsed (`posix`, `powershell`) into one syntax (`syntax`), and walked (`flow`) by a pretend
//! [`Shell`] that expands words as a real one would (`expand`) and hands each call to `crate::programs`.

mod directory;
mod expand;
mod flow;
pub(crate) mod glob;
mod patch;
mod paths;
mod posix;
mod powershell;
mod state;
mod syntax;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod text;
mod url;

use std::path::Path;

pub use patch::patch_paths;
pub(crate) use state::{Language, MAX_ENTRIES, Shell};
pub use url::host_of;

use crate::action::Dialect;
use crate::effect::{Analysis, World};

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
