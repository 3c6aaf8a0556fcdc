//! Runs the cases through the public commands of the `saf` executable.

use std::io::{Seek, Write};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::launcher::Launcher;
use super::results::{Answer, Results};
use crate::corpus::{Case, Operation, digest_field, plain_contract, sorted_text};
use crate::{platform, sha256_hex};

const BATCH_SIZE: usize = 250;

pub fn run(saf: &Launcher, cases: &[&Case]) -> Result<(String, Results)> {
    let platform = platform::of_executable(saf.program())?;
    let runtime = call(saf, &["--version"], b"")?.context("`saf --version` failed")?.trim().to_owned();
    let groups = cases.chunk_by(|a, b| a.may_batch && b.may_batch && a.operation == b.operation);
    let batches: Vec<_> = groups.flat_map(|group| group.chunks(BATCH_SIZE)).collect();
    let answers = batches.par_iter().map(|batch| answer_batch(saf, batch)).collect::<Result<Vec<_>>>()?;
    let names = cases.iter().map(|case| case.name.clone());
    Ok((platform, Results { runtime, answers: names.zip(answers.into_iter().flatten()).collect() }))
}

fn answer_batch(saf: &Launcher, batch: &[&Case]) -> Result<Vec<Answer>> {
    let inputs: Vec<_> = batch.iter().map(|case| case.input.as_slice()).collect();
    let outputs = match batch {
        [first, _, ..] if first.operation == Operation::Canon => canonicalize_together(saf, &inputs)?,
        [first, _, ..] if first.operation == Operation::Scope => normalize_together(saf, &inputs)?,
        _ => return answer_each(saf, batch),
    };
    if let Some(outputs) = outputs.filter(|outputs| outputs.len() == batch.len()) {
        return Ok(outputs.into_iter().map(Some).collect());
    }
    // The batch failed. Send its cases one at a time, so that the report names the one that was rejected.
    let answers = answer_each(saf, batch)?;
    ensure!(answers.contains(&None), "it answers cases one by one, but not as a batch");
    Ok(answers)
}

fn answer_each(saf: &Launcher, cases: &[&Case]) -> Result<Vec<Answer>> {
    cases.iter().map(|case| answer(saf, case).with_context(|| format!("on `{}`", case.name))).collect()
}

fn answer(saf: &Launcher, Case { operation, input, .. }: &Case) -> Result<Answer> {
    Ok(match operation {
        Operation::Canon => canonicalize(saf, input)?.map(|(stored, digest)| stored + &digest),
        Operation::Scope => normalize_together(saf, &[input])?.map(|scopes| scopes.concat()),
        Operation::Seal | Operation::Compile => call(saf, &["contract", "compile", "-"], input)?,
        Operation::Record => seal_record(saf, input)?,
        Operation::Replay => match call(saf, &["lease", "replay", "-"], input)? {
            Some(state) => Some(sorted_text(serde_json::from_str(&state)?)),
            None => None,
        },
    })
}

/// The stored form and the digest, as printed.
fn canonicalize(saf: &Launcher, input: &[u8]) -> Result<Option<(String, String)>> {
    let Some(stored) = call(saf, &["canon"], input)? else { return Ok(None) };
    Ok(Some((stored, call(saf, &["canon", "--digest"], input)?.context("only `--digest` rejects the input")?)))
}

/// saf reads, hashes and writes the record; we only choose the fields that each digest covers.
fn seal_record(saf: &Launcher, input: &[u8]) -> Result<Answer> {
    let Some(read) = call(saf, &["canon"], input)? else { return Ok(None) };
    let (schema, mut record): (String, Map<String, Value>) = serde_json::from_str(&read)?;
    let canon = |arguments: &[&str], value: Value| {
        call(saf, arguments, value.to_string().as_bytes())?.context("it rejects a part of a document that it accepts")
    };
    let digest_of = |value| canon(&["canon", "--digest"], value).map(|line| line.trim_end().to_owned());
    if let Some(parameters) = record.get("parameters").cloned() {
        record.insert("parameters_digest".to_owned(), digest_of(parameters)?.into());
    }
    let (field, mut hashed) = (digest_field(&schema), record.clone());
    hashed.retain(|name, _| Some(name.as_str()) != field && name != "status");
    let digest = digest_of(hashed.into())?;
    record.extend(field.map(|field| (field.to_owned(), json!(digest))));
    Ok(Some(format!("{}{digest}\n", canon(&["canon"], record.into())?)))
}

/// Sends the inputs as one array, whose canonical form is that of its items between commas.
fn canonicalize_together(saf: &Launcher, inputs: &[&[u8]]) -> Result<Option<Vec<String>>> {
    let array = [b"[", inputs.join(&b',').as_slice(), b"]"].concat();
    let Some((stored, digest)) = canonicalize(saf, &array)? else { return Ok(None) };
    let canonical = stored.strip_suffix('\n').context("the stored form of a batch has no newline")?;
    // saf hashed only the whole array. If that digest is right, its hashing works, so each item's digest is computed
    // here.
    ensure!(digest == sha256_hex(canonical) + "\n", "the digest of a batch is not that of its canonical form");
    let items = split_array(canonical).context("the canonical form of a batch is not an array")?;
    Ok(Some(items.into_iter().map(|item| format!("{item}\n{}\n", sha256_hex(item))).collect()))
}

/// Cuts an array into its items without changing a byte.
fn split_array(array: &str) -> Option<Vec<&str>> {
    let mut items = Vec::new();
    let mut rest = array.strip_prefix('[')?;
    loop {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let (item, after) = rest.split_at(values.byte_offset());
        items.push(item);
        if after == "]" {
            return Some(items);
        }
        rest = after.strip_prefix(',')?;
    }
}

/// Sends the inputs as the read scopes of a contract, which keep their order and carry no risk.
fn normalize_together(saf: &Launcher, inputs: &[&[u8]]) -> Result<Option<Vec<String>>> {
    let mut contract = plain_contract()?;
    contract["read_scopes"] = json!(inputs.iter().map(|input| str::from_utf8(input)).collect::<Result<Vec<_>, _>>()?);
    let Some(compiled) = call(saf, &["contract", "compile", "-"], &serde_json::to_vec(&contract)?)? else {
        return Ok(None);
    };
    let compiled: Value = serde_json::from_str(&compiled)?;
    Ok(Some(serde_json::from_value(compiled["read_scopes"].clone())?))
}

/// What the command printed; `None` if it refused the input. A crash is an error.
fn call(saf: &Launcher, arguments: &[&str], input: &[u8]) -> Result<Option<String>> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    let output = saf.command().args(arguments).stdin(stdin).output()?;
    match output.status.code() {
        Some(0) => Ok(Some(String::from_utf8(output.stdout)?)),
        Some(1) => Ok(None),
        _ => {
            let message = String::from_utf8_lossy(&output.stderr);
            bail!("`saf {}` ended with {}: {}", arguments.join(" "), output.status, message.trim())
        }
    }
}
