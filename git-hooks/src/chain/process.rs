//! Starts a hook the way Git does.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

pub fn run(hook: &Path, args: &[OsString], stdin: Option<&[u8]>) -> io::Result<i32> {
    spawn(hook, |command| run_command(command, args, stdin))
        .map_err(|cause| io::Error::new(cause.kind(), format!("cannot run `{}`: {cause}", hook.display())))
}

pub fn run_command(command: &mut Command, args: &[OsString], stdin: Option<&[u8]>) -> io::Result<i32> {
    let child = command.args(args).stdin(if stdin.is_some() { Stdio::piped() } else { Stdio::inherit() }).spawn()?;
    feed_and_wait(child, stdin.unwrap_or_default()).map(exit_code)
}

fn feed_and_wait(mut child: Child, input: &[u8]) -> io::Result<ExitStatus> {
    let written = child.stdin.take().map_or(Ok(()), |mut pipe| pipe.write_all(input));
    let status = child.wait()?;
    match written {
        // A hook need not read its input.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(status),
    }
}

#[cfg(unix)]
fn spawn(hook: &Path, start: impl Fn(&mut Command) -> io::Result<i32>) -> io::Result<i32> {
    const ENOEXEC: i32 = 8;
    match start(&mut Command::new(hook)) {
        // Like Git, run a script that has no `#!` line with the shell.
        Err(error) if error.raw_os_error() == Some(ENOEXEC) => start(Command::new("/bin/sh").arg(hook)),
        started => started,
    }
}

/// Windows cannot run a `#!` script itself, so this uses the `sh` that Git puts on a hook's `PATH`.
#[cfg(windows)]
fn spawn(hook: &Path, start: impl Fn(&mut Command) -> io::Result<i32>) -> io::Result<i32> {
    if hook.extension().is_some_and(|extension| extension == "exe") {
        return start(&mut Command::new(hook));
    }
    start(Command::new("sh").args(["-c", r#"exec "$0" "$@""#]).arg(hook.to_string_lossy().replace('\\', "/")))
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
