//! The clone's own copy of saf, and the record of where it came from.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use super::error::{OrCannot, Result};
use super::files::{self, Stamp};
use super::layout::Layout;
use super::{kept, link, seat, source};

/// Raise this when hooks installed by an older saf need `saf init` again.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    #[serde(with = "files::stored_path")]
    source: PathBuf,
    stamp: Stamp,
}

impl Record {
    fn path(layout: &Layout) -> PathBuf {
        layout.bin().join("source.json")
    }

    fn read(layout: &Layout) -> Option<Self> {
        files::read_json(&Self::path(layout)).filter(|record: &Self| record.format == FORMAT)
    }

    fn source_has_changed(&self) -> bool {
        Stamp::of(&self.source).is_some_and(|stamp| stamp != self.stamp)
    }
}

/// What can be wrong with the copy.
pub enum Fault {
    Missing,
    NotExecutable,
    Overwritten,
    Outdated,
    SourceGone(PathBuf),
}

pub fn fault(layout: &Layout) -> Option<Fault> {
    let Some(copy) = Stamp::of(&layout.copy()) else { return Some(Fault::Missing) };
    let Some(record) = Record::read(layout) else { return Some(Fault::Outdated) };
    let running = std::env::current_exe().ok().and_then(|path| Stamp::of(&path));
    if copy.size != record.stamp.size {
        Some(Fault::Overwritten)
    } else if files::runnable(&layout.copy()).is_none() {
        Some(Fault::NotExecutable)
    } else if !record.source.exists() {
        Some(Fault::SourceGone(record.source))
    } else if record.source_has_changed() || running.is_some_and(|running| running.size != copy.size) {
        Some(Fault::Outdated)
    } else {
        None
    }
}

pub fn install(layout: &Layout, notes: &mut Vec<String>) -> Result<()> {
    let source = source::as_started()?;
    let has_this_source = Record::read(layout).is_some_and(|record| record.source == source);
    if (has_this_source || files::same_place(&source, &layout.copy())) && fault(layout).is_none() {
        return Ok(());
    }
    rescue_foreign_content(layout, notes)?;
    let (copy, record) = stage(layout, source)?;
    publish(layout, copy, &record)
}

pub fn uninstall(layout: &Layout, notes: &mut Vec<String>) -> Result<()> {
    rescue_foreign_content(layout, notes)?;
    files::list(&layout.bin())?.iter().try_for_each(|file| files::remove(file))?;
    files::remove_dir_if_empty(&layout.bin());
    Ok(())
}

pub fn follow_upgrade(layout: &Layout) -> Result<()> {
    let changed = || Record::read(layout).filter(Record::source_has_changed);
    if changed().is_none() {
        return Ok(());
    }
    let _lock = layout.lock()?;
    // Another hook may have done it while this one waited.
    let Some(old) = changed() else { return Ok(()) };
    let (copy, record) = stage(layout, old.source)?;
    if source::answers_as_saf(&copy) {
        rescue_foreign_content(layout, &mut Vec::new())?;
        publish(layout, copy, &record)?;
        seat::renew_links(&layout.standard_hooks())?;
        seat::renew_links(&layout.forwarding_hooks())?;
    }
    Ok(())
}

/// Copies `source` to a temporary name beside the copy in use.
fn stage(layout: &Layout, source: PathBuf) -> Result<(TempPath, Record)> {
    files::create_dir(&layout.bin())?;
    let stamp = Stamp::of(&source).ok_or(io::ErrorKind::NotFound.into()).or_cannot("read", &source)?;
    let copy = copy_program(&source, &layout.bin()).or_cannot("copy saf to", &layout.bin())?;
    Ok((copy, Record { format: FORMAT, source, stamp }))
}

fn copy_program(source: &Path, dir: &Path) -> io::Result<TempPath> {
    let mut builder = tempfile::Builder::new();
    let mut copy = builder.suffix(std::env::consts::EXE_SUFFIX).make_in(dir, |path| File::create_new(path))?;
    io::copy(&mut File::open(source)?, copy.as_file_mut())?;
    // Read-only, so that writing to a hook fails and does not change all hooks at once.
    #[cfg(unix)]
    copy.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o555))?;
    copy.as_file().sync_all()?;
    Ok(copy.into_temp_path())
}

fn publish(layout: &Layout, copy: TempPath, record: &Record) -> Result<()> {
    link::replace_program(copy, &layout.copy()).or_cannot("replace", &layout.copy())?;
    files::write_json(&Record::path(layout), record)
}

/// Saves what was written or appended through a hook's link, which permissions do not keep root from.
fn rescue_foreign_content(layout: &Layout, notes: &mut Vec<String>) -> Result<()> {
    let Ok(content) = fs::read(layout.copy()) else { return Ok(()) };
    let appended = || {
        let size = usize::try_from(Record::read(layout)?.stamp.size).ok()?;
        content.get(size..).filter(|tail| !tail.contains(&0))
    };
    let foreign = if link::is_saf(&content) { appended().unwrap_or_default() } else { &content };
    if !foreign.is_empty() {
        let rescued = kept::unused_name(&layout.state("hook"));
        saf_store::replace_file(&rescued, foreign)?;
        notes.push(format!(
            "a hook was written through a link to saf, and is saved as `{}`; to run it, move it over the hook, \
             make it executable and run `saf init`",
            layout.show(&rescued)
        ));
    }
    Ok(())
}
