//! What follows a `git fetch`.

use crate::context::Context;
use crate::error::{CommandResult, Result};
use crate::protected::current_policy;

/// Takes in the ledger that a `git fetch` has brought.
pub fn take_fetched_ledger(cx: &Context) -> Result<()> {
    Ok(cx.ledger_remote(&current_policy(cx)?).take_fetched()?)
}

/// Fetches the ledger of a remote that was added after `saf init`, at its first fetch.
pub fn fetch_new_remotes_ledger(cx: &Context) -> CommandResult<()> {
    let ledger_remote = cx.ledger_remote(&current_policy(cx)?);
    if let Some(remote) = ledger_remote.remote()?
        && ledger_remote.add_refspec(&remote)?
    {
        ledger_remote.peek()?;
    }
    Ok(())
}
