//! Whether the protected branch has changed a task's paths since this branch left it.

use std::collections::HashSet;

use saf_report::Outdated;
use saf_rules::scope::Scope;
use saf_store::ledger::RemoteRefs;

use crate::context::Context;
use crate::error::Result;
use crate::protected::Protected;

/// `answer` is the last one of the ledger's remote. Without it, this goes by what has been fetched.
pub fn outdated_paths(cx: &Context, answer: Option<&RemoteRefs>, scopes: &[Scope]) -> Result<Option<Outdated>> {
    let repo = cx.repo();
    let (Some(protected), Some(head)) = (Protected::newest(cx, answer)?, repo.refs().head()?) else { return Ok(None) };
    let Some(base) = repo.history().merge_base(head, protected.tip)?.filter(|base| *base != protected.tip) else {
        return Ok(None);
    };
    let changed_since = |commit| -> Result<Vec<_>> {
        let changes =
            repo.diff_trees(repo.objects().commit(commit)?.tree, repo.objects().commit(protected.tip)?.tree)?;
        let paths = changes.into_iter().map(|change| change.path);
        Ok(paths.filter(|path| scopes.iter().any(|scope| scope.covers(path))).collect())
    };
    let mut paths = changed_since(base)?;
    if !paths.is_empty() && head != base {
        // What is the same here, as after a squash of this very branch, is no news.
        let differing = HashSet::<_>::from_iter(changed_since(head)?);
        paths.retain(|path| differing.contains(path));
    }
    Ok((!paths.is_empty()).then(|| Outdated::new(cx.home_remote().as_deref(), &protected.name, &paths)))
}
