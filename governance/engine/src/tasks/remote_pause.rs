//! Keeps the guard from waiting for a slow remote on every action.

use std::time::Duration;

use saf_rules::document::Version1;
use serde::{Deserialize, Serialize};

use crate::context::Context;

const NOTE: &str = "remote-pause.json";
const MAX_SECONDS: i64 = 60;
/// A failure that comes sooner than this costs little, so the next action tries again.
const SLOW_FAILURE: Duration = Duration::from_secs(2);

/// A time in which a worktree's claims are deferred without asking the remote.
#[derive(Serialize, Deserialize)]
pub(super) struct RemotePause {
    version: Version1,
    /// In Unix seconds.
    until: i64,
}

impl RemotePause {
    pub fn is_on(cx: &Context) -> bool {
        let left = cx.local().note::<Self>(NOTE).map(|pause| pause.until - saf_store::now().unix());
        left.is_some_and(|seconds| (1..=MAX_SECONDS).contains(&seconds))
    }

    pub fn after_failure(cx: &Context, waited: Duration) {
        if waited >= SLOW_FAILURE {
            let until = saf_store::now().unix() + (waited.as_secs().cast_signed() * 10).min(MAX_SECONDS);
            // Without the note, the next action only takes longer.
            let _ = cx.local().set_note(NOTE, Some(&Self { version: Version1, until }));
        }
    }
}
