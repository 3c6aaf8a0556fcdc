//! Waiting for a condition, for the clock, and for a process to end.

use std::time::{Duration, Instant, SystemTime};

/// Polls until `condition` holds, and fails if that takes far longer than it would on any machine.
#[track_caller]
pub fn eventually(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(90), "the condition never held");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Waits until the clock shows a later second. saf and Git record times in whole seconds, and no flag moves
/// saf's clock, so this is the shortest way to make one event later than another.
pub fn wait_for_next_second() {
    // Git reads a coarse clock, which can be one timer tick behind.
    const TICK: Duration = Duration::from_millis(20);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap();
    std::thread::sleep(Duration::from_secs(now.as_secs() + 1) - now + TICK);
}

/// Whether the process with this id exists and is not a zombie.
#[cfg(unix)]
#[track_caller]
pub fn is_running(id: &str) -> bool {
    let id: u32 = id.trim().parse().unwrap();
    // A container may have no `ps`.
    let state = if cfg!(target_os = "linux") {
        assert!(std::path::Path::new("/proc/self/stat").exists(), "/proc is not mounted");
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
        stat.rsplit_once(") ").unwrap_or_default().1.to_owned()
    } else {
        super::Run::of(std::process::Command::new("ps").args(["-o", "stat=", "-p", &id.to_string()])).stdout
    };
    state.trim().chars().next().is_some_and(|state| state != 'Z')
}
