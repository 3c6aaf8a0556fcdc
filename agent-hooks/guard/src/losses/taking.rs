//! Whose files a `git add`, `commit -a` or `stash` would take along.

use std::collections::HashMap;
use std::path::Path;

use saf_engine::Result;
use saf_engine::agent::ActingAgent;
use saf_rules::action::{Taking, is_active};
use saf_shell::Selection;

use super::repository::Repository;
use super::work_tree::selected;
use crate::real_path::entry_itself;
use crate::repo_env::below;

/// Git runs in `directory`, and the agent is in `start`. Unless another active agent has edited a file here, this
/// reads only saf's own small files.
pub fn of(
    repository: &Repository,
    directory: &Path,
    start: &Path,
    files: &Selection,
    is_stash: bool,
) -> Result<Option<Taking>> {
    let (cx, now) = (repository.cx(), saf_store::now().unix());
    let agents = cx.local().agents().all().into_iter().filter(|agent| is_active(agent.last_active, now));
    let mut active = Vec::from_iter(agents.map(|agent| agent.name));
    active.retain(|name| !repository.is_guarded() || Some(name) != cx.agent().map(ActingAgent::name));
    if active.is_empty() {
        return Ok(None);
    }
    let edited = repository.with_authors(|authors| authors.edited_paths())?.unwrap_or_default();
    if !edited.iter().any(|(_, by)| by.agents.iter().any(|agent| active.contains(agent))) {
        return Ok(None);
    }
    let mut edited = HashMap::<_, _>::from_iter(edited);
    // A file that is named by itself is taken on purpose.
    let plain = files
        .pathspecs
        .iter()
        .filter(|_| !files.is_by_pattern)
        .map(|word| word.strip_prefix(":(literal)").unwrap_or(word));
    let named = Vec::from_iter(plain.map(|word| entry_itself(&directory.join(word))));
    let mut taken = Vec::new();
    for path in selected(repository, directory, files)?.into_keys() {
        let name = repository.name_of(&path);
        let Some(authorship) = edited.remove(&name) else { continue };
        if !named.contains(&path) || authorship.is_own(cx.agent().map(ActingAgent::name)) {
            let word = below(start, &path).map_or_else(|| path.display().to_string(), |name| name.to_string());
            let is_magic = word.starts_with(':') || word.contains(['*', '?', '[']);
            taken.push((if is_magic { format!(":(literal){word}") } else { word }, authorship));
        }
    }
    Ok(Some(Taking { is_stash, files: taken, active }))
}
