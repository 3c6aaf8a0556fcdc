//! What commands are given: files to read or write, and values of flags that several commands share.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use saf_canon::MAX_DOCUMENT_BYTES;
use saf_engine::{CommandError, CommandResult, Error, Result};
use saf_report::Problem;
use saf_rules::code::Code;
use serde_json::Value;

/// The bytes of `path`, or of stdin for `-`.
pub fn read(path: &Path) -> CommandResult<Vec<u8>> {
    read_up_to(path, MAX_DOCUMENT_BYTES as u64)
}

fn read_up_to(path: &Path, limit: u64) -> CommandResult<Vec<u8>> {
    let read_within_limit = || -> io::Result<Option<Vec<u8>>> {
        let mut content = Vec::new();
        let source: Box<dyn Read> = match path.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ if path.metadata()?.len() > limit => return Ok(None),
            _ => {
                // Reserve the exact size, since a growing buffer could take twice the memory.
                content.try_reserve_exact(path.metadata()?.len() as usize)?;
                Box::new(File::open(path)?)
            }
        };
        Ok((source.take(limit + 1).read_to_end(&mut content)? as u64 <= limit).then_some(content))
    };
    let content = read_within_limit().map_err(|error| Error::new(format!("cannot read {}: {error}", name(path))))?;
    content.ok_or_else(|| invalid(path, format!("it is larger than the limit of {} MiB", limit >> 20)))
}

pub fn read_json(path: &Path) -> CommandResult<Value> {
    read_json_up_to(path, MAX_DOCUMENT_BYTES as u64)
}

pub fn read_json_up_to(path: &Path, limit: u64) -> CommandResult<Value> {
    saf_canon::parse(&read_up_to(path, limit)?).map_err(|error| invalid(path, error))
}

/// Returns the stored form of a record, and writes it to `output` if there is one.
pub fn store(output: Option<&Path>, record: &impl serde::Serialize) -> Result<String> {
    let stored = saf_rules::document::stored_form(record).map_err(Error::new)?;
    if let Some(path) = output {
        saf_store::replace_file(path, stored.as_bytes())?;
    }
    Ok(stored)
}

pub fn invalid(path: &Path, cause: impl std::fmt::Display) -> CommandError {
    Problem::new(Code::InputInvalid, format!("{} is invalid: {cause}", name(path))).into()
}

fn name(path: &Path) -> String {
    if path == Path::new("-") { "the input".to_owned() } else { format!("`{}`", path.display()) }
}

/// Parses a `--reason`, which may not be blank.
pub fn reason(text: &str) -> std::result::Result<String, &'static str> {
    if text.trim().is_empty() { Err("say why") } else { Ok(text.to_owned()) }
}

/// This very command as a fix, so that it keeps all its flags, with one more `flag` before any `--`.
pub fn this_command(flag: Option<&str>) -> String {
    let mut words =
        Vec::from_iter(std::env::args_os().skip(1).map(|arg| saf_rules::quote::shell(arg.as_encoded_bytes())));
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, flag.map(str::to_owned));
    format!("saf {}", words.join(" "))
}
