//! The ways in which a table can describe a program.

use super::call::Call;
use super::files::Files;
use crate::shell::Shell;

/// The names of some programs, with spaces between, and what they do.
pub type Program = (&'static str, Handler);

#[derive(Clone, Copy)]
pub enum Handler {
    /// Opens none of the files that its arguments name.
    Nothing,
    /// May do anything with the paths among its arguments.
    Anything,
    /// Reads or writes its operands.
    Files(Files),
    /// The function records its effects.
    Acts(fn(&mut Shell, &Call)),
    /// The function records its effects, and returns its standard output.
    Prints(fn(&mut Shell, &Call) -> String),
    /// Runs another command, and is as read-only as that is.
    Runs(fn(&mut Shell, &Call) -> String),
    /// Runs the command that follows its own options, as `sudo` does.
    Wraps(Wrapper),
}

#[derive(Clone, Copy)]
pub struct Wrapper {
    /// The options that take a value.
    pub valued: &'static str,
    /// How many operands come before the command.
    pub operands: usize,
    pub kind: WrapperKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WrapperKind {
    /// It does nothing of its own, so a read-only command stays read-only.
    Transparent,
    MayChangeThings,
    /// The command names a package, which it may download, as `npx` does.
    PackageRunner,
}
