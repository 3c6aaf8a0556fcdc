//! The installed saf, which the hooks' copy is taken from.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::error::{OrCannot, Result};
use super::{files, names};

const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// The running binary by the path it was started with. A package manager repoints that link on an
/// upgrade, while the file behind it stays old or disappears.
pub fn as_started() -> Result<PathBuf> {
    let running = std::env::current_exe().or_cannot("find", Path::new("saf"))?;
    let typed = names::program(Path::new(&std::env::args_os().next().unwrap_or_default()));
    let candidates = if typed.components().count() > 1 {
        vec![typed]
    } else {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).map(|dir| dir.join(&typed)).collect()
    };
    let found = candidates.into_iter().find(|path| files::same_place(path, &running));
    Ok(found.and_then(|path| without_parent_steps(&path)).unwrap_or(running))
}

/// An absolute path that does not depend on the directory it was typed in.
fn without_parent_steps(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let Some(through_last_step) = path.ancestors().find(|ancestor| ancestor.ends_with("..")) else { return Some(path) };
    Some(dunce::canonicalize(through_last_step).ok()?.join(path.strip_prefix(through_last_step).ok()?))
}

/// Whether `program` starts and calls itself saf. A half-written upgrade does not.
pub fn answers_as_saf(program: &Path) -> bool {
    version_of(program).is_ok_and(|answer| answer.starts_with("saf "))
}

fn version_of(program: &Path) -> io::Result<String> {
    let mut output = tempfile::tempfile()?;
    let mut command = Command::new(program);
    let mut child =
        command.arg("--version").stdin(Stdio::null()).stdout(output.try_clone()?).stderr(Stdio::null()).spawn()?;
    saf_repo::poll(VERSION_TIMEOUT, || child.try_wait())?;
    let _ = child.kill();
    let mut answer = String::new();
    if child.wait()?.success() {
        output.rewind()?;
        output.take(256).read_to_string(&mut answer)?;
    }
    Ok(answer)
}
