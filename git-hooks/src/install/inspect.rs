//! Finds out whether Git would really run saf's hooks.

use std::path::Path;

use saf_engine::Result;
use saf_repo::Repo;
use saf_report::Problem;
use saf_rules::code::Code;

use super::files;
use super::hooks_path::{HooksPath, Scope, Setting};
use super::layout::{HooksDir, Layout};
use super::names::{HOOKS, SERVER_HOOK, WORKTREE_CONFIG};
use super::{configured, forward_target, include, managers, program, slot};

#[derive(Default)]
pub struct Inspection {
    /// What is wrong for the `git` on `PATH`.
    pub problems: Vec<Problem>,
    /// What only a Git older than that one would suffer from.
    pub warnings: Vec<Problem>,
}

/// Looks at every worktree, and changes nothing.
pub fn inspect(repo: &Repo) -> Result<Inspection> {
    let layout = Layout::new(repo.common_dir());
    let hooks = if repo.work_dir().is_some() { &HOOKS[..] } else { &[SERVER_HOOK] };
    let top = repo.work_dir().unwrap_or(repo.git_dir());
    let hooks_path = HooksPath::read(repo.git_dir())?;
    let mut faults = file_faults(&layout, top, hooks, hooks_path.effective());
    let mut found = Inspection::default();
    if is_installed(repo) {
        for (top, git_dir) in
            repo.worktrees().list()?.iter().filter(|(_, git_dir)| git_dir.join(WORKTREE_CONFIG).exists())
        {
            let more = file_faults(&layout, top, hooks, HooksPath::read(git_dir)?.effective());
            faults.extend(Vec::from_iter(more.into_iter().filter(|fault| !faults.contains(fault))));
        }
        let fault = program::damage(&layout).map(str::to_owned).or_else(|| program::staleness(&layout));
        let fault = fault.map(|fault| mended_by_init(format!("the hooks' copy of saf {fault}")));
        found.problems.extend(fault.map(|fault| fault.at(layout.show(&layout.copy()))));
        if !configured::is_current(repo, &layout, hooks) {
            faults.push(mended_by_init("saf's hooks in Git's configuration are missing or altered"));
        }
        if include::is_outdated(&layout) {
            faults
                .push(mended_by_init("the repository has moved, or saf was upgraded, since the hooks were installed"));
        }
        if hooks_path.effective().is_some_and(Setting::is_ours) {
            let target = repo.git_dir().join(forward_target::of(&layout, &hooks_path));
            found.problems.extend(unforwarded(&layout.forwarding_hooks(), &target));
        }
    } else if !faults.is_empty() {
        faults = vec![mended_by_init("saf's hooks are not installed")];
    }

    // Which Git serves a push cannot be told from here, so a server needs its hook file.
    let is_covered = || repo.work_dir().is_some() && hooks.iter().all(|hook| configured::runs(repo, hook));
    if !faults.is_empty() && is_covered() && configured::is_current(repo, &layout, hooks) {
        found.warnings = faults;
    } else {
        found.problems.extend(faults);
    }
    for problem in found.problems.iter_mut().filter(|problem| repo.work_dir().is_none() && problem.fix.is_some()) {
        problem.fix = Some("saf init --server".to_owned());
    }
    Ok(found)
}

/// Whether `saf init` has been run for this kind of repository, and not undone.
pub fn is_installed(repo: &Repo) -> bool {
    let layout = Layout::new(repo.common_dir());
    // A bare repository may be a server, have worktrees, or both.
    let is_server =
        || configured::is_named(repo, SERVER_HOOK) || slot::held(&layout.standard_hooks(), SERVER_HOOK).is_some();
    match repo.work_dir() {
        Some(_) => configured::is_named(repo, HOOKS[0]) || (layout.bin().exists() && !is_server()),
        None => is_server(),
    }
}

