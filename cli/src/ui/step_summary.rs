//! The summary of a GitHub Actions step.

use std::fs::OpenOptions;
use std::io::Write;

use saf_engine::{Error, Result};

/// Appends a block of Markdown to the summary. Outside GitHub Actions it does nothing.
pub fn append_to_step_summary(block: &str) -> Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return Ok(()) };
    let file = OpenOptions::new().create(true).append(true).open(&path);
    let written = file.and_then(|mut file| writeln!(file, "{}\n", block.trim_end()));
    written.map_err(|error| Error::new(format!("cannot write `{}`: {error}", path.display())))
}
