//! Has Python import the project from the checkout under test, wherever it was installed from.
//!
//! `sitecustomize.py` does that in every interpreter that sees our `PYTHONPATH`. This installs it,
//! and finds the interpreters that did without it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::others::OtherCheckouts;
use super::{Variables, entries};
use crate::process;

const HOOK: &str = "sitecustomize.py";
/// An interpreter that has not run the hook writes the bytecode of all that it imports here, under its source's path.
const BYTECODE: &str = "bytecode";
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

pub struct PythonHook<'a> {
    directory: PathBuf,
    others: &'a OtherCheckouts,
}

impl<'a> PythonHook<'a> {
    /// Writes the hook to the empty `directory`, and adds to `variables` those that make Python run it.
    pub fn install(directory: PathBuf, others: &'a OtherCheckouts, variables: &mut Variables) -> io::Result<Self> {
        let given = |name: &str| variables.get(OsStr::new(name)).filter(|value| !value.is_empty()).cloned();
        let (search_path, no_bytecode) = (given("PYTHONPATH"), given("PYTHONDONTWRITEBYTECODE").unwrap_or_default());
        let mut settings = vec![no_bytecode, others.commit.to_string().into(), others.ours.clone().into()];
        settings.extend(others.tops.iter().map(OsString::from));
        std::fs::write(directory.join("settings"), settings.join("\0".as_ref()).as_encoded_bytes())?;
        std::fs::write(directory.join(HOOK), include_str!("sitecustomize.py"))?;

        let search_path = [directory.clone()].into_iter().chain(search_path.iter().flat_map(std::env::split_paths));
        variables.extend([
            ("PYTHONPATH".into(), std::env::join_paths(search_path).map_err(io::Error::other)?),
            ("PYTHONPYCACHEPREFIX".into(), directory.join(BYTECODE).into()),
            ("PYTHONDONTWRITEBYTECODE".into(), OsString::new()),
        ]);
        Ok(Self { directory, others })
    }

    pub fn find_other_checkout(
        &self,
        argv: &[String],
        directory: &Path,
        command: impl Fn(&[String]) -> Command,
    ) -> Option<String> {
        if let Some(source) = self.imported_without_hook() {
            return Some(format!(
                "imported `{}` from another checkout, because it replaces `PYTHONPATH`; have it add to that instead",
                source.display()
            ));
        }
        let hook = self.directory.join(HOOK).to_string_lossy().into_owned();
        let ask = |python: &str| {
            let probe = command(&[python.to_owned(), "-I".to_owned(), hook.clone()]);
            process::run(probe, Vec::new(), PROBE_TIMEOUT).ok().map(|finished| finished.stdout)
        };
        let texts = scripts(argv, directory).chain([argv.join(" ")]);
        let pythons = texts.flat_map(|text| isolated_pythons(&text));
        // A script may name its interpreter by a variable.
        let installed = String::from_iter(pythons.filter_map(|python| ask(&python).or_else(|| ask("python3"))));
        let top = installed.lines().find(|top| !self.others.has_the_same_files(Path::new(top)))?;
        Some(format!(
            "runs Python with `-I` or `-E`, which imports the project from another checkout, `{top}`; \
             drop that flag, or have it install the project in an environment of its own"
        ))
    }

    fn imported_without_hook(&self) -> Option<PathBuf> {
        let bytecode = self.directory.join(BYTECODE);
        // Python leaves out the drive.
        let root = self.others.tops.first()?.ancestors().last()?;
        let (mut pending, mut same) = (vec![bytecode.clone()], Vec::new());
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(entries(&path));
                continue;
            }
            let module = path.file_prefix().unwrap_or_default();
            let source = root.join(path.strip_prefix(&bytecode).ok()?).with_file_name(module).with_extension("py");
            let Some((top, _)) = self.others.locate(&source).filter(|(top, _)| !same.contains(top)) else { continue };
            if self.others.counterpart(&source).is_some() {
                if !self.others.has_the_same_files(top) {
                    return Some(source);
                }
                same.push(top);
            }
        }
        None
    }
}

/// The text of the shell scripts and task files that `argv` runs.
fn scripts(argv: &[String], directory: &Path) -> impl Iterator<Item = String> {
    let named = argv.iter().flat_map(|word| word.split_whitespace()).filter(|word| !word.ends_with(".py"));
    let files = named.map(move |word| match word {
        "make" => directory.join("Makefile"),
        "just" => directory.join("justfile"),
        word => directory.join(word),
    });
    let small = files.filter(|file| file.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SCRIPT_BYTES));
    small.flat_map(std::fs::read_to_string)
}

/// The interpreters that `text` starts with a flag that makes them ignore the environment.
fn isolated_pythons(text: &str) -> Vec<String> {
    let is_flag = |word: &&&str| word.strip_prefix('-').is_some_and(|it| it.chars().all(|c| "bBcEImOPqsu".contains(c)));
    let mut found = Vec::new();
    for line in text.lines().filter(|line| !line.trim_start().starts_with("# ")) {
        let words = Vec::from_iter(line.split_whitespace().map(|word| word.trim_matches(['"', '\'', '@', '#', '!'])));
        for (index, word) in words.iter().enumerate() {
            let name = word.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
            let is_python = name.trim_start_matches(['$', '(', '{']).starts_with("python");
            if is_python && words[index + 1..].iter().take_while(is_flag).any(|flag| flag.contains(['I', 'E'])) {
                found.push((*word).to_owned());
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interpreter_that_ignores_the_environment_is_found() {
        for (text, expected) in [
            ("python3 -I -m pytest", "python3"),
            ("cd a && \"/env/bin/python\" -u -Im pytest", "/env/bin/python"),
            ("test:\n\t@$(PYTHON) -E t.py", "$(PYTHON)"),
            ("#!/usr/bin/python3 -sE", "/usr/bin/python3"),
            ("python -m pytest -E", ""),
            ("python -Werror::ImportWarning t.py", ""),
            ("# python -I t.py\ngrep -I python -r .", ""),
        ] {
            assert_eq!(isolated_pythons(text).concat(), expected, "{text}");
        }
    }
}
