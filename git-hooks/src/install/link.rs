//! The hook files themselves: symbolic links to the copy of saf, or hard links on Windows.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use saf_store::STATE_DIRECTORY;

use super::error::{OrCannot, Result};
use super::files::Stamp;
use super::layout::HooksDir;

/// Every saf binary holds these bytes, because this module looks for them.
static SIGNATURE: &[u8] = b"saf: a binary that serves as its own Git hooks";

/// Spares reading scripts, none of which is as large as saf.
const SMALLEST_BINARY: u64 = 256 * 1024;

pub fn is_saf(content: &[u8]) -> bool {
    content.contains_str(std::hint::black_box(SIGNATURE))
}

/// Whether `file` is a hook that saf made, working or not.
pub fn is_ours(dir: &HooksDir, file: &Path) -> bool {
    match file.symlink_metadata() {
        Ok(metadata) if metadata.is_symlink() => {
            fs::read_link(file).is_ok_and(|target| target.ends_with(Path::new(STATE_DIRECTORY).join("bin/saf")))
        }
        // Outside Windows, this is a link that was followed when the repository was copied.
        Ok(metadata) if metadata.len() >= SMALLEST_BINARY => {
            is_current(dir, file) || fs::read(file).is_ok_and(|content| is_saf(&content))
        }
        _ => false,
    }
}

/// Whether `file` leads to this clone's copy of saf.
pub fn is_current(dir: &HooksDir, file: &Path) -> bool {
    Stamp::of(file).is_some_and(|stamp| Some(stamp) == Stamp::of(&dir.layout().copy()))
}

/// Makes `file` lead to the copy, replacing in one step what is there.
pub fn create(dir: &HooksDir, file: &Path) -> Result<()> {
    let link = tempfile::Builder::new().make_in(dir.path(), |path| platform::link(dir, path));
    link.and_then(|link| platform::replace(link.into_temp_path(), file)).or_cannot("create", file)
}

pub use self::platform::replace as replace_program;

#[cfg(unix)]
mod platform {
    use std::io;
    use std::path::Path;

    use super::{HooksDir, STATE_DIRECTORY};

    /// The link is relative, so that the repository can move.
    pub fn link(dir: &HooksDir, path: &Path) -> io::Result<()> {
        let common_dir = if dir.forwards() { "../.." } else { ".." };
        std::os::unix::fs::symlink(format!("{common_dir}/{STATE_DIRECTORY}/bin/saf"), path)
    }

    pub fn replace(new: tempfile::TempPath, program: &Path) -> io::Result<()> {
        new.persist(program).map_err(|failure| failure.error)
    }
}

#[cfg(windows)]
mod platform {
    use std::path::Path;
    use std::{fs, io};

    use super::HooksDir;

    /// Symbolic links need a privilege here.
    pub fn link(dir: &HooksDir, path: &Path) -> io::Result<()> {
        let copy = dir.layout().copy();
        fs::hard_link(&copy, path).or_else(|_| fs::copy(&copy, path).map(drop))
    }

    /// A running program cannot be replaced, but it can be renamed. The next replacement deletes it.
    pub fn replace(new: tempfile::TempPath, program: &Path) -> io::Result<()> {
        let Err(failure) = new.persist(program) else { return Ok(()) };
        let retired = program.with_added_extension("retired");
        let _ = fs::remove_file(&retired);
        fs::rename(program, &retired)?;
        failure.path.persist(program).map_err(|failure| failure.error)
    }
}
