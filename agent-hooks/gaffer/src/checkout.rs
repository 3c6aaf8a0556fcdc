//! The checkouts in which a run calls its providers and verifies their work.

use saf_engine::Result;
use saf_engine::verify::TemporaryCheckout;

use crate::repository::id_of;
use crate::run::Run;

/// A new checkout of the result branch's tip.
pub fn at_tip(run: &Run) -> Result<TemporaryCheckout> {
    let tip = id_of(&run.journal().head_sha)?;
    let scratch = run.journal().scratch.clone().unwrap_or_else(std::env::temp_dir);
    TemporaryCheckout::new(&run.repo().context()?, tip, &scratch)
}
