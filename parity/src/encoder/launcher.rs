//! Finds and starts the programs of the encoders.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

/// Starts one program, under the runner if there is one.
pub struct Launcher<'a> {
    program: PathBuf,
    runner: Option<PathBuf>,
    directory: &'a Path,
}

impl<'a> Launcher<'a> {
    pub fn new(program: &Path, runner: Option<&str>, directory: &'a Path) -> Result<Self> {
        let find = |name: &Path| which::which(name).with_context(|| format!("cannot find `{}`", name.display()));
        Ok(Self { program: find(program)?, runner: runner.map(Path::new).map(find).transpose()?, directory })
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(self.runner.as_ref().unwrap_or(&self.program));
        command.args(self.runner.is_some().then_some(&self.program)).current_dir(self.directory);
        command
    }
}
