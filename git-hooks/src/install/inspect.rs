//! Finds out whether Git would really run saf's hooks.

use std::path::Path;

use saf_engine::Result;
use saf_repo::Repo;
use saf_report::Problem;
use saf_rules::code::Code;

use super::files;
use super::hooks_path::{ConfigScope, ConfigValue, HooksPath};
use super::layout::{HooksDir, Layout};
use super::names::{HOOKS, SERVER_HOOK, WORKTREE_CONFIG};
use super::{configured, forward_target, include, managers, placement, program};

#[derive(Default)]
pub struct Inspection {
    /// What is wrong for the `git` on `PATH`.
    pub problems: Vec<Problem>,
    /// Problems with the hook files, when the `git` on `PATH` runs the configured hooks and so is not affected.
    pub warnings: Vec<Problem>,
}

/// Finds the problems with the hooks of every worktree. It changes nothing.
pub fn inspect(repo: &Repo) -> Result<Inspection> {
    let layout = Layout::new(repo.common_dir());
    let hooks = if repo.work_dir().is_some() { &HOOKS[..] } else { &[SERVER_HOOK] };
    let top = repo.work_dir().unwrap_or(repo.git_dir());
    let hooks_path = HooksPath::read(repo.git_dir())?;
    let mut file_problems = hook_file_problems(&layout, top, hooks, hooks_path.effective());
    let mut found = Inspection::default();
    if is_installed(repo) {
        for (top, git_dir) in
            repo.worktrees().list()?.iter().filter(|(_, git_dir)| git_dir.join(WORKTREE_CONFIG).exists())
        {
            let more = hook_file_problems(&layout, top, hooks, HooksPath::read(git_dir)?.effective());
            file_problems.extend(Vec::from_iter(more.into_iter().filter(|problem| !file_problems.contains(problem))));
        }
        if let Some(why) = program::why_damaged(&layout).map(str::to_owned).or_else(|| program::why_stale(&layout)) {
            found.problems.push(fixed_by_init(format!("the hooks' copy of saf {why}")).at(layout.show(&layout.copy())));
        }
        if !configured::is_current(repo, &layout, hooks) {
            file_problems.push(fixed_by_init("saf's hooks in Git's configuration are missing or altered"));
        }
        if include::is_outdated(&layout) {
            file_problems
                .push(fixed_by_init("the repository has moved, or saf was upgraded, since the hooks were installed"));
        }
        if hooks_path.effective().is_some_and(ConfigValue::is_ours) {
            let target = repo.git_dir().join(forward_target::of(&layout, &hooks_path));
            found.problems.extend(forwarding_problem(&layout.forwarding_hooks(), &target));
        }
    } else if !file_problems.is_empty() {
        file_problems = vec![fixed_by_init("saf's hooks are not installed")];
    }

    // A server's hook file is always needed, since pushes may be served by an older Git than the one on `PATH`.
    let configured_hooks_run = || repo.work_dir().is_some() && hooks.iter().all(|hook| configured::runs(repo, hook));
    if !file_problems.is_empty() && configured_hooks_run() && configured::is_current(repo, &layout, hooks) {
        found.warnings = file_problems;
    } else {
        found.problems.extend(file_problems);
    }
    for problem in found.problems.iter_mut().filter(|problem| repo.work_dir().is_none() && problem.fix.is_some()) {
        problem.fix = Some("saf init --server".to_owned());
    }
    Ok(found)
}

/// Why Git would not run saf's hooks in this worktree. When the hook files are in place, it starts no process.
pub fn why_inactive(repo: &Repo) -> Result<Option<Problem>> {
    let (layout, top) = (Layout::new(repo.common_dir()), repo.work_dir().unwrap_or(repo.git_dir()));
    let is_in_place = hook_file_problems(&layout, top, &HOOKS, setting_in(repo).as_ref()).is_empty()
        && (!is_installed(repo) || program::why_damaged(&layout).is_none());
    Ok(if is_in_place { None } else { inspect(repo)?.problems.into_iter().next() })
}

/// Whether `saf init` has been run for this kind of repository, and not undone.
pub fn is_installed(repo: &Repo) -> bool {
    let layout = Layout::new(repo.common_dir());
    // A bare repository may be a server, have worktrees, or both.
    let is_server = || {
        configured::has_entry(repo, SERVER_HOOK) || placement::saf_file(&layout.standard_hooks(), SERVER_HOOK).is_some()
    };
    match repo.work_dir() {
        Some(_) => configured::has_entry(repo, HOOKS[0]) || (layout.bin().exists() && !is_server()),
        None => is_server(),
    }
}

