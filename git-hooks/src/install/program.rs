//! The clone's own copy of the program that the hooks start, and the record of where it was copied from.
//!
//! The copy is of `saf-hook`, which is smaller than `saf` and so starts sooner. Where that is not installed, it is of
//! `saf`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::{BString, ByteSlice};
use saf_engine::Result;
use serde::{Deserialize, Serialize};

use super::files::{self, OrCannot, Stamp};
use super::layout::Layout;
use super::names;

/// The version of the copy's command line and of its record. A copy of another version counts as damaged, because the
/// hook scripts cannot start it.
const FORMAT: u32 = 2;

/// Identifies a binary as saf. Every build contains these bytes, since `is_saf` uses them.
static SIGNATURE: &[u8] = b"saf: a binary that serves as its own Git hooks";

pub fn is_saf(content: &[u8]) -> bool {
    content.contains_str(std::hint::black_box(SIGNATURE))
}

#[derive(Serialize, Deserialize)]
struct CopyRecord {
    format: u32,
    /// The installed `saf`, by the path that it was started with.
    source: BString,
    /// The stamps of `saf-hook` and `saf` at the source, when the copy was made.
    #[serde(default)]
    stamps: [Option<Stamp>; 2],
    /// The size of the copy.
    #[serde(default)]
    size: u64,
}

impl CopyRecord {
    fn path(layout: &Layout) -> PathBuf {
        layout.bin().join("source.json")
    }

    fn read(layout: &Layout) -> Option<Self> {
        files::read_json(&Self::path(layout))
    }

    fn source(&self) -> PathBuf {
        self.source.to_path_lossy().into_owned()
    }
}

/// The paths of `saf-hook` and `saf` in the installation that `source` belongs to.
fn programs(source: &Path) -> [PathBuf; 2] {
    let real = dunce::canonicalize(source).unwrap_or_else(|_| source.to_owned());
    [names::program(&real.with_file_name("saf-hook")), real]
}

fn stamps(source: &Path) -> [Option<Stamp>; 2] {
    programs(source).map(|program| Stamp::of(&program))
}

/// Why the hooks cannot start the copy, as the end of a sentence. `None` if they can.
pub fn why_damaged(layout: &Layout) -> Option<&'static str> {
    let Some(copy) = Stamp::of(&layout.copy()) else { return Some("is gone") };
    if files::runnable(&layout.copy()).is_none() {
        return Some("is not executable");
    }
    match CopyRecord::read(layout).filter(|record| record.format == FORMAT) {
        Some(record) => (record.size != copy.size).then_some("was overwritten"),
        None => Some("is of another build"),
    }
}

/// Why the copy does not match the saf that is running now, as the end of a sentence. `None` if it does.
pub fn why_stale(layout: &Layout) -> Option<String> {
    let size = |[_, saf]: [Option<Stamp>; 2]| saf.map(|stamp| stamp.size);
    let running = std::env::current_exe().ok().and_then(|path| size(stamps(&path)));
    Some(match CopyRecord::read(layout) {
        _ if version_of(&layout.copy()).is_none() => "does not run on this machine".to_owned(),
        Some(record) if !record.source().exists() => {
            format!("is of `{}`, which is gone, so they miss upgrades", record.source)
        }
        Some(record) if record.stamps == stamps(&record.source()) && running == size(record.stamps) => return None,
        _ => "is of another build".to_owned(),
    })
}

/// The record, if this process is the copy that it describes and the saf that it came from is still there.
fn own_record(layout: &Layout) -> Option<CopyRecord> {
    let is_the_copy = std::env::current_exe().is_ok_and(|running| Stamp::of(&running) == Stamp::of(&layout.copy()));
    CopyRecord::read(layout).filter(|record| is_the_copy && record.source().exists())
}

/// The installed saf, if it has changed since the copy was made and this process is that copy. Any other process gets
/// `None`: it may be running in place of a copy for another machine, which it must not replace.
pub fn upgraded_source(layout: &Layout) -> Option<PathBuf> {
    CopyRecord::read(layout).filter(|record| stamps(&record.source()) != record.stamps)?;
    own_record(layout).map(|record| record.source()).filter(|source| !files::same_place(source, &layout.copy()))
}

/// Copies the program from `source`, unless the copy is up to date. It fails if `source` does not run, as in the middle
/// of an upgrade.
pub fn install(layout: &Layout, source: PathBuf, notes: &mut Vec<String>) -> Result<()> {
    let ([hook, saf], stamps) = (programs(&source), stamps(&source));
    let is_known = CopyRecord::read(layout).is_some_and(|record| record.source() == source && record.stamps == stamps);
    if is_known && why_damaged(layout).is_none() && version_of(&layout.copy()).is_some() {
        return Ok(());
    }
    let version = version_of(&saf).ok_or(std::io::Error::other("it does not answer as saf")).or_cannot("copy", &saf)?;
    let program = if version_of(&hook) == Some(version) { hook } else { saf };
    let content = fs::read(&program).or_cannot("read", &program)?;
    save_overwriting_script(layout, notes)?;
    files::write_program(&layout.copy(), &content)?;
    // `start.sh` creates this file when the copy fails to start. The new copy gets a fresh try.
    files::remove(&layout.bin().join("saf.shared"))?;
    let source = source.as_os_str().as_encoded_bytes().into();
    files::write_json(
        &CopyRecord::path(layout),
        &CopyRecord { format: FORMAT, source, stamps, size: content.len() as u64 },
    )
}

pub fn uninstall(layout: &Layout, notes: &mut Vec<String>) -> Result<()> {
    save_overwriting_script(layout, notes)?;
    files::list(&layout.bin())?.iter().try_for_each(|file| files::remove(file))?;
    files::remove_dir_if_empty(&layout.bin());
    Ok(())
}

/// If a script has been written over the copy, saves it under another name. That happens when a hook is a link to the
/// copy, and a tool writes to the hook.
fn save_overwriting_script(layout: &Layout, notes: &mut Vec<String>) -> Result<()> {
    if fs::read(layout.copy()).is_ok_and(|content| !content.is_empty() && !content.contains(&0)) {
        let saved = files::unused_name(&layout.state("hook"));
        files::rename(&layout.copy(), &saved)?;
        notes.push(format!("a script was written over the copy of saf, and is saved as `{}`", layout.show(&saved)));
    }
    Ok(())
}

/// The installed saf, by the path that it was started with. Links are not resolved: on an upgrade a package manager
/// points the link at a new file, and the old file stays old or disappears.
pub fn source(layout: &Layout) -> Result<PathBuf> {
    if let Some(record) = own_record(layout) {
        return Ok(record.source());
    }
    let running = std::env::current_exe().or_cannot("find", Path::new("saf"))?;
    let typed = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let found = which::which(typed).ok().filter(|path| files::same_place(path, &running));
    // Resolve `..`, because the directory that the command was typed in may be deleted later.
    let absolute = |path: PathBuf| match path.ancestors().find(|ancestor| ancestor.ends_with("..")) {
        Some(steps) => Some(dunce::canonicalize(steps).ok()?.join(path.strip_prefix(steps).ok()?)),
        None => Some(path),
    };
    Ok(found.and_then(absolute).unwrap_or(running))
}

fn version_of(program: &Path) -> Option<Vec<u8>> {
    let output = Command::new(program).arg("--version").stderr(Stdio::null()).output().ok()?;
    (output.status.success() && output.stdout.starts_with(b"saf ")).then_some(output.stdout)
}
