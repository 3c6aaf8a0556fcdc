//! Finds out whether Git would really run saf's hooks in this worktree.

use std::path::Path;

use saf_repo::Repo;
use saf_rules::problem::{Code, Problem};

use super::binary::{self, Fault};
use super::error::Result;
use super::hooks_path::{HooksPath, Scope, Setting};
use super::layout::{HooksDir, Layout};
use super::names::{HOOKS, SERVER_HOOK};
use super::{files, forward, forward_target, include, link, managers, seat};

/// Returns one problem for each fault, and changes nothing.
pub fn inspect(repo: &Repo) -> Result<Vec<Problem>> {
    let mut problems = find_faults(repo)?;
    for problem in problems.iter_mut().filter(|problem| repo.work_dir().is_none() && problem.fix.is_some()) {
        problem.fix = Some("saf init --server".to_owned());
    }
    Ok(problems)
}

fn find_faults(repo: &Repo) -> Result<Vec<Problem>> {
    let layout = Layout::new(repo.common_dir());
    if include::has_moved(&layout) {
        return Ok(vec![mended_by_init("the repository has moved since saf's hooks were installed")]);
    }
    let configured = HooksPath::read(repo.git_dir())?;
    let setting = configured.effective();
    let active = match setting {
        Some(setting) => repo.work_dir().unwrap_or(repo.git_dir()).join(&setting.directory),
        None => layout.standard_hooks().path().to_owned(),
    };
    let is_delegated = |hook: &str| managers::calls_saf(&active.join(hook), hook, repo.work_dir());
    let is_server = repo.work_dir().is_none();
    let hooks = if is_server { &[SERVER_HOOK][..] } else { &HOOKS };
    let undelegated: Vec<_> = hooks.iter().copied().filter(|hook| !is_delegated(hook)).collect();
    if undelegated.is_empty() {
        return Ok(Vec::new());
    }

    let mut dirs = [layout.standard_hooks(), layout.forwarding_hooks()].into_iter();
    let dir = dirs.find(|dir| dir.path() == active || files::same_place(dir.path(), &active));
    let Some(dir) = dir else {
        return Ok(Vec::from_iter(setting.map(|setting| led_elsewhere(setting, &undelegated, is_server))));
    };
    if !layout.bin().exists() && hooks.iter().all(|hook| seat::held(&dir, hook).is_none()) {
        return Ok(vec![mended_by_init("saf's hooks are not installed")]);
    }

    let mut problems = Vec::from_iter(copy_problem(&layout));
    problems.extend(undelegated.iter().filter_map(|hook| hook_problem(&dir, hook)));
    if dir.forwards() {
        problems.extend(unforwarded(&dir, &repo.git_dir().join(forward_target::of(&layout, &configured))));
    }
    Ok(problems)
}

fn led_elsewhere(setting: &Setting, hooks: &[&str], is_server: bool) -> Problem {
    let origin = setting.file.as_ref().map_or("the environment".to_owned(), |file| format!("`{}`", file.display()));
    let (directory, hooks) = (setting.directory.display(), hooks.join(", "));
    let message = format!("{origin} sets `core.hooksPath` to `{directory}`, so saf does not run as {hooks}");
    if is_server {
        // A server's other hooks directory is shared, or its host's, so it is never taken over.
        return Problem::new(Code::HooksInactive, message + "; have the hook there run `saf hook pre-receive`");
    }
    let fix = if setting.scope == Scope::Command { "unset GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS" } else { "saf init" };
    Problem::new(Code::HooksInactive, message).fix(fix)
}

fn copy_problem(layout: &Layout) -> Option<Problem> {
    let message = match binary::fault(layout)? {
        Fault::Missing => "the hooks' copy of saf is gone, so Git skips them".to_owned(),
        Fault::NotExecutable => "the hooks' copy of saf is not executable, so Git skips them".to_owned(),
        Fault::Overwritten => "the hooks' copy of saf was overwritten".to_owned(),
        Fault::Outdated => "the hooks run a copy of another build of saf".to_owned(),
        Fault::SourceGone(source) => {
            format!("the hooks run a copy of `{}`, which is gone, so they miss upgrades", source.display())
        }
    };
    Some(mended_by_init(message).at(layout.show(&layout.copy())))
}

fn hook_problem(dir: &HooksDir, hook: &str) -> Option<Problem> {
    let file = dir.path().join(hook);
    let fault = match seat::held(dir, hook) {
        // A missing copy is one fault, not one for each link.
        Some(link) if link::is_current(dir, &link) || !dir.layout().copy().exists() => return None,
        Some(_) => "does not lead to this repository's copy of saf",
        None if seat::is_displaced(dir, hook) => "was displaced by a hook manager that does not run it",
        None if files::is_present(&file) => "was replaced by a hook that does not run saf",
        None => "is missing",
    };
    Some(mended_by_init(format!("saf's {hook} hook {fault}")).at(dir.layout().show(&file)))
}

fn unforwarded(dir: &HooksDir, target: &Path) -> Option<Problem> {
    let is_lost = |hook: &&str| !HOOKS.contains(hook) && seat::held(dir, hook).is_none();
    let lost: Vec<_> = forward::hooks_for(target).filter(is_lost).collect();
    let message = format!("these hooks are not passed on to the configured directory: {}", lost.join(", "));
    (!lost.is_empty()).then(|| mended_by_init(message).at(dir.layout().show(dir.path())))
}

fn mended_by_init(message: impl ToString) -> Problem {
    Problem::new(Code::HooksInactive, message).fix("saf init")
}
