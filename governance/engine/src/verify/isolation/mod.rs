//! Makes a `verify` command test the checkout that it runs in, and a `setup` command install for it.
//!
//! The command inherits the user's environment, which was set up for the user's own checkout. Unless its
//! paths are redirected, a broken branch can pass because the tests run the other checkout's code.

mod files;
mod others;
mod python;
mod venv;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use saf_repo::{Id, Repo};
use tempfile::TempDir;

use self::files::{entries, link};
use self::others::OtherCheckouts;
use self::python::PythonHook;
pub use self::python::Variables;
use crate::{Error, Result, process};

/// The variables that name Cargo's build directories, each with its key in `config.toml`. Cargo decides by file times
/// whether to rebuild, so with a shared directory it may run what another checkout built.
const CARGO_DIRECTORIES: [(&str, &str); 3] =
    [("CARGO_TARGET_DIR", "target-dir"), ("CARGO_BUILD_TARGET_DIR", ""), ("CARGO_BUILD_BUILD_DIR", "build-dir")];
/// The characters that may end a path inside a list, an option or a line of shell.
const DELIMITERS: [char; 16] = [' ', '\t', '\n', ':', ';', ',', '=', '"', '\'', '(', ')', '&', '|', '<', '>', '*'];
/// How many delimiters a path may itself hold.
const MAX_DELIMITERS: usize = 6;

/// Where to make checkouts: the temporary directory, unless that is in a work tree. Node, Cargo and
/// pytest search the directories above their own, and would find that work tree's files.
pub fn directory_for_checkouts(repo: &Repo) -> Result<PathBuf> {
    let missing = |error| Error::new(format!("there is no temporary directory: {error}"));
    let usual = dunce::canonicalize(std::env::temp_dir()).map_err(missing)?;
    let tops = others::tops(repo)?;
    let mut candidates = [usual].into_iter().chain(["/tmp", "/var/tmp"].into_iter().flat_map(dunce::canonicalize));
    candidates.find(|directory| !tops.iter().any(|top| directory.starts_with(top))).ok_or_else(|| {
        Error::new("the temporary directory is in a work tree of this repository; set it to one outside")
    })
}

/// Redirects the paths that a `verify` command sees from other checkouts to the one under test, called ours.
pub struct Isolation {
    others: OtherCheckouts,
    scratch: TempDir,
    python: PythonHook,
    /// Whether commands are expected to install packages, which must not go into the user's virtual environment.
    installs: bool,
    /// Each virtual environment found so far, and its replacement if it needs one.
    venvs: RefCell<BTreeMap<PathBuf, Option<PathBuf>>>,
}

impl Isolation {
    /// `checkout` has the files of `commit`. What stands in for the user's files is kept under `directory`.
    pub fn new(repo: &Repo, checkout: &Path, commit: Id, directory: &Path, installs: bool) -> Result<Self> {
        let scratch = tempfile::tempdir_in(directory).map_err(Error::new)?;
        let others = OtherCheckouts::new(repo, checkout, commit)?;
        let python = PythonHook::write(scratch.path().join("python"), &others).map_err(Error::new)?;
        Ok(Self { others, scratch, python, installs, venvs: RefCell::default() })
    }

    /// Says that the checkout now has the files of `commit`.
    pub fn move_to(&mut self, commit: Id) -> io::Result<()> {
        self.others.commit = commit;
        self.python.configure(&self.others)
    }

    /// `argv` with our paths in the place of other checkouts'.
    pub fn redirect(&self, argv: &[String]) -> io::Result<Vec<String>> {
        argv.iter().map(|word| self.redirect_text(word)).collect()
    }

    /// Says how the finished command `argv` has tested another checkout despite the redirection, if it has.
    /// The text is meant to follow the command's name. `command` prepares a probe in the same environment.
    pub fn find_other_checkout(
        &self,
        argv: &[String],
        directory: &Path,
        command: impl Fn(&[String]) -> Command,
    ) -> Option<String> {
        self.python.find_other_checkout(&self.others, argv, directory, command)
    }

    fn new_directory(&self) -> io::Result<PathBuf> {
        Ok(tempfile::tempdir_in(&self.scratch)?.keep())
    }

    /// The environment for one command.
    pub fn environment(&self) -> io::Result<Variables> {
        let mut variables = Variables::from_iter(std::env::vars_os());
        variables.retain(|name, _| !saf_repo::REPOSITORY_VARIABLES.iter().any(|it| name == it));
        // The home directory is left alone even if it is a work tree, since programs keep their own files there.
        for (name, value) in variables.iter_mut().filter(|(name, _)| *name != "HOME" && *name != "USERPROFILE") {
            if let Some(text) = value.to_str() {
                *value = self.redirect_text(text)?.into();
            }
            if name.eq_ignore_ascii_case("PATH") {
                *value = self.redirect_programs(value)?;
            }
        }
        let cargo_home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
        let config = cargo_home.or_else(|| Some(std::env::home_dir()?.join(".cargo"))).map(|it| it.join("config.toml"));
        let config = config.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
        for (name, key) in CARGO_DIRECTORIES {
            let is_configured = || !key.is_empty() && config.lines().any(|line| line.trim_start().starts_with(key));
            if std::env::var_os(name).map_or_else(is_configured, |value| Path::new(&value).is_absolute()) {
                variables.insert(name.into(), self.scratch.path().join("cargo").into());
            }
        }
        self.python.activate(&mut variables)?;
        Ok(variables)
    }

