//! What the encoders of one platform answered.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::corpus::Corpus;
use crate::encoder::{Encoder, Programs, Results};

#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    /// The platform that the encoders said they ran on.
    pub platform: String,
    pub runner: Option<String>,
    pub corpus_digest: String,
    pub encoders: BTreeMap<Encoder, Results>,
}

impl Report {
    /// Runs `encoders`, which must all turn out to be on one platform.
    pub fn gather(corpus: &Corpus, programs: &Programs, encoders: &[Encoder]) -> Result<Self> {
        let mut platform = None;
        let mut gathered = BTreeMap::new();
        for &encoder in encoders {
            let (own, results) = encoder.run(corpus, programs).with_context(|| format!("cannot run {encoder}"))?;
            let shared = platform.get_or_insert_with(|| own.clone());
            ensure!(own == *shared, "{encoder} ran on {own}, but the encoders before it on {shared}");
            gathered.insert(encoder, results);
        }
        Ok(Self {
            platform: platform.context("no encoder was run")?,
            runner: programs.runner.clone(),
            corpus_digest: corpus.digest(),
            encoders: gathered,
        })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read `{}`", path.display()))?;
        serde_json::from_slice(&bytes).with_context(|| format!("`{}` is not a report", path.display()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        fs::write(path, serde_json::to_vec(self)?).with_context(|| format!("cannot write `{}`", path.display()))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.runner {
            Some(runner) => writeln!(f, "{}, under {runner}", self.platform)?,
            None => writeln!(f, "{}", self.platform)?,
        }
        for (encoder, Results { runtime, answers }) in &self.encoders {
            let rejected = answers.values().filter(|answer| answer.is_none()).count();
            writeln!(f, "  {encoder:<12} {} accepted, {rejected} rejected  ({runtime})", answers.len() - rejected)?;
        }
        Ok(())
    }
}
