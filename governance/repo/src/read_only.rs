//! Lets a repository that cannot be written still fetch and merge, into a temporary directory.

use std::io;
use std::path::Path;

use tempfile::TempDir;

/// Whether this user can store neither objects nor refs, so that no ref can come to name a temporary object.
pub(crate) fn is_read_only(common_dir: &Path) -> bool {
    ["objects", "refs"].iter().all(|name| is_write_protected(&common_dir.join(name)))
}

/// Has `repository` write its new objects to a temporary directory, and read from both.
pub(crate) fn redirect_objects(repository: &mut gix::Repository, common_dir: &Path) -> io::Result<TempDir> {
    let directory = tempfile::Builder::new().prefix("saf-objects-").tempdir()?;
    // Other users must not read what is fetched.
    #[cfg(unix)]
    std::fs::set_permissions(&directory, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    std::fs::create_dir(directory.path().join("info"))?;
    let alternate = common_dir.join("objects");
    std::fs::write(directory.path().join("info/alternates"), alternate.as_os_str().as_encoded_bytes())?;
    let objects = gix::odb::at(directory.path(), repository.object_hash())?;
    repository.objects = gix::odb::memory::Proxy::from(objects).with_write_passthrough();
    Ok(directory)
}

#[cfg(unix)]
fn is_write_protected(directory: &Path) -> bool {
    use rustix::io::Errno;
    matches!(
        rustix::fs::access(directory, rustix::fs::Access::WRITE_OK),
        Err(Errno::ACCESS | Errno::ROFS | Errno::PERM)
    )
}

#[cfg(not(unix))]
fn is_write_protected(_directory: &Path) -> bool {
    false
}
