//! Makes Python import the project from the checkout under test, wherever it was installed from.
//!
//! `sitecustomize.py` does that in every interpreter that sees our `PYTHONPATH`, or that runs in a replaced
//! virtual environment. This file installs it, and detects interpreters that ran without it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::files::entries;
use super::others::OtherCheckouts;
use crate::process;

const HOOK_FILE: &str = "sitecustomize.py";
/// An interpreter that has not run the hook writes the bytecode of all that it imports here, under its source's path.
const BYTECODE: &str = "bytecode";
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

pub type Variables = BTreeMap<OsString, OsString>;

pub struct PythonHook {
    directory: PathBuf,
}

impl PythonHook {
    pub fn write(directory: PathBuf, others: &OtherCheckouts) -> io::Result<Self> {
        std::fs::create_dir(&directory)?;
        std::fs::write(directory.join(HOOK_FILE), include_str!("sitecustomize.py"))?;
        let hook = Self { directory };
        hook.configure(others).map(|()| hook)
    }

    pub fn configure(&self, others: &OtherCheckouts) -> io::Result<()> {
        let no_bytecode = std::env::var_os("PYTHONDONTWRITEBYTECODE").unwrap_or_default();
        let mut settings = vec![no_bytecode, others.commit.to_string().into(), others.ours.clone().into()];
        settings.extend(others.tops.iter().map(OsString::from));
        // A server that `setup` has started may be reading them.
        let draft = self.directory.join("settings.new");
        std::fs::write(&draft, settings.join("\0".as_ref()).as_encoded_bytes())?;
        std::fs::rename(draft, self.directory.join("settings"))
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Adds to the `variables` of one command those that make Python run the hook.
    pub fn activate(&self, variables: &mut Variables) -> io::Result<()> {
        let bytecode = self.directory.join(BYTECODE);
        saf_store::if_present(std::fs::remove_dir_all(&bytecode))?;
        let given = variables.get(OsStr::new("PYTHONPATH")).filter(|value| !value.is_empty()).cloned();
        let search_path = [self.directory.clone()].into_iter().chain(given.iter().flat_map(std::env::split_paths));
        variables.extend([
            ("PYTHONPATH".into(), std::env::join_paths(search_path).map_err(io::Error::other)?),
            ("PYTHONPYCACHEPREFIX".into(), bytecode.into()),
            ("PYTHONDONTWRITEBYTECODE".into(), OsString::new()),
        ]);
        Ok(())
    }

    /// The other checkouts that `python` imports from when it ignores its environment, one on each line.
    pub fn installed_in(&self, python: &str, command: impl Fn(&[String]) -> Command) -> Option<String> {
        let probe = [python.to_owned(), "-I".to_owned(), self.directory.join(HOOK_FILE).to_string_lossy().into_owned()];
        process::run(command(&probe), Vec::new(), PROBE_TIMEOUT).ok().map(|finished| finished.stdout)
    }

    pub fn find_other_checkout(
        &self,
        others: &OtherCheckouts,
        argv: &[String],
        directory: &Path,
        command: impl Fn(&[String]) -> Command,
    ) -> Option<String> {
        if let Some(source) = self.imported_without_hook(others) {
            return Some(format!(
                "imported `{}` from another checkout, because it replaces `PYTHONPATH`; have it add to that instead",
                source.display()
            ));
        }
        let ask = |python: &str| self.installed_in(python, &command);
        let texts = scripts(argv, directory).chain([argv.join(" ")]);
        let pythons = texts.flat_map(|text| isolated_pythons(&text));
        // If the interpreter cannot be run, for example because a variable names it, `python3` is asked instead.
        let installed = String::from_iter(pythons.filter_map(|python| ask(&python).or_else(|| ask("python3"))));
        let top = installed.lines().find(|top| !others.has_the_same_files(Path::new(top)))?;
        Some(format!(
            "runs Python with `-I`, `-E`, `-B` or `env -i`, which lets it import the project from another checkout, `{top}`; \
             drop that, or use a virtual environment"
        ))
    }

    /// A source file of another checkout whose bytecode shows that it was imported.
    fn imported_without_hook(&self, others: &OtherCheckouts) -> Option<PathBuf> {
        let bytecode = self.directory.join(BYTECODE);
        // On Windows the bytecode's path leaves out the drive, so that is taken from a checkout's.
        let root = others.tops.first()?.ancestors().last()?;
        let (mut pending, mut same) = (vec![bytecode.clone()], Vec::new());
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(entries(&path));
                continue;
            }
            let module = path.file_prefix().unwrap_or_default();
            let source = root.join(path.strip_prefix(&bytecode).ok()?).with_file_name(module).with_extension("py");
            let Some((top, _)) = others.locate(&source).filter(|(top, _)| !same.contains(top)) else { continue };
            if others.counterpart(&source).is_some() {
                if !others.has_the_same_files(top) {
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

/// The interpreters that `text` starts so that they neither run the hook nor leave bytecode to show that.
fn isolated_pythons(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    let replaces_path =
        text.lines().any(|line| line.contains("PYTHONPATH=") && line.matches("PYTHONPATH").count() == 1);
    if text.contains("env -i") || (replaces_path && text.contains("PYTHONDONTWRITEBYTECODE")) {
        found.push("python3".to_owned());
    }
    for line in text.lines().filter(|line| !line.trim_start().starts_with("# ")) {
        let words = Vec::from_iter(line.split_whitespace().map(|word| word.trim_matches(['"', '\'', '@', '#', '!'])));
        for (index, word) in words.iter().enumerate() {
            let name = word.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
            let switches = switches_in(&words[index + 1..]);
            if name.trim_start_matches(['$', '(', '{']).starts_with("python")
                && (switches.contains(['I', 'E']) || (replaces_path && switches.contains('B')))
            {
                found.push((*word).to_owned());
            }
        }
    }
    found
}

/// The letters of Python's own switches at the start of `args`.
fn switches_in(args: &[&str]) -> String {
    let (mut args, mut switches) = (args.iter(), String::new());
    while let Some(letters) = args.next().and_then(|arg| arg.strip_prefix('-')) {
        let (own, with_value) = letters.split_at(letters.find(['X', 'W', 'c', 'm']).unwrap_or(letters.len()));
        switches += own;
        if with_value.starts_with(['c', 'm']) {
            break;
        } else if with_value.len() == 1 {
            args.next();
        }
    }
    switches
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
            ("python -X dev -W error -I t.py", "python"),
            ("PYTHONPATH=tests python -B t.py", "python"),
            ("PYTHONPATH=tests:$PYTHONPATH python -B t.py", ""),
            ("env -i pytest", "python3"),
            ("python -m pytest -E", ""),
            ("python -Werror::ImportWarning t.py", ""),
            ("# python -I t.py\ngrep -I python -r .", ""),
        ] {
            assert_eq!(isolated_pythons(text).concat(), expected, "{text}");
        }
    }
}
