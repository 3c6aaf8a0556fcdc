//! A replacement for a virtual environment into which the project was installed from another checkout, or may be.
//!
//! It has the same programs and packages. But every start of its Python runs our hook, whatever flags and variables
//! it is given, and what a `verify` command installs does not replace what the user has installed.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;
use saf_rules::quote::shell;

use super::files::{entries, link};

const CONFIG_FILE: &str = "pyvenv.cfg";
/// Where packages put their files, besides `bin`.
const DIRECTORIES: [&str; 5] = ["etc", "include", "lib", "lib64", "share"];

/// The virtual environment, if `path` is one, its `bin` directory, or a program in that.
pub fn containing(path: &Path) -> Option<&Path> {
    let top = path.ancestors().take(3).find(|top| cfg!(unix) && top.join(CONFIG_FILE).is_file())?;
    (path == top || path.starts_with(top.join("bin"))).then_some(top)
}

/// Fills the empty directory `ours`. `hook` is the directory of `sitecustomize.py`.
///
/// If theirs `has_project`, an installer must be able to replace that, so every file gets a link. Otherwise their
/// packages are only put on the search path, which is much quicker.
pub fn create_replacement(theirs: &Path, ours: &Path, hook: &Path, has_project: bool) -> io::Result<()> {
    // Python finds its environment by this file, beside the directory that it was started from.
    fs::copy(theirs.join(CONFIG_FILE), ours.join(CONFIG_FILE))?;
    for name in DIRECTORIES.into_iter().filter(|name| theirs.join(name).exists()) {
        if has_project || name != "lib" {
            link_files(&theirs.join(name), &ours.join(name))?;
        } else {
            borrow_packages(&theirs.join(name), &ours.join(name))?;
        }
    }
    fs::create_dir(ours.join("bin"))?;
    for program in entries(&theirs.join("bin")) {
        copy_program(&program, &ours.join("bin").join(program.file_name().unwrap_or_default()), theirs, ours)?;
    }
    let hook = serde_json::json!(hook.to_string_lossy());
    for packages in entries(&ours.join("lib")).map(|version| version.join("site-packages")).filter(|it| it.is_dir()) {
        fs::write(packages.join("saf.pth"), format!("import sys; {hook} in sys.path or sys.path.insert(0, {hook})\n"))?;
    }
    Ok(())
}

/// `from` and `to` are `lib` directories.
fn borrow_packages(from: &Path, to: &Path) -> io::Result<()> {
    for packages in entries(from).map(|version| version.join("site-packages")).filter(|it| it.is_dir()) {
        let ours = to.join(packages.strip_prefix(from).map_err(io::Error::other)?);
        let theirs = serde_json::json!(packages.to_string_lossy());
        fs::create_dir_all(&ours)?;
        // Python reads these files by name, and what has been installed here must come first.
        fs::write(ours.join("~saf-borrowed.pth"), format!("import site; site.addsitedir({theirs})\n"))?;
    }
    Ok(())
}

/// Makes real directories with a link for each file. An installer replaces a link, and leaves the user's file alone.
fn link_files(from: &Path, to: &Path) -> io::Result<()> {
    match fs::read_link(from) {
        // Such as `lib64`, which must lead to our `lib`.
        Ok(sibling) if sibling.components().count() == 1 => link(&sibling, to),
        Err(_) if from.is_dir() => {
            fs::create_dir(to)?;
            entries(from).try_for_each(|entry| link_files(&entry, &to.join(entry.file_name().unwrap_or_default())))
        }
        _ => link(from, to),
    }
}

/// A script contains the path of its environment, so it is rewritten. Anything else is linked to.
fn copy_program(from: &Path, to: &Path, theirs: &Path, ours: &Path) -> io::Result<()> {
    let mut start = Vec::new();
    if fs::File::open(from).and_then(|file| file.take(64).read_to_end(&mut start)).is_err() || start.contains(&0) {
        return link(from, to);
    }
    let [given, real, ours] =
        [theirs, &dunce::canonicalize(theirs)?, ours].map(|it| it.as_os_str().as_encoded_bytes().to_vec());
    let text = fs::read(from)?;
    let mut text = text.replace(if text.contains_str(&real) { real } else { given }, &ours);
    // A `#!` line cannot hold a path with a space, so the script starts in `sh`, which then runs Python on it.
    // Python reads the shell's line as a string, and ignores it.
    if let Some((python, rest)) = text.strip_prefix(b"#!").and_then(|text| text.split_once_str("\n"))
        && python.starts_with(&ours)
        && ours.contains(&b' ')
    {
        text = [format!("#!/bin/sh\n'''exec' {} \"$0\" \"$@\"\n' '''\n", shell(python)).as_bytes(), rest].concat();
    }
    fs::write(to, text)?;
    fs::set_permissions(to, fs::metadata(from)?.permissions())
}
