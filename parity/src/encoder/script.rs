//! Runs a Python or Node driver once for all cases.
//!
//! Inputs and outputs are hex in files, where no newline or code page conversion can change them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::results::Results;
use crate::corpus::Case;
use crate::platform;

const CASES: &str = "cases.json";
const REPLY: &str = "reply.json";

#[derive(Deserialize)]
struct Reply {
    system: String,
    machine: String,
    runtime: String,
    answers: BTreeMap<String, Option<String>>,
}

pub fn run(driver: &mut Command, directory: &Path, cases: &[&Case]) -> Result<(String, Results)> {
    let rows: Vec<_> = cases.iter().map(|case| (&case.name, case.operation, hex::encode(&case.input))).collect();
    fs::write(directory.join(CASES), serde_json::to_vec(&rows)?)?;
    // Through pipes, because Python under Wine cannot start when its output is a file.
    let Output { status, stderr, .. } = driver.args([CASES, REPLY]).output()?;
    ensure!(status.success(), "its driver ended with {status}:\n{}", String::from_utf8_lossy(&stderr).trim_end());

    let reply = fs::read(directory.join(REPLY)).context("its driver wrote no reply")?;
    let Reply { system, machine, runtime, mut answers } = serde_json::from_slice(&reply)?;
    for (name, answer) in &mut answers {
        if let Some(output) = answer {
            *output = String::from_utf8(hex::decode(&output)?).with_context(|| format!("its answer to `{name}`"))?;
        }
    }
    Ok((platform::name(&system, &machine), Results { runtime, answers }))
}
