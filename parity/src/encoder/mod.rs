//! The four encoders, and how each is started.

mod cli;
mod launcher;
mod results;
mod script;

use std::path::PathBuf;
use std::{fmt, fs};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::launcher::Launcher;
pub use self::results::{Answer, Results};
use crate::corpus::{Corpus, Operation, POLICY};

/// The sources of the encoders that are scripts.
pub const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/encoders");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoder {
    Python,
    Node,
    SafrsCanon,
    Saf,
}

#[derive(Clone, clap::Args)]
pub struct Programs {
    /// The saf executable
    #[arg(long, default_value = "saf")]
    pub saf: PathBuf,
    /// A Python that can import safrs_canon
    #[arg(long, default_value = "python")]
    pub python: PathBuf,
    /// The Node executable
    #[arg(long, default_value = "node")]
    pub node: PathBuf,
    /// A program that starts the three others, such as wine
    #[arg(long)]
    pub runner: Option<String>,
    /// The directory with the Python and Node encoders
    #[arg(long, default_value = SCRIPTS, hide_default_value = true)]
    pub scripts: PathBuf,
}

impl Encoder {
    pub const ALL: [Self; 4] = [Self::Python, Self::Node, Self::SafrsCanon, Self::Saf];

    /// The independent encoders know the format, but not how a policy sets a contract's risk.
    pub fn performs(self, operation: Operation) -> bool {
        operation != Operation::Compile || matches!(self, Self::SafrsCanon | Self::Saf)
    }

    /// Returns the platform that the encoder ran on, and its results.
    pub(crate) fn run(self, corpus: &Corpus, programs: &Programs) -> Result<(String, Results)> {
        let cases: Vec<_> = corpus.cases.iter().filter(|case| self.performs(case.operation)).collect();
        let directory = directory_with_policy()?;
        let launcher = |program| Launcher::new(program, programs.runner.as_deref(), directory.path());
        let scripts = std::path::absolute(&programs.scripts)?;
        let python = |module: &str| {
            let mut driver = launcher(&programs.python)?.command();
            script::run(driver.arg("-B").arg(scripts.join("python/driver.py")).arg(module), directory.path(), &cases)
        };
        match self {
            Self::Python => python("independent"),
            Self::SafrsCanon => python("binding"),
            Self::Node => {
                let mut driver = launcher(&programs.node)?.command();
                script::run(driver.arg(scripts.join("node/driver.mjs")), directory.path(), &cases)
            }
            Self::Saf => cli::run(&launcher(&programs.saf)?, &cases),
        }
    }
}

impl fmt::Display for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

fn directory_with_policy() -> Result<tempfile::TempDir> {
    let directory = tempfile::tempdir()?;
    let policy = directory.path().join(".safrs");
    fs::create_dir(&policy)?;
    POLICY.iter().try_for_each(|(name, content)| fs::write(policy.join(name), content))?;
    Ok(directory)
}