    /// `text` with each absolute path in it that leads into another checkout replaced.
    fn redirect_text(&self, text: &str) -> io::Result<String> {
        let (mut redirected, mut rest) = (String::new(), text);
        while !rest.is_empty() {
            let (length, replacement) = self
                .redirect_start(rest)?
                .unwrap_or_else(|| (rest.find(DELIMITERS).map_or(rest.len(), |delimiter| delimiter + 1), None));
            redirected.push_str(&replacement.map_or(rest[..length].into(), |path| path.to_string_lossy().into_owned()));
            rest = &rest[length..];
        }
        Ok(redirected)
    }

    /// The length of the path that `text` starts with, if it does, and what is to replace it.
    fn redirect_start(&self, text: &str) -> io::Result<Option<(usize, Option<PathBuf>)>> {
        if !Path::new(text).is_absolute() {
            return Ok(None);
        }
        let ends = text.match_indices(DELIMITERS).map(|(end, _)| end).chain([text.len()]);
        // A path may contain delimiters, such as spaces, so the longest candidate is tried first.
        for end in Vec::from_iter(ends.take(MAX_DELIMITERS + 1)).into_iter().rev() {
            let path = Path::new(&text[..end]);
            let ours = match self.others.counterpart(path) {
                None if path.ends_with("node_modules") => self.redirect_packages(path)?,
                None => self.redirect_venv(path)?,
                ours => ours,
            };
            if ours.is_some() || (path.is_absolute() && path.exists()) {
                // `join("")` restores a trailing slash, which matters if a wildcard or a variable follows it.
                return Ok(Some((end, ours.map(|ours| if text[..end].ends_with('/') { ours.join("") } else { ours }))));
            }
        }
        Ok(None)
    }

    /// If `path` is in a virtual environment that has another checkout installed, or that `setup` might install into,
    /// the same path in its replacement.
    fn redirect_venv(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let Some(theirs) = venv::containing(path).filter(|_| path.exists()) else { return Ok(None) };
        let (mut venvs, key) = (self.venvs.borrow_mut(), dunce::canonicalize(theirs)?);
        if !venvs.contains_key(&key) {
            let python = theirs.join("bin/python").to_string_lossy().into_owned();
            let installed = self.python.installed_in(&python, |probe| process::command(probe, theirs));
            let has_project = installed.is_some_and(|tops| !tops.is_empty());
            let would_be_changed = self.installs && !key.starts_with(&self.others.ours);
            let ours = (has_project || would_be_changed).then(|| self.new_directory()).transpose()?;
            if let Some(ours) = &ours {
                venv::create_replacement(theirs, ours, self.python.directory(), has_project)?;
            }
            venvs.insert(key.clone(), ours);
        }
        let inside = path.strip_prefix(theirs).map_err(io::Error::other)?.components();
        Ok(venvs[&key].as_ref().map(|ours| ours.components().chain(inside).collect()))
    }

    /// A replacement for `node_modules`, if that has links to another checkout's own packages.
    fn redirect_packages(&self, directory: &Path) -> io::Result<Option<PathBuf>> {
        let mut packages = Vec::new();
        for entry in entries(directory) {
            let is_group =
                entry.file_name().is_some_and(|name| name == ".bin" || name.to_string_lossy().starts_with('@'));
            if is_group { packages.extend(entries(&entry)) } else { packages.push(entry) }
        }
        if !packages.iter().any(|package| self.link_counterpart(package).is_some()) {
            return Ok(None);
        }
        let replacement = self.new_directory()?.join("node_modules");
        for package in packages {
            let target = self.link_counterpart(&package).unwrap_or_else(|| package.clone());
            link(&target, &replacement.join(package.strip_prefix(directory).map_err(io::Error::other)?))?;
        }
        Ok(Some(replacement))
    }

    /// Puts our own programs before each directory of `PATH` that has links to another checkout's.
    fn redirect_programs(&self, path: &OsStr) -> io::Result<OsString> {
        let mut directories = Vec::new();
        for directory in std::env::split_paths(path) {
            let links =
                entries(&directory).filter_map(|it| Some((self.link_counterpart(&it)?, it.file_name()?.to_owned())));
            let links = Vec::from_iter(links);
            if directory.is_absolute() && !links.is_empty() {
                let ours = self.new_directory()?;
                links.iter().try_for_each(|(target, name)| link(target, &ours.join(name)))?;
                directories.push(ours);
            }
            directories.push(directory);
        }
        std::env::join_paths(directories).map_err(io::Error::other)
    }

    fn link_counterpart(&self, path: &Path) -> Option<PathBuf> {
        path.is_symlink().then(|| self.others.counterpart(path)).flatten()
    }
}
