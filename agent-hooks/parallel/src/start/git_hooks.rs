//! Makes the user's own Git hooks work in a new worktree. saf's are the clone's, and need nothing.
//!
//! A relative `core.hooksPath` starts at the top of each worktree. What Git does not track there, such as husky's
//! `.husky/_`, is missing from a new one, and Git then skips those hooks in silence.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use saf_engine::{Context, Result};
use saf_repo::Git;
use saf_store::STATE_DIRECTORY;

use super::checkout::cannot_write;

pub struct UserHooks {
    /// The work tree that has the hooks.
    source: PathBuf,
    /// The user's `core.hooksPath`.
    configured: Option<String>,
}

impl UserHooks {
    pub fn of(cx: &Context, source: &Path) -> Self {
        let values = cx.repo().config().values("core.hooksPath");
        Self { source: source.to_owned(), configured: values.into_iter().rfind(|it| !it.contains(STATE_DIRECTORY)) }
    }

    fn relative(&self) -> Option<&Path> {
        let path = self.configured.as_deref().filter(|path| !path.is_empty() && !path.starts_with(['~', '%']));
        path.map(Path::new).filter(|path| !path.has_root())
    }

    pub fn may_have_post_checkout(&self, cx: &Context) -> bool {
        let file = cx.repo().common_dir().join("hooks/post-checkout");
        let has_file = file.exists() || file.with_extension(std::env::consts::EXE_EXTENSION).exists();
        self.configured.is_some() || has_file || cx.repo().config().has_hook_for("post-checkout")
    }

    /// Runs it in the worktree `cx` as `git worktree add` does. Returns what it said, if it failed.
    pub fn run_post_checkout(&self, cx: &Context) -> Result<Option<String>> {
        let Some(head) = cx.repo().refs().head()?.map(|head| head.to_string()) else { return Ok(None) };
        // The hook is the source's, and not one that the new branch has brought.
        let setting = self
            .relative()
            .map(|path| OsString::from_iter(["core.hooksPath=".into(), self.source.join(path).into_os_string()]));
        let git = Git::as_configured(setting.into_iter().flat_map(|setting| ["-c".into(), setting]));
        let run =
            git.args(["hook", "run", "--ignore-missing", "post-checkout", "--", &"0".repeat(head.len()), &head, "1"]);
        let output = run.inside(cx.work_dir()?).output()?;
        Ok((output.code != Some(0)).then(|| saf_rules::secrets::redact(&output.complaint)))
    }

    /// The untracked directories and ignored files of the hooks that the worktree `cx` at `top` lacks.
    pub fn missing_in(&self, cx: &Context, top: &Path) -> Result<Vec<String>> {
        let inside =
            self.relative().map(|path| Vec::from_iter(path.components().filter(|it| *it != Component::CurDir)));
        let is_plain = |part: &Component| matches!(part, Component::Normal(name) if *name != ".git");
        let Some(parts) = inside.filter(|parts| !parts.is_empty() && parts.iter().all(is_plain)) else {
            return Ok(Vec::new());
        };
        let source = Context::open(&self.source)?;
        let mut pending = vec![Vec::from_iter(parts.iter().map(|it| it.as_os_str().to_string_lossy())).join("/")];
        let mut missing = Vec::new();
        while let Some(name) = pending.pop() {
            let (from, to) = (self.source.join(&name), top.join(&name));
            // A branch could lead the copy out of the worktree.
            if to.ancestors().take_while(|above| *above != top).any(Path::is_symlink) {
                continue;
            }
            if to.is_dir() {
                let entries = from.read_dir().into_iter().flatten().flatten();
                pending.extend(entries.map(|entry| format!("{name}/{}", entry.file_name().to_string_lossy())));
            } else if !to.exists()
                && !source.repo().index().is_tracked(name.as_bytes())?
                && (from.is_dir() || (from.is_file() && saf_snapshot::is_ignored(cx.repo(), top, &name)))
            {
                missing.push(name);
            }
        }
        Ok(missing)
    }

    pub fn copy(&self, names: &[String], top: &Path) -> Result<()> {
        for name in names {
            let (from, to) = (self.source.join(name), top.join(name));
            let copied =
                if from.is_dir() { copy_ignored_directory(&from, &to) } else { fs::copy(&from, &to).map(drop) };
            copied.map_err(cannot_write(&to))?;
        }
        Ok(())
    }
}

/// The copy appears whole, and ignores itself, as husky's directory does.
fn copy_ignored_directory(from: &Path, to: &Path) -> io::Result<()> {
    let draft = to.with_extension("saf-draft");
    saf_store::if_present(fs::remove_dir_all(&draft))?;
    fs::create_dir_all(&draft)?;
    fs::write(draft.join(".gitignore"), "*\n")?;
    copy_entries(from, &draft)?;
    fs::rename(draft, to)
}

fn copy_entries(from: &Path, to: &Path) -> io::Result<()> {
    for entry in from.read_dir()? {
        let entry = entry?;
        let copy = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            fs::create_dir(&copy).and_then(|()| copy_entries(&entry.path(), &copy))?;
        } else if entry.path().is_file() && !copy.exists() {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}
