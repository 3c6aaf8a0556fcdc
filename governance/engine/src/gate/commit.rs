//! The gate before a commit is made.

use saf_rules::change::diff_digest;

use super::overrides::{Stage, conclude};
use crate::judge::{CheckoutState, Judge, problems};
use crate::{Context, Error, Result};

pub fn pre_commit(cx: &Context) -> Result<()> {
    let digest = || Ok(diff_digest(&cx.repo.diff_staged(cx.repo.tree_of(cx.repo.head()?)?)?));
    conclude(cx, &Stage::Staged(&digest), judge(cx))
}

fn judge(cx: &Context) -> Result<()> {
    let judge = Judge::offline(cx)?;
    // The trailer is written from the stored binding, which the ledger may have overtaken.
    if judge.worktree.binding.is_some() && judge.worktree != cx.local.worktree()? {
        cx.local.save_worktree(&judge.worktree)?;
    }
    let parents = cx.repo.pending_parents()?;
    let (changes, findings) = judge.judge_staged(&parents)?;
    if findings.is_empty() {
        return Ok(());
    }
    // Git does not tell this hook of `--amend`, which may be taking the offending change out again.
    if let [head] = parents[..] {
        let head = cx.repo.commit(head)?;
        let keeps_its_date =
            std::env::var("GIT_AUTHOR_DATE").is_ok_and(|date| date.starts_with(&format!("@{} ", head.author_time)));
        if keeps_its_date && judge.judge_staged(&head.parents)?.1.is_empty() {
            return Ok(());
        }
    }
    let temporary = cx.repo.index_is_temporary().then_some(&changes[..]);
    let advice = judge.advice_on_staged(&CheckoutState::read(cx)?, &parents, temporary, &findings)?;
    Err(Error::refused(problems(&findings, &advice)))
}
