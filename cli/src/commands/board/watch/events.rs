//! What `--watch` waits for. Each source has a thread, so that a slow refresh holds up no key.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use saf_engine::{Context, Error, Result};
use saf_report::board::Board;
use saf_rules::action::requests::AllowRequest;

const MIN_PAUSE: Duration = Duration::from_millis(800);
/// A pause is this many times as long as the refresh before it, so that a large clone does not keep a core busy.
const PAUSE_FACTOR: u32 = 3;
/// One refresh may be slow only because it waited for a lock.
const MAX_PAUSE: Duration = Duration::from_secs(10);

pub enum Event {
    /// With the time at which it was read.
    Terminal(io::Result<crossterm::event::Event>, Instant),
    Refreshed(Result<Facts>),
    #[cfg(unix)]
    Signal(i32),
}

pub struct Facts {
    pub board: Board,
    pub waiting: Vec<AllowRequest>,
}

impl Facts {
    /// It opens the repository anew, since an open one keeps what it has read.
    pub fn gather() -> Result<Self> {
        let cx = Context::discover()?;
        let board = saf_parallel::board::gather(&cx)?;
        let has_request = board.needs_you.iter().any(|need| need.request.is_some());
        Ok(Self { board, waiting: if has_request { saf_guard::requests::waiting(&cx)? } else { Vec::new() } })
    }
}

pub fn pause_after(refresh: Duration) -> Duration {
    (refresh * PAUSE_FACTOR).clamp(MIN_PAUSE, MAX_PAUSE)
}

/// Sends fresh facts from time to time, and at once when the returned channel gets a message.
pub fn send_refreshes(events: Sender<Event>) -> Sender<()> {
    let (wake, woken) = mpsc::channel();
    thread::spawn(move || {
        let mut pause = MIN_PAUSE;
        while woken.recv_timeout(pause) != Err(RecvTimeoutError::Disconnected) {
            let started = Instant::now();
            let facts = std::panic::catch_unwind(Facts::gather).unwrap_or_else(|_| Err(Error::new("saf has a bug")));
            pause = pause_after(started.elapsed());
            let _ = events.send(Event::Refreshed(facts));
        }
    });
    wake
}

pub fn send_input(events: Sender<Event>) {
    thread::spawn(move || {
        loop {
            let input = crossterm::event::read();
            let has_failed = input.is_err();
            if events.send(Event::Terminal(input, Instant::now())).is_err() || has_failed {
                return;
            }
        }
    });
}

/// Catches the signals that would end the process and leave the terminal in raw mode.
#[cfg(unix)]
pub fn send_signals(events: Sender<Event>) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    thread::spawn(move || signals.forever().try_for_each(|signal| events.send(Event::Signal(signal)).ok()));
    Ok(())
}