/// Whether there is nothing to restore, going by the configuration as `repo` has read it.
pub(super) fn looks_complete(repo: &Repo, layout: &Layout) -> bool {
    let top = repo.work_dir().unwrap_or(repo.git_dir());
    let others_are_covered = || {
        let git_dirs = repo.worktrees().git_dirs().unwrap_or_default();
        git_dirs.iter().all(|git_dir| !include::is_needed_in(&git_dir.join(WORKTREE_CONFIG)))
    };
    file_faults(layout, top, &HOOKS, setting_in(repo).as_ref()).is_empty()
        && program::damage(layout).is_none()
        && configured::is_current(repo, layout, &HOOKS)
        && if forwards(repo) { !include::is_outdated(layout) } else { !managers::will_displace_hooks(top) }
        && (repo.config().get("extensions.worktreeConfig").is_none() || others_are_covered())
}

/// Whether Git takes its hook files from saf's own directory.
pub fn forwards(repo: &Repo) -> bool {
    setting_in(repo).is_some_and(|setting| setting.is_ours())
}

/// Whether saf is installed, and the `git` on `PATH` runs only its hook files.
pub fn can_be_displaced(repo: &Repo) -> bool {
    is_installed(repo) && !configured::runs(repo, HOOKS[0])
}

fn setting_in(repo: &Repo) -> Option<Setting> {
    repo.config().values("core.hooksPath").pop().map(|value| Setting::new(Scope::Clone, value.into()))
}

/// Why Git would not start saf from a hook file, in the worktree at `top`.
fn file_faults(layout: &Layout, top: &Path, hooks: &[&str], setting: Option<&Setting>) -> Vec<Problem> {
    let active = setting.map_or(layout.standard_hooks().path().to_owned(), |setting| top.join(&setting.directory));
    let mut ours = [layout.standard_hooks(), layout.forwarding_hooks()].into_iter();
    let dir = ours.find(|dir| dir.path() == active || files::same_place(dir.path(), &active));
    let mut lost = hooks.to_vec();
    lost.retain(|hook| {
        !dir.as_ref().is_some_and(|dir| slot::runs_saf(dir, hook))
            && !managers::calls_saf(&active.join(hook), hook, Some(top))
    });
    match (dir, setting) {
        (Some(dir), _) => lost.iter().map(|hook| hook_fault(&dir, hook)).collect(),
        (None, Some(setting)) if !lost.is_empty() => vec![led_elsewhere(setting, &lost)],
        _ => Vec::new(),
    }
}

fn led_elsewhere(setting: &Setting, hooks: &[&str]) -> Problem {
    let origin = setting.file.as_ref().map_or("the environment".to_owned(), |file| format!("`{}`", file.display()));
    let (directory, names) = (setting.directory.display(), hooks.join(", "));
    let message = format!("{origin} sets `core.hooksPath` to `{directory}`, so saf does not run as {names}");
    if hooks == [SERVER_HOOK] {
        // A server's other hooks directory is shared, or its host's, so it is never taken over.
        return Problem::new(Code::HooksInactive, message + "; have the hook there run `saf hook pre-receive`");
    }
    let fix = if setting.scope == Scope::Command { "unset GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS" } else { "saf init" };
    Problem::new(Code::HooksInactive, message).fix(fix)
}

fn hook_fault(dir: &HooksDir, hook: &str) -> Problem {
    let file = dir.path().join(hook);
    let fault = match slot::held(dir, hook) {
        Some(held) if files::is_present(&held) && files::runnable(&held).is_none() => "is not executable",
        Some(_) => "was altered, or is an older saf's",
        None if files::is_present(&file) => "was displaced by a hook that does not run saf",
        None => "is missing",
    };
    mended_by_init(format!("saf's {hook} hook {fault}")).at(dir.layout().show(&file))
}

fn unforwarded(dir: &HooksDir, target: &Path) -> Option<Problem> {
    let is_lost = |hook: &&str| !HOOKS.contains(hook) && slot::held(dir, hook).is_none();
    let lost: Vec<_> = forward_target::hooks_to_forward(target).filter(is_lost).collect();
    let message = format!("these hooks are not passed on to the configured directory: {}", lost.join(", "));
    (!lost.is_empty()).then(|| mended_by_init(message).at(dir.layout().show(dir.path())))
}

fn mended_by_init(message: impl ToString) -> Problem {
    Problem::new(Code::HooksInactive, message).fix("saf init")
}
