//! The forecast's part in each call of the hook. Nothing here can block an action, so every failure is passed over.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use saf_engine::Context;
use saf_forecast::Changed;
use saf_report::Problem;
use saf_report::forecast::Finding;

use crate::action::Action;
use crate::adapters::Phase;
use crate::event::Event;
use crate::undo::{Authors, open_worktree};

/// The notes for the agent, whose actions have `changed` this in each worktree since its last call.
pub fn notes(event: &Event, mut changed: BTreeMap<PathBuf, Changed>, can_hear: bool) -> Vec<Problem> {
    let find = || {
        let here = event.cx.repo().work_dir().and_then(|top| changed.remove(top));
        let mut findings = findings(event, event.cx, here.unwrap_or_default(), can_hear);
        for (top, changed) in changed {
            findings
                .extend(open_worktree(&top).iter().flat_map(|cx| self::findings(event, cx, changed.clone(), can_hear)));
        }
        saf_report::forecast::notes(&findings)
    };
    catch_unwind(AssertUnwindSafe(find)).unwrap_or_default()
}

fn findings(Event { call, agent, .. }: &Event, cx: &Context, changed: Changed, can_hear: bool) -> Vec<Finding> {
    let known = OnceCell::new();
    let authors = |path: &str| {
        let authors = known.get_or_init(|| Authors::brought_up_to_date(cx).ok()).as_ref();
        authors.and_then(|authors| authors.agents_in(path).ok()).unwrap_or_default()
    };
    // A change that is found before an action is one whose end the client did not report.
    let has_acted = call.phase == Phase::After && matches!(call.action, Action::Command { .. } | Action::Write(_));
    let may_catch_up = has_acted || !changed.paths.is_empty();
    let action = saf_forecast::Action { agent, changed, can_hear, may_catch_up, authors: &authors };
    saf_forecast::news(cx, &action).unwrap_or_default()
}
