//! Writes to stdout, whose reader may have gone.

use std::io::{ErrorKind, Write};
use std::time::Duration;

use saf_engine::{Error, Result};

/// A closed pipe is no error, so that `saf log | head` succeeds.
pub fn to_stdout(text: &str) -> Result<()> {
    write(std::io::stdout(), text).map(drop)
}

/// The styles in `text` are left out in a pipe, and with `NO_COLOR`. Returns whether anyone still reads it.
pub fn to_stdout_styled(text: &str) -> Result<bool> {
    write(anstream::stdout(), text)
}

/// Returns whether anyone still reads it.
pub(super) fn write(mut stdout: impl Write, text: &str) -> Result<bool> {
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::new(format!("cannot print: {error}"))),
    }
}

/// Sleeps, and returns whether anyone may still read stdout.
pub fn wait_while_read(time: Duration) -> bool {
    std::thread::sleep(time);
    // A file cannot be polled, and is never closed.
    !is_closed().unwrap_or(false)
}

#[cfg(unix)]
fn is_closed() -> std::io::Result<bool> {
    use std::os::fd::AsRawFd;
    let (mut poll, mut events) = (mio::Poll::new()?, mio::Events::with_capacity(1));
    let stdout = std::io::stdout().as_raw_fd();
    poll.registry().register(&mut mio::unix::SourceFd(&stdout), mio::Token(0), mio::Interest::WRITABLE)?;
    poll.poll(&mut events, Some(Duration::ZERO))?;
    Ok(events.iter().any(mio::event::Event::is_write_closed))
}

/// Here only the next write finds out.
#[cfg(not(unix))]
fn is_closed() -> std::io::Result<bool> {
    Ok(false)
}
