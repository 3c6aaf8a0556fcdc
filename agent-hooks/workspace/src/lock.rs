//! The lock that lets one process at a time change a work tree, and the record of who holds it.
//! It is an OS file lock, which is released when the file is dropped or the process dies.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use saf_engine::{CommandResult, Result};
use saf_report::Problem;
use saf_rules::code::Code;
use serde_json::{Value, json};

use crate::store::{self, Store};

/// Says who holds the lock. It is a separate file because on Windows nobody else can read a locked one.
const HOLDER_FILE: &str = "lease.json";

/// Takes the lock, and refuses if another process still holds it after `wait`.
pub(crate) fn take(store: &Store, wait: Duration) -> CommandResult<File> {
    let Some(lock) = try_take(store, wait)? else {
        let message = format!("process {} is changing this work tree", status(store)?["pid"]);
        return Err(Problem::new(Code::WorkspaceBusy, message).fix("saf workspace lease").into());
    };
    // The padding overwrites a longer, older record. Errors are ignored: the record is only for display, and a full
    // disk must not keep a recovery from starting.
    let holder = format!("{:64}", json!({"pid": std::process::id(), "since": saf_store::now()}).to_string());
    let _ =
        saf_store::open_private(&store.directory().join(HOLDER_FILE)).map(|mut file| file.write_all(holder.as_bytes()));
    Ok(lock)
}

/// Takes the lock, or returns `None` if another process still holds it after `wait`.
pub(crate) fn try_take(store: &Store, wait: Duration) -> Result<Option<File>> {
    store.create()?;
    store.contents().lock_work_tree(wait)
}

pub(crate) fn is_held(store: &Store) -> bool {
    store.contents().is_work_tree_locked()
}

/// `{held, pid, since}`.
pub(crate) fn status(store: &Store) -> Result<Value> {
    let held = is_held(store);
    let holder = store::read(&store.directory().join(HOLDER_FILE))?.filter(|_| held);
    let holder: Value = holder.and_then(|content| serde_json::from_slice(&content).ok()).unwrap_or_default();
    Ok(json!({"held": held, "pid": holder["pid"], "since": holder["since"]}))
}
