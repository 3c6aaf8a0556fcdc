//! Files that survive a crash, and locks that do not.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use saf_rules::document;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub(crate) fn io_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { path: path.to_owned(), cause }
}

/// The content of a file; `None` if there is none.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(io_error(path)),
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parsed = read(path)?.map(|content| document::from_bytes(&content)).transpose();
    parsed.map_err(|error| Error::Damaged { path: path.to_owned(), cause: error.0 })
}

pub(crate) fn to_json(path: &Path, record: &impl Serialize) -> Result<String> {
    document::stored_form(record).map_err(|error| Error::Damaged { path: path.to_owned(), cause: error.0 })
}

pub(crate) fn write_json(path: &Path, record: &impl Serialize) -> Result<()> {
    replace_file(path, to_json(path, record)?.as_bytes())
}

/// Replaces a file atomically and durably.
pub fn replace_file(path: &Path, content: &[u8]) -> Result<()> {
    replace(path, content, true, false).map_err(io_error(path))
}

/// The same for a file that only its owner may read.
pub fn replace_private_file(path: &Path, content: &[u8]) -> Result<()> {
    replace(path, content, true, true).map_err(io_error(path))
}

/// Makes a directory, and those above it, for its owner alone.
pub fn create_private_directory(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(io_error(path))
}

/// Replaces a file that can be worked out again, without waiting for the disk.
pub(crate) fn replace_cache(path: &Path, content: &[u8]) -> Result<()> {
    replace(path, content, false, false).map_err(io_error(path))
}

/// Writes a small JSON file over itself in one call, which no kill interrupts.
/// Replacing it would cost a trip to the disk on ext4, and the guard writes on every action.
pub(crate) fn overwrite_json(path: &Path, record: &impl Serialize) -> Result<()> {
    let mut content = to_json(path, record)?.into_bytes();
    let Ok(mut file) = OpenOptions::new().write(true).open(path) else { return replace_cache(path, &content) };
    let size = file.metadata().map_err(io_error(path))?.len();
    content.resize(content.len().max(usize::try_from(size).unwrap_or(0)), b' ');
    file.write_all(&content).map_err(io_error(path))
}

fn replace(path: &Path, content: &[u8], durably: bool, privately: bool) -> io::Result<()> {
    let directory = directory_of(path)?;
    let mut next = match privately {
        true => tempfile::NamedTempFile::new_in(directory)?,
        // Opened by us, so that the umask decides who may read it.
        false => tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?,
    };
    next.write_all(content)?;
    if durably {
        next.as_file().sync_all()?;
    }
    next.persist(path)?;
    if durably && cfg!(unix) {
        File::open(directory)?.sync_all()?;
    }
    Ok(())
}

pub(crate) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(io_error(path)(error)),
        _ => Ok(()),
    }
}

pub(crate) fn open_to_append(path: &Path) -> Result<File> {
    let open = |_| OpenOptions::new().create(true).append(true).read(true).open(path);
    directory_of(path).and_then(open).map_err(io_error(path))
}

/// Waits for an OS lock, which lasts until the file is dropped or the process dies.
pub fn lock(path: &Path) -> Result<File> {
    let file = open_to_append(path)?;
    file.lock().map_err(io_error(path))?;
    Ok(file)
}

/// The same lock, if it is free now.
pub(crate) fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = open_to_append(path)?;
    Ok(file.try_lock().is_ok().then_some(file))
}

fn directory_of(path: &Path) -> io::Result<&Path> {
    let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(directory).map(|()| directory)
}