/// Whether everything seems to be in place. It uses the configuration that `repo` has loaded, and starts no process.
pub(super) fn looks_complete(repo: &Repo, layout: &Layout) -> bool {
    let top = repo.work_dir().unwrap_or(repo.git_dir());
    let worktrees_have_include = || {
        let git_dirs = repo.worktrees().git_dirs().unwrap_or_default();
        git_dirs.iter().all(|git_dir| !include::is_needed_in(&git_dir.join(WORKTREE_CONFIG)))
    };
    hook_file_problems(layout, top, &HOOKS, setting_in(repo).as_ref()).is_empty()
        && program::why_damaged(layout).is_none()
        && configured::is_current(repo, layout, &HOOKS)
        && if forwards(repo) { !include::is_outdated(layout) } else { !managers::will_displace_hooks(top) }
        && (repo.config().get("extensions.worktreeConfig").is_none() || worktrees_have_include())
}

/// Whether Git takes its hook files from saf's own directory.
pub fn forwards(repo: &Repo) -> bool {
    setting_in(repo).is_some_and(|setting| setting.is_ours())
}

/// Whether another tool could turn saf off by replacing its hook files. That is so where Git is too old to run
/// configured hooks.
pub fn can_be_displaced(repo: &Repo) -> bool {
    is_installed(repo) && !configured::runs(repo, HOOKS[0])
}

fn setting_in(repo: &Repo) -> Option<ConfigValue> {
    repo.config().values("core.hooksPath").pop().map(|value| ConfigValue::new(ConfigScope::Clone, value.into()))
}

/// Why Git would not start saf from a hook file, in the worktree at `top`.
fn hook_file_problems(layout: &Layout, top: &Path, hooks: &[&str], setting: Option<&ConfigValue>) -> Vec<Problem> {
    let active = setting.map_or(layout.standard_hooks().path().to_owned(), |setting| top.join(&setting.directory));
    let mut ours = [layout.standard_hooks(), layout.forwarding_hooks()].into_iter();
    let dir = ours.find(|dir| dir.path() == active || files::same_place(dir.path(), &active));
    let mut not_run = hooks.to_vec();
    not_run.retain(|hook| {
        !dir.as_ref().is_some_and(|dir| placement::runs_saf(dir, hook))
            && !managers::calls_saf(&active.join(hook), hook, Some(top))
    });
    match (dir, setting) {
        (Some(dir), _) => not_run.iter().map(|hook| hook_file_problem(&dir, hook)).collect(),
        (None, Some(setting)) if !not_run.is_empty() => vec![hooks_path_problem(setting, &not_run)],
        _ => Vec::new(),
    }
}

fn hooks_path_problem(setting: &ConfigValue, hooks: &[&str]) -> Problem {
    let origin = setting.file.as_ref().map_or("the environment".to_owned(), |file| format!("`{}`", file.display()));
    let (directory, names) = (setting.directory.display(), hooks.join(", "));
    let message = format!("{origin} sets `core.hooksPath` to `{directory}`, so saf does not run as {names}");
    if hooks == [SERVER_HOOK] {
        // `saf init` is no fix here: on a server that directory is shared or belongs to the host, so saf leaves it
        // alone.
        return Problem::new(Code::HooksInactive, message + "; have the hook there run `saf hook pre-receive`");
    }
    if setting.scope == ConfigScope::Command && setting.directory == Path::new("/") {
        // A client does this on purpose, so no fix tells its agent to lift that.
        let hint = ". Gemini CLI sets that; its commits and pushes are checked if its guard is on";
        return Problem::new(Code::HooksInactive, message + hint);
    }
    let fix =
        if setting.scope == ConfigScope::Command { "unset GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS" } else { "saf init" };
    Problem::new(Code::HooksInactive, message).fix(fix)
}

fn hook_file_problem(dir: &HooksDir, hook: &str) -> Problem {
    let file = dir.path().join(hook);
    let why = match placement::saf_file(dir, hook) {
        Some(ours) if files::is_present(&ours) && files::runnable(&ours).is_none() => "is not executable",
        Some(_) => "was altered, or is an older saf's",
        None if files::is_present(&file) => "was displaced by a hook that does not run saf",
        None => "is missing",
    };
    fixed_by_init(format!("saf's {hook} hook {why}")).at(dir.layout().show(&file))
}

/// The problem that saf's directory lacks hooks which it should forward to `target`.
fn forwarding_problem(dir: &HooksDir, target: &Path) -> Option<Problem> {
    let is_missing = |hook: &&str| !HOOKS.contains(hook) && placement::saf_file(dir, hook).is_none();
    let missing: Vec<_> = forward_target::hooks_to_forward(target).filter(is_missing).collect();
    let message = format!("these hooks are not passed on to the configured directory: {}", missing.join(", "));
    (!missing.is_empty()).then(|| fixed_by_init(message).at(dir.layout().show(dir.path())))
}

fn fixed_by_init(message: impl ToString) -> Problem {
    Problem::new(Code::HooksInactive, message).fix("saf init")
}
