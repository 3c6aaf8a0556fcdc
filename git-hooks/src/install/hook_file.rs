//! The files through which Git starts saf: shell scripts, or on Windows hard links to the program.
//!
//! A script can say what to do where the program cannot run, and writing over it harms no other hook.
//! On Windows a shell is too slow to start, or absent.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use saf_engine::Result;
use saf_store::STATE_DIRECTORY;

use super::files::{self, OrCannot, Stamp};
use super::layout::{HooksDir, Layout};
use super::program;

/// Git LFS prints the start of a hook that is in its way. `pre-commit.sh` looks for the second line.
const START: &str = "#!/bin/sh\n# saf\n# Written by `saf init`, and removed by `saf uninstall`. Add lines of your own at the end.\n\
                     # saf also runs the hook that was here before, and Git LFS, which needs nothing more.\n";
/// Gives Git's input to the lines that others append.
const REPLAY: &str = "[ -z \"$saf_input\" ] || command exec <<END || true\n$saf_input\nEND\n";
const END: &str = "# End of saf's part.\n";

/// What the script and the configured hook share. It needs `saf_flag`, `saf_name`, `saf_state` and `saf_previous`.
/// The part that starts saf is quoted, so that the shell does not parse it where a filter leaves it out.
pub fn body(hook: &str) -> String {
    let (filter, has_input) = match hook {
        "pre-commit" => (include_str!("script/pre-commit.sh"), ""),
        "reference-transaction" => (include_str!("script/reference-transaction.sh"), "yes"),
        _ => ("", if matches!(hook, "pre-push" | "pre-receive") { "yes" } else { "" }),
    };
    let start = include_str!("script/start.sh");
    format!("saf_input= saf_has_more={has_input} saf_start='\n{start}'\n{filter}eval \"$saf_start\"\n")
}

fn script(dir: &HooksDir, file: &Path) -> String {
    let hook = file.file_prefix().unwrap_or_default().to_string_lossy();
    // Only the program knows where a forwarded hook is, so there a previous hook is taken to exist.
    let (state, previous) = match dir.forwards() {
        true => ("..".to_owned(), "$0".to_owned()),
        false => (format!("../{STATE_DIRECTORY}"), format!("${{0%/*}}.before-saf/{hook}")),
    };
    let variables = format!("saf_flag=--hook saf_name=$0 saf_state=${{0%/*}}/{state} saf_previous={previous}\n");
    [START, &variables, &body(&hook), REPLAY, END].concat()
}

/// Whether `file` is a hook that saf made, working or not.
pub fn is_ours(file: &Path) -> bool {
    match fs::read_link(file) {
        Ok(target) => target.ends_with(Path::new(STATE_DIRECTORY).join("bin/saf")),
        Err(_) => fs::read(file).is_ok_and(|content| content.contains_str(END) || program::is_saf(&content)),
    }
}

/// Whether `file` is as this saf makes it, and Git would run it.
pub fn is_current(dir: &HooksDir, file: &Path) -> bool {
    if cfg!(windows) {
        return Stamp::of(file).is_some_and(|stamp| Some(stamp) == Stamp::of(&dir.layout().copy()));
    }
    files::runnable(file).is_some() && fs::read(file).is_ok_and(|text| text.starts_with(script(dir, file).as_bytes()))
}

/// The lines that the user or another tool has appended to saf's script.
pub fn appended(file: &Path) -> Vec<u8> {
    let text = fs::read(file).ok().filter(|text| text.starts_with(b"#!")).unwrap_or_default();
    text.split_once_str(END).unwrap_or_default().1.to_vec()
}

/// Replaces `file` in one step, and keeps what was appended to it.
pub fn create(dir: &HooksDir, file: &Path) -> Result<()> {
    if cfg!(windows) {
        return link(dir.layout(), file);
    }
    files::write_program(file, &[script(dir, file).as_bytes(), &appended(file)].concat())
}

fn link(layout: &Layout, file: &Path) -> Result<()> {
    let next = layout.bin().join("link.next");
    files::remove(&next)?;
    fs::hard_link(layout.copy(), &next)
        .or_else(|_| fs::copy(layout.copy(), &next).map(drop))
        .or_cannot("create", file)?;
    files::retire(file);
    files::rename(&next, file)
}
