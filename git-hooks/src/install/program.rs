//! The clone's own copy of the hooks' program, and the record of where it came from.
//!
//! That program is `saf-hook`, which starts sooner than `saf` because it is smaller. Without it, `saf` serves.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::{BString, ByteSlice};
use saf_engine::Result;
use serde::{Deserialize, Serialize};

use super::files::{self, OrCannot, Stamp};
use super::layout::Layout;
use super::names;

/// That of the copy's command line and of its record. The scripts cannot start a copy with another.
const FORMAT: u32 = 2;

/// Every build holds these bytes, because this module looks for them.
static SIGNATURE: &[u8] = b"saf: a binary that serves as its own Git hooks";

pub fn is_saf(content: &[u8]) -> bool {
    content.contains_str(std::hint::black_box(SIGNATURE))
}

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    /// The installed `saf`, by the path that it was started with.
    source: BString,
    /// Those of the programs there, when the copy was made.
    #[serde(default)]
    stamps: [Option<Stamp>; 2],
    #[serde(default)]
    size: u64,
}

impl Record {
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

/// The programs that are installed with `source`, the better one first.
fn programs(source: &Path) -> [PathBuf; 2] {
    let real = dunce::canonicalize(source).unwrap_or_else(|_| source.to_owned());
    [names::program(&real.with_file_name("saf-hook")), real]
}

fn stamps(source: &Path) -> [Option<Stamp>; 2] {
    programs(source).map(|program| Stamp::of(&program))
}

/// Why the hooks cannot start the copy.
pub fn damage(layout: &Layout) -> Option<&'static str> {
    let Some(copy) = Stamp::of(&layout.copy()) else { return Some("is gone") };
    if files::runnable(&layout.copy()).is_none() {
        return Some("is not executable");
    }
    match Record::read(layout).filter(|record| record.format == FORMAT) {
        Some(record) => (record.size != copy.size).then_some("was overwritten"),
        None => Some("is of another build"),
    }
}

/// Why the copy is not the saf that is running now.
pub fn staleness(layout: &Layout) -> Option<String> {
    let size = |[_, saf]: [Option<Stamp>; 2]| saf.map(|stamp| stamp.size);
    let running = std::env::current_exe().ok().and_then(|path| size(stamps(&path)));
    Some(match Record::read(layout) {
        _ if version_of(&layout.copy()).is_none() => "does not run on this machine".to_owned(),
        Some(record) if !record.source().exists() => {
            format!("is of `{}`, which is gone, so they miss upgrades", record.source)
        }
        Some(record) if record.stamps == stamps(&record.source()) && running == size(record.stamps) => return None,
        _ => "is of another build".to_owned(),
    })
}

/// The record, if this process is the copy that it describes and the saf that it came from is still there.
fn own_record(layout: &Layout) -> Option<Record> {
    let is_the_copy = std::env::current_exe().is_ok_and(|running| Stamp::of(&running) == Stamp::of(&layout.copy()));
    Record::read(layout).filter(|record| is_the_copy && record.source().exists())
}

/// The installed saf, if it has changed since the copy was made. A saf that stands in for a copy from another
/// machine gets `None`, and so leaves that alone.
pub fn upgraded_source(layout: &Layout) -> Option<PathBuf> {
    Record::read(layout).filter(|record| stamps(&record.source()) != record.stamps)?;
    own_record(layout).map(|record| record.source()).filter(|source| !files::same_place(source, &layout.copy()))
}

/// Copies the program from `source`, unless the copy is already that. A half-written upgrade is refused.
pub fn install(layout: &Layout, source: PathBuf, notes: &mut Vec<String>) -> Result<()> {
    let ([hook, saf], stamps) = (programs(&source), stamps(&source));
    let is_known = Record::read(layout).is_some_and(|record| record.source() == source && record.stamps == stamps);
    if is_known && damage(layout).is_none() && version_of(&layout.copy()).is_some() {
        return Ok(());
    }
    let version = version_of(&saf).ok_or(std::io::Error::other("it does not answer as saf")).or_cannot("copy", &saf)?;
    let program = if version_of(&hook) == Some(version) { hook } else { saf };
    let content = fs::read(&program).or_cannot("read", &program)?;
    rescue(layout, notes)?;
    files::write_program(&layout.copy(), &content)?;
    // A hook script leaves this where the copy has failed to start.
    files::remove(&layout.bin().join("saf.shared"))?;
    let source = source.as_os_str().as_encoded_bytes().into();
    files::write_json(&Record::path(layout), &Record { format: FORMAT, source, stamps, size: content.len() as u64 })
}

pub fn uninstall(layout: &Layout, notes: &mut Vec<String>) -> Result<()> {
    rescue(layout, notes)?;
    files::list(&layout.bin())?.iter().try_for_each(|file| files::remove(file))?;
    files::remove_dir_if_empty(&layout.bin());
    Ok(())
}

/// Saves a script that was written over the copy, as happens through a link to it.
fn rescue(layout: &Layout, notes: &mut Vec<String>) -> Result<()> {
    if fs::read(layout.copy()).is_ok_and(|content| !content.is_empty() && !content.contains(&0)) {
        let rescued = files::unused_name(&layout.state("hook"));
        files::rename(&layout.copy(), &rescued)?;
        notes.push(format!("a script was written over the copy of saf, and is saved as `{}`", layout.show(&rescued)));
    }
    Ok(())
}

/// The installed saf, by the path that it was started with. A package manager repoints that link on an
/// upgrade, while the file behind it stays old or disappears.
pub fn source(layout: &Layout) -> Result<PathBuf> {
    if let Some(record) = own_record(layout) {
        return Ok(record.source());
    }
    let running = std::env::current_exe().or_cannot("find", Path::new("saf"))?;
    let typed = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let found = which::which(typed).ok().filter(|path| files::same_place(path, &running));
    // The directory that it was typed in may go, so `..` is resolved.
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
