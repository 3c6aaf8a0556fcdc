//! Lets the tests fail or kill a mutation at each of its steps. A release build has none of it.

use std::io;

#[cfg(not(debug_assertions))]
pub fn step() -> io::Result<()> {
    Ok(())
}

/// `SAF_FAIL_POINT=N:kill` dies at step N, `N:once` fails it, and `N:full` fails it and all after it.
#[cfg(debug_assertions)]
pub fn step() -> io::Result<()> {
    use std::sync::atomic::{AtomicU32, Ordering};
    static STEPS: AtomicU32 = AtomicU32::new(0);

    let setting = std::env::var("SAF_FAIL_POINT").unwrap_or_default();
    let Some((Ok(wanted), how)) = setting.split_once(':').map(|(number, how)| (number.parse::<u32>(), how)) else {
        return Ok(());
    };
    let step = STEPS.fetch_add(1, Ordering::SeqCst);
    if step < wanted || (step > wanted && how != "full") {
        return Ok(());
    }
    eprintln!("fail point {step}");
    if how == "kill" {
        std::process::exit(137);
    }
    Err(io::ErrorKind::StorageFull.into())
}
