//! Starts, resumes and lists runs.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use saf_engine::{CommandError, CommandResult, Context, WorktreeStatus};
use saf_guard::controls::{Controls, Mode};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document::Version1;
use saf_rules::ids::RunId;
use saf_rules::review::GateStatus;
use saf_rules::risk::Risk;
use saf_rules::secrets::without_tokens;

use crate::capsule::Capsule;
use crate::journal::{Journal, LOCK, runs_directory};
use crate::lease::Terms;
use crate::run::Run;
use crate::settings::Settings;
use crate::{Progress, Report, Route, Status};

pub struct Request<'a> {
    pub intent: &'a str,
    pub capsule: Option<&'a str>,
    pub route: Option<Route>,
}

/// Carries out a new run. If that is interrupted, the report says so and has the problems.
pub fn start(cx: &Context, request: &Request, progress: Progress) -> CommandResult<(Report, Option<CommandError>)> {
    let mode = Controls::of(cx)?.mode;
    if mode == Mode::Observe {
        return Err(mode.refusal_for(Mode::Execute).into());
    }
    let standing = WorktreeStatus::of(cx)?;
    let note = standing.has_uncommitted_policy()?.then(|| WorktreeStatus::UNCOMMITTED_POLICY.to_owned());
    let journal = begin(cx, &standing, request).map_err(|error| CommandError { note: note.clone(), ..error })?;
    note.iter().for_each(|note| progress(note));
    if mode == Mode::Execute {
        clear_interrupted(cx)?;
    }
    let directory = runs_directory(cx).join(journal.run_id.as_str());
    saf_store::create_private_directory(&directory)?;
    let run = Run::take(cx, directory, progress, |directory| journal.save(directory).map(|()| journal))?;
    Ok(run.ok_or_else(|| CommandError::cannot_check("another process has the new run"))?.drive(mode))
}

fn begin(cx: &Context, standing: &WorktreeStatus, request: &Request) -> CommandResult<Journal> {
    let head = cx.repo().refs().head()?;
    let capsule = request.capsule.zip(head).map(|(id, head)| Capsule::find(cx, head, id)).transpose()?;
    let settings = Settings::of(standing.policy(), cx.work_dir()?, capsule.as_ref())?;
    let base = head.ok_or_else(|| CommandError::cannot_check("there is no commit to start from"))?;
    // A commit needs a name and an address, and that is better found out before any work is done.
    cx.repo().git(["var", "GIT_COMMITTER_IDENT"]).run()?;

    let name = format!("{}-{:.8}", saf_store::now().compact_date(), saf_store::random_hex().to_uppercase());
    let run_id: RunId = format!("RUN-{name}").parse().map_err(CommandError::cannot_check)?;
    let (intent, risk) =
        (without_tokens(request.intent.to_owned()), capsule.as_ref().map_or(Risk::R1, |it| it.risk.max(Risk::R1)));
    let task_id = &format!("TASK-{name}").parse().map_err(CommandError::cannot_check)?;
    let terms = Terms { task_id, objective: &intent, scopes: &[], risk, base, limits: &settings.budgets };
    Ok(Journal {
        version: Version1,
        contract: terms.compile(cx, standing.policy())?,
        run_id,
        started_at_ms: UNIX_EPOCH.elapsed().map_or(0, |since| u64::try_from(since.as_millis()).unwrap_or(0)),
        intent,
        capsule,
        settings,
        route: request.route,
        risk,
        base_sha: base.to_string(),
        head_sha: base.to_string(),
        has_branch: false,
        items: Vec::new(),
        counters: Default::default(),
        worker_calls: 0,
        scratch: None,
        verification: GateStatus::Skipped,
        review: None,
        problems: Vec::new(),
        evidence: None,
        outcome: None,
    })
}

/// Frees the leases and worktrees of the runs whose process has died. They can still be resumed.
fn clear_interrupted(cx: &Context) -> CommandResult<()> {
    for directory in directories(cx) {
        // A damaged journal is reported when its own run is asked for.
        if Journal::load(&directory).is_ok_and(|journal| journal.is_some_and(|journal| journal.scratch.is_some())) {
            Run::take(cx, directory, &|_| {}, load)?.map(|run| run.clear()).transpose()?;
        }
    }
    Ok(())
}

/// Goes on with a run. One that has finished repeats its result.
pub fn resume(cx: &Context, id: &str, progress: Progress) -> CommandResult<(Report, Option<CommandError>)> {
    let directory = directory_of(cx, id)?;
    let active = || {
        Problem::new(Code::RunActive, format!("another process is carrying out {id}"))
            .fix(format!("saf gaffer status {id}"))
    };
    let (run, mode) = (Run::take(cx, directory, progress, load)?.ok_or_else(active)?, Controls::of(cx)?.mode);
    let journal = run.journal().clone();
    match journal.outcome {
        Some(outcome) => Ok((journal.report(outcome), None)),
        None if mode == Mode::Observe || (mode == Mode::Plan && journal.has_branch) => {
            Err(mode.refusal_for(Mode::Execute).into())
        }
        None => Ok(run.drive(mode)),
    }
}

pub fn status(cx: &Context, id: &str) -> CommandResult<Report> {
    Ok(look_at(&directory_of(cx, id)?)?.1)
}

/// Newest first.
pub fn runs(cx: &Context) -> CommandResult<Vec<Report>> {
    let begun = directories(cx).filter(|directory| !matches!(Journal::load(directory), Ok(None)));
    let mut all: Vec<_> = begun.map(|directory| look_at(&directory)).collect::<CommandResult<_>>()?;
    all.sort_by_key(|(started, _)| std::cmp::Reverse(*started));
    Ok(all.into_iter().map(|(_, report)| report).collect())
}

fn look_at(directory: &Path) -> CommandResult<(u64, Report)> {
    // Asked first, so that a run that finishes meanwhile is not taken for an interrupted one.
    let otherwise = if saf_store::is_held(&directory.join(LOCK)) { Status::Running } else { Status::Interrupted };
    load(directory).map(|journal| (journal.started_at_ms, journal.report(otherwise)))
}

fn load(directory: &Path) -> CommandResult<Journal> {
    Journal::load(directory)?.ok_or_else(|| not_found(&directory.file_name().unwrap_or_default().to_string_lossy()))
}

fn directories(cx: &Context) -> impl Iterator<Item = PathBuf> {
    runs_directory(cx).read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(|path| path.is_dir())
}

fn directory_of(cx: &Context, id: &str) -> CommandResult<PathBuf> {
    let directory = id.parse::<RunId>().ok().map(|id| runs_directory(cx).join(id.as_str()));
    directory.filter(|directory| directory.is_dir()).ok_or_else(|| not_found(id))
}

fn not_found(id: &str) -> CommandError {
    Problem::new(Code::NotFound, format!("there is no run `{id}`")).fix("saf gaffer status").into()
}
