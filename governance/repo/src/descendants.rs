//! Ends a run of Git together with all that it has started: `ssh`, remote helpers, proxies.
//!
//! A process group would be simpler, but only the terminal's foreground group may prompt for a password and gets
//! Ctrl-C. So Git stays in our group, and its descendants are looked up when they have to end.

use std::process::{Child, Command};
use std::sync::atomic::{AtomicU64, Ordering};

/// Inherited by all that a run starts, by which a process is known even after its parent has exited.
const VARIABLE: &str = "SAF_GIT_RUN";

pub(crate) struct Descendants {
    /// The entry that they have in their environment.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux shows a process's environment"))]
    marker: String,
}

impl Descendants {
    pub fn of(command: &mut Command) -> Self {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        let value = format!("{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed));
        command.env(VARIABLE, &value);
        Self { marker: format!("{VARIABLE}={value}") }
    }

    #[cfg(not(unix))]
    pub fn end(&self, child: &mut Child) {
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &child.id().to_string()]).output();
        let _ = (child.kill(), child.wait());
    }
}

#[cfg(unix)]
mod unix {
    use std::collections::HashSet;
    use std::time::Duration;

    use rustix::process::{Pid, Signal, kill_process};

    use super::{Child, Descendants};

    /// How long they have to remove their lock files and restore the terminal's echo.
    const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

    struct Process {
        id: i32,
        parent: i32,
        is_marked: bool,
    }

    impl Descendants {
        pub fn end(&self, child: &mut Child) {
            let mut running = self.running(&HashSet::from([child.id().cast_signed()]));
            for signal in [Signal::TERM, Signal::KILL] {
                let mut signalled = HashSet::new();
                let _ = crate::poll(EXIT_TIMEOUT, || {
                    for id in running.iter().filter(|id| signalled.insert(**id)).filter_map(|id| Pid::from_raw(*id)) {
                        // It may have exited since.
                        let _ = kill_process(id, signal);
                    }
                    running = self.running(&running);
                    Ok(running.is_empty().then_some(()))
                });
            }
            let _ = (child.kill(), child.wait());
        }

        /// Those of `known` that still run, the marked processes, and the descendants of both.
        fn running(&self, known: &HashSet<i32>) -> HashSet<i32> {
            let all = self.processes();
            let roots = all.iter().filter(|process| process.is_marked || known.contains(&process.id));
            let mut pending = Vec::from_iter(roots.map(|process| process.id));
            let mut found = HashSet::new();
            while let Some(id) = pending.pop() {
                if found.insert(id) {
                    pending.extend(all.iter().filter(|process| process.parent == id).map(|process| process.id));
                }
            }
            found
        }

        /// Every process that has not exited.
        #[cfg(target_os = "linux")]
        fn processes(&self) -> Vec<Process> {
            use bstr::ByteSlice;

            let our_session = rustix::process::getsid(None).map_or(0, |id| id.as_raw_nonzero().get());
            let read = |entry: std::fs::DirEntry| {
                let id = entry.file_name().to_str()?.parse().ok()?;
                let stat = std::fs::read(entry.path().join("stat")).ok()?;
                // The program's name, in brackets, may hold anything.
                let fields = Vec::from_iter(stat.rsplit_once_str(")")?.1.to_str().ok()?.split_whitespace().take(4));
                let [state, parent, _group, session] = fields[..] else { return None };
                let environment = || std::fs::read(entry.path().join("environ")).unwrap_or_default();
                // A daemon such as ssh's `ControlPersist` master has a session of its own, and serves others too.
                let is_marked = session.parse() == Ok(our_session)
                    && environment().split_str("\0").any(|variable| variable == self.marker.as_bytes());
                (state != "Z").then_some(Process { id, parent: parent.parse().ok()?, is_marked })
            };
            std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
        }

        #[cfg(not(target_os = "linux"))]
        fn processes(&self) -> Vec<Process> {
            let listed = super::Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]).output();
            let listed = listed.map(|output| output.stdout).unwrap_or_default();
            let read = |line: &str| {
                let mut fields = line.split_whitespace();
                let (id, parent) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
                (!fields.next()?.starts_with('Z')).then_some(Process { id, parent, is_marked: false })
            };
            String::from_utf8_lossy(&listed).lines().filter_map(read).collect()
        }
    }
}
