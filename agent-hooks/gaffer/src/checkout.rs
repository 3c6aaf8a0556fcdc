//! The checkouts in which a run calls its providers and verifies their work.

use saf_engine::prepare::Preparation;
use saf_engine::protected::Protected;
use saf_engine::started::Unreviewed;
use saf_engine::verify::TemporaryCheckout;
use saf_engine::{CommandResult, Context, Result};
use saf_repo::Id;
use saf_report::gaffer::{copies_nothing, may_copy_question};
use saf_report::prepare::setup_failed;
use saf_rules::path::RepoPath;

use crate::journal::Preparing;
use crate::repository::id_of;
use crate::run::Run;

/// Settles how the checkouts of a run from `base` are prepared, and what its user must be told about that.
pub fn settle(cx: &Context, base: Id, confirm: &dyn Fn(&str) -> bool) -> Result<(Preparing, Vec<String>)> {
    let protected = Protected::as_fetched(cx)?.filter(|protected| protected.policy.is_some());
    let trusted = protected.map_or(base, |protected| protected.tip);
    let preparation = Preparation::at(cx, trusted)?;
    let mut notes = Vec::from_iter(preparation.note_on_own_changes(cx, trusted)?);
    let unreviewed = Unreviewed::find(cx, trusted, base, None)?;
    let mut copies = unreviewed.is_none();
    if let Some(found) = unreviewed
        && !preparation.included(cx.work_dir()?)?.is_empty()
    {
        copies = cx.agent().is_none() && confirm(&may_copy_question(&found.to_string()));
        notes.extend((!copies).then(|| copies_nothing(&found.to_string())));
    }
    Ok((Preparing { trusted_sha: trusted.to_string(), copies }, notes))
}

/// A new checkout of the result branch's tip.
pub fn at_tip(run: &Run) -> Result<TemporaryCheckout> {
    let tip = id_of(&run.journal().head_sha)?;
    at(run, tip)
}

pub fn at(run: &Run, commit: Id) -> Result<TemporaryCheckout> {
    let scratch = run.journal().scratch.clone().unwrap_or_else(std::env::temp_dir);
    TemporaryCheckout::new(&run.repo().context()?, commit, &scratch)
}

/// What was done to a checkout.
#[derive(Default)]
pub struct Prepared {
    pub copied: Vec<RepoPath>,
    pub has_run_setup: bool,
}

/// Copies the included files from the user's worktree, and runs `setup`.
pub fn prepare(run: &Run, checkout: &TemporaryCheckout) -> CommandResult<Prepared> {
    let Some(Preparing { trusted_sha, copies }) = run.journal().preparing.clone() else {
        return Ok(Prepared::default());
    };
    let cx = run.repo().context()?;
    let preparation = Preparation::at(&cx, id_of(trusted_sha)?)?;
    let copied = if copies { preparation.copy_included(cx.work_dir()?, checkout.context())? } else { Vec::new() };
    match checkout.run_setup(&preparation)? {
        Some(failure) => Err(setup_failed(&failure.output).into()),
        None => Ok(Prepared { copied, has_run_setup: !preparation.setup().is_empty() }),
    }
}
