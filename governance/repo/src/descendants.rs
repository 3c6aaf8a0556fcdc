//! Ends a run of Git together with all that it has started: `ssh`, remote helpers, proxies. It also ends the servers of
//! a temporary checkout.
//!
//! A process group would be simpler, but only the terminal's foreground group may prompt for a password and gets
//! Ctrl-C. So Git stays in our group, and its descendants are looked up when they have to end.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind};

use crate::poll::poll;

/// Inherited by all that a run starts, by which a process is known even after its parent has exited.
const VARIABLE: &str = "SAF_GIT_RUN";

/// How long they have to remove their lock files and restore the terminal's echo.
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Descendants {
    /// The entry that they have in their environment.
    marker: OsString,
    has_daemons: bool,
}

impl Descendants {
    pub(crate) fn of(command: &mut Command) -> Self {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        let value = format!("{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed));
        command.env(VARIABLE, &value);
        Self { marker: format!("{VARIABLE}={value}").into(), has_daemons: false }
    }

    /// Ends the processes that have `variable` set to `value`, daemons too.
    pub fn end_marked(variable: &str, value: &OsStr) {
        let marker = [variable.as_ref(), value].join("=".as_ref());
        Self { marker, has_daemons: true }.end_with(&HashSet::new());
    }

    pub(crate) fn end(&self, child: &mut Child) {
        self.end_with(&HashSet::from([Pid::from_u32(child.id())]));
        let _ = (child.kill(), child.wait());
    }

    fn end_with(&self, known: &HashSet<Pid>) {
        if let Ok(mut system) = System::new() {
            let mut running = self.running(&mut system, known);
            for signal in [Signal::Term, Signal::Kill] {
                let mut signalled = HashSet::new();
                let _ = poll(EXIT_TIMEOUT, || {
                    for process in
                        running.iter().filter(|id| signalled.insert(**id)).filter_map(|id| system.process(*id))
                    {
                        // It may have exited since, and Windows has no `Term`.
                        let _ = process.kill_with(signal);
                    }
                    running = self.running(&mut system, &running);
                    Ok(running.is_empty().then_some(()))
                });
            }
        }
    }

    /// Those of `known` that still run, the marked processes, and the descendants of both.
    fn running(&self, system: &mut System, known: &HashSet<Pid>) -> HashSet<Pid> {
        let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let our_session = system.process(Pid::from_u32(std::process::id())).and_then(Process::session_id);
        // A daemon such as ssh's `ControlPersist` master has a session of its own, and serves others too.
        let is_marked = |process: &Process| {
            process.environ().contains(&self.marker) && (self.has_daemons || process.session_id() == our_session)
        };
        let all =
            Vec::from_iter(system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie));
        let roots = all.iter().filter(|process| known.contains(&process.pid()) || is_marked(process));
        let mut pending = Vec::from_iter(roots.map(|process| process.pid()));
        let mut found = HashSet::new();
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(all.iter().filter(|process| process.parent() == Some(id)).map(|process| process.pid()));
            }
        }
        found
    }
}
