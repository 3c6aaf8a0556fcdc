//! The mutation lease, and the lock between a proposal and `gc`.

use std::fs::File;
use std::time::Duration;

use saf_report::Problem;
use saf_rules::code::Code;
use serde_json::{Value, json};

use crate::error::io_error;
use crate::journal::{Store, read};
use crate::{Result, Workspace};

const LEASE: &str = "lease.lock";
/// Apart from the lock, which on Windows keeps others from reading its file.
const HOLDER: &str = "lease.json";

impl Store {
    fn open_own(&self, name: &str) -> Result<File> {
        self.create()?;
        Ok(saf_store::open_private(&self.directory.join(name))?)
    }

    /// A proposal stores its blobs before anything refers to them. This keeps it and `gc` apart.
    pub fn lock_blobs(&self, to_collect: bool) -> Result<File> {
        let file = self.open_own("blobs.lock")?;
        if to_collect { file.lock() } else { file.lock_shared() }.map(|()| file).map_err(io_error("blobs.lock"))
    }

    /// Takes the mutation lease; `None` if another process still has it after `wait`.
    pub fn try_lease(&self, wait: Duration) -> Result<Option<File>> {
        self.create()?;
        Ok(saf_store::hold(&self.directory.join(LEASE), wait)?)
    }

    pub fn lease_is_held(&self) -> bool {
        saf_store::is_held(&self.directory.join(LEASE))
    }
}

impl Workspace {
    /// Keeps every other mutation out of this work tree until the file is dropped.
    pub(crate) fn take_lease(&self) -> Result<File> {
        let Some(file) = self.store.try_lease(self.options.wait)? else {
            let message = format!("process {} is changing this work tree", self.lease()?["pid"]);
            return Err(Problem::new(Code::WorkspaceBusy, message).fix("saf workspace lease").into());
        };
        // It is only shown, and a full disk must not keep a recovery from starting.
        let holder = format!("{:64}", json!({"pid": std::process::id(), "since": saf_store::now()}).to_string());
        let _ = self.store.open_own(HOLDER).map(|mut file| std::io::Write::write_all(&mut file, holder.as_bytes()));
        Ok(file)
    }

    /// `{held, pid, since}`.
    pub fn lease(&self) -> Result<Value> {
        let held = self.store.lease_is_held();
        let holder = read(&self.store.directory.join(HOLDER))?.filter(|_| held);
        let holder: Value = holder.and_then(|content| serde_json::from_slice(&content).ok()).unwrap_or_default();
        Ok(json!({"held": held, "pid": holder["pid"], "since": holder["since"]}))
    }
}
