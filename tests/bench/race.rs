//! Times programs against each other.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

/// The start of a shell command that builds a C program which does nothing. Append the output path.
pub const BUILD_NOTHING: &str = "printf 'int main(void) { return 0; }' | cc -O2 -x c - -o";

/// How long a command takes, and the peak memory of its largest process in MiB.
pub fn measure(mut command: Command) -> (Duration, f64) {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let started = Instant::now();
    let ended = command.spawn().unwrap().wait4().unwrap();
    assert!(ended.status.success(), "{command:?} failed");
    (started.elapsed(), ended.rusage.maxrss as f64 / f64::from(1 << 20))
}

/// One of the commands that are compared, with its measurements.
pub struct Contender<'a> {
    name: &'a str,
    /// Does one run, and returns what [`measure`] does.
    run_once: Box<dyn Fn() -> (Duration, f64) + 'a>,
    times: Vec<Duration>,
    peak_mebibytes: f64,
}

impl<'a> Contender<'a> {
    /// `prepare` prepares one run, and returns the command to time.
    pub fn new(name: &'a str, prepare: impl Fn() -> Command + 'a) -> Self {
        Self::timed(name, move || measure(prepare()))
    }

    /// For a run of several commands, which `run_once` measures itself.
    pub fn timed(name: &'a str, run_once: impl Fn() -> (Duration, f64) + 'a) -> Self {
        Self { name, run_once: Box::new(run_once), times: Vec::new(), peak_mebibytes: 0.0 }
    }

    fn run(&mut self) {
        let (time, peak) = (self.run_once)();
        self.times.push(time);
        self.peak_mebibytes = self.peak_mebibytes.max(peak);
    }

    fn median_ms(&self) -> f64 {
        let mut times = self.times.clone();
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1000.0
    }
}

/// Runs them in turns, in a shuffled order, so that a busy machine slows all alike. Prints a table
/// of their medians, as ratios to the one at `baseline`.
pub fn race(mut contenders: Vec<Contender>, baseline: usize, rounds: usize) {
    let mut order: Vec<_> = (0..contenders.len()).collect();
    let warm_up = rounds / 10;
    for _ in 0..warm_up + rounds {
        fastrand::shuffle(&mut order);
        order.iter().for_each(|index| contenders[*index].run());
    }
    contenders.iter_mut().for_each(|contender| drop(contender.times.drain(..warm_up)));
    println!("| | Median of {rounds} | Ratio | Largest process |\n| --- | ---: | ---: | ---: |");
    for contender in &contenders {
        let (time, mebibytes) = (contender.median_ms(), contender.peak_mebibytes);
        println!(
            "| {} | {time:.1} ms | {:.2}× | {mebibytes:.0} MiB |",
            contender.name,
            time / contenders[baseline].median_ms()
        );
    }
}
