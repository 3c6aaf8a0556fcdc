//! Parses each shell language into the one syntax of [`syntax`].

pub mod posix;
pub mod powershell;
pub mod syntax;

pub use self::syntax::{Dialect, Language};
