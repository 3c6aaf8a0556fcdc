//! Opens the repository that Git would use here, and says where its parts are.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use crate::loose::SmallObjects;
use crate::{Commit, Doing, Error, Git, Id, Result, read_only, with_causes};

/// One check reads the same few trees and blobs several times.
const OBJECT_CACHE_BYTES: usize = 4 << 20;

pub struct Repo {
    pub(crate) gix: gix::Repository,
    /// In `pre-receive`, the pushed objects. Git keeps them apart until the hook has passed.
    pub(crate) quarantine: Option<gix::odb::Handle>,
    pub(crate) small_objects: RefCell<SmallObjects>,
    insists_on_content: Cell<bool>,
    is_read_only: bool,
    /// Where a read-only repository keeps what it fetches or merges.
    temporary_objects: Option<tempfile::TempDir>,
    /// Where Git runs, if not in the current directory.
    directory: Option<PathBuf>,
    git_dir: PathBuf,
    common_dir: PathBuf,
    work_dir: Option<PathBuf>,
    /// gix cannot read these refs and does not say so, so they are read through `git`.
    pub(crate) is_reftable: bool,
    pub(crate) shallow: HashSet<Id>,
    pub(crate) commits: RefCell<HashMap<Id, Rc<Commit>>>,
    /// Whether each blob is large. In a pack, asking walks its chain of deltas.
    pub(crate) largeness: RefCell<HashMap<Id, bool>>,
}

pub(crate) fn options() -> gix::open::Options {
    // `check_owner` judges the owner, as Git does. gix would open the repository anyway, and ignore its settings.
    gix::open::Options::default().with_trust(gix::sec::Trust::Full).strict_config(false)
}

impl Repo {
    /// Opens the repository of the current directory, honouring `GIT_DIR` and its kin.
    pub fn discover() -> Result<Self> {
        // A clone that is pushed to runs its hooks inside `.git`, which gix cannot open by the name `.`.
        let named = std::env::var_os("GIT_DIR");
        let inside = named.as_ref().filter(|name| *name == ".").and_then(|_| std::env::current_dir().ok());
        let repo = match inside.as_deref().filter(|here| here.ends_with(".git")) {
            Some(git_dir) => Self::adopt(options().open(git_dir), None),
            None => Self::adopt(options().discover_with_environment_overrides("."), None),
        }?;
        // Git does not ask who owns a repository that it is told to use.
        if named.is_none() {
            repo.check_owner(Path::new("."))?;
        }
        Ok(repo)
    }

    /// Opens the repository around `directory`, wherever this process is and whatever its environment names.
    pub fn open(directory: &Path) -> Result<Self> {
        let repo = Self::adopt(options().discover(directory), Some(directory.to_owned()))?;
        repo.check_owner(directory).map(|()| repo)
    }

    fn adopt(
        found: std::result::Result<gix::Repository, impl std::error::Error>,
        directory: Option<PathBuf>,
    ) -> Result<Self> {
        let mut gix = found.map_err(|error| Error::Open(with_causes(&error)))?;
        let absolute = |path: &Path| dunce::canonicalize(path).doing(|| format!("find `{}`", path.display()));
        let common_dir = absolute(gix.common_dir())?;
        let small_objects = SmallObjects::new(gix.objects.store_ref().path()).into();
        let is_read_only = read_only::is_read_only(&common_dir);
        // Without a temporary directory, all that needs no new object still works.
        let temporary_objects = is_read_only.then(|| read_only::redirect_objects(&mut gix, &common_dir).ok()).flatten();
        gix.objects.ignore_replacements = true;
        gix.object_cache_size(OBJECT_CACHE_BYTES);

        let shallow = gix.shallow_commits().doing(|| "read the shallow boundary".to_owned())?;
        let storage = gix.config_snapshot().string("extensions.refStorage");
        let quarantine = std::env::var_os("GIT_QUARANTINE_PATH").map(|path| gix::odb::at(path, gix.object_hash()));
        let quarantine = quarantine.transpose();
        Ok(Self {
            git_dir: absolute(gix.git_dir())?,
            common_dir,
            work_dir: gix.workdir().map(absolute).transpose()?,
            is_reftable: storage.is_some_and(|storage| storage != "files"),
            shallow: shallow.iter().flat_map(|ids| ids.iter().copied()).collect(),
            commits: RefCell::default(),
            largeness: RefCell::default(),
            small_objects,
            is_read_only,
            temporary_objects,
            directory,
            insists_on_content: Cell::new(false),
            quarantine: quarantine.doing(|| "open the pushed objects".to_owned())?,
            gix,
        })
    }

    /// What belongs to this worktree alone.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// What all worktrees of the clone share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Whether this user cannot write to it. New objects then last only as long as this does.
    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// The top of the work tree; `None` in a bare repository.
    pub fn work_dir(&self) -> Option<&Path> {
        self.work_dir.as_deref()
    }

    /// The user's directory from the top of the work tree: empty, or ending in `/`.
    pub fn prefix(&self) -> Vec<u8> {
        let here = dunce::canonicalize(self.directory.as_deref().unwrap_or(Path::new("."))).unwrap_or_default();
        let below = self.work_dir().and_then(|top| here.strip_prefix(top).ok()).unwrap_or(Path::new(""));
        let prefix: Vec<u8> = below.iter().flat_map(|part| [part.as_encoded_bytes(), b"/"].concat()).collect();
        // Git runs hooks and aliases from the top, and says where the user was.
        match std::env::var_os("GIT_PREFIX") {
            Some(given) if prefix.is_empty() => given.into_encoded_bytes(),
            _ => prefix,
        }
    }

    /// The Git directories of this clone's worktrees that still exist.
    pub fn worktree_git_dirs(&self) -> Result<Vec<PathBuf>> {
        let linked = self.gix.worktrees().doing(|| "list the worktrees".to_owned())?;
        let present = linked.iter().filter(|tree| tree.is_locked() || tree.base().is_ok_and(|base| base.exists()));
        Ok(present.map(|tree| tree.git_dir().to_owned()).chain([self.common_dir.clone()]).collect())
    }

    /// The tops of this clone's work trees, each with its Git directory.
    pub fn work_trees(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let linked = self.gix.worktrees().doing(|| "list the worktrees".to_owned())?;
        let linked = linked
            .iter()
            .filter_map(|tree| Some((dunce::canonicalize(tree.base().ok()?).ok()?, tree.git_dir().to_owned())));
        let main = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        Ok(linked.chain(main.map(|top| (top.to_owned(), self.common_dir.clone()))).collect())
    }

    /// Those of `paths`, given from the top of the work tree, that Git's ignore rules match, tracked or not.
    pub fn ignored(&self, paths: &[Vec<u8>]) -> Result<HashSet<Vec<u8>>> {
        // With `./`, no name is read as pathspec magic.
        let input = bstr::concat(paths.iter().map(|path| [b"./", &path[..], b"\0"].concat()));
        // Git would search its whole index for each path.
        let listed = self.at_top(&["check-ignore", "--no-index", "--stdin", "-z"]).input(input).output()?.stdout;
        Ok(listed.split_str(b"\0").filter_map(|path| Some(path.strip_prefix(b"./")?.to_vec())).collect())
    }

    /// Whether the index has `path`, or anything under it.
    pub fn is_tracked(&self, path: &[u8]) -> Result<bool> {
        let Some(index) = self.gix.try_index().doing(|| "read the index".to_owned())? else { return Ok(false) };
        let below = [path, b"/"].concat();
        Ok(index.entry_index_by_path(path.as_bstr()).is_ok() || index.prefixed_entries(below.as_bstr()).is_some())
    }

    /// What Git's ignore rules match: files, and directories with their `/`.
    pub fn ignored_paths(&self) -> Result<Vec<Vec<u8>>> {
        let status =
            ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uall", "--ignored=matching"];
        let lines = self.git(status).run()?;
        Ok(lines.split_str(b"\0").filter_map(|line| Some(line.strip_prefix(b"!! ")?.to_vec())).collect())
    }

    /// A run of Git in this repository.
    pub fn git<S: AsRef<std::ffi::OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        let git = self.directory.iter().fold(Git::new(args), |git, directory| git.inside(directory));
        self.temporary_objects.iter().fold(git, |git, objects| git.storing_objects_in(objects.path()))
    }

    fn at_top(&self, args: &[&str]) -> Git {
        self.git(["-C".as_ref(), self.work_dir().unwrap_or(Path::new(".")).as_os_str()]).args(args)
    }

    pub fn config(&self, key: &str) -> Option<String> {
        let value = self.gix.config_snapshot().string(key)?;
        Some(value.to_str_lossy().into_owned()).filter(|value| !value.is_empty())
    }

    /// Every value of a key that may repeat.
    pub fn config_values(&self, key: &str) -> Vec<String> {
        let values = self.gix.config_snapshot().plumbing().strings(key).unwrap_or_default();
        values.iter().map(|value| value.to_str_lossy().into_owned()).collect()
    }

    pub fn remote_names(&self) -> Vec<String> {
        let names = self.gix.remote_names().into_iter().map(|name| name.to_string());
        names.filter(|name| self.config(&format!("remote.{name}.url")).is_some()).collect()
    }

    /// Whether objects may be absent here because a remote has promised them.
    pub fn is_partial(&self) -> bool {
        let promises =
            |name: &String| self.config(&format!("remote.{name}.promisor")).is_some_and(|value| value != "false");
        self.config("extensions.partialClone").is_some() || self.remote_names().iter().any(promises)
    }

    /// From now on, what a partial clone lacks is fetched to be read. A gate judges others' commits.
    pub fn insist_on_content(&self) {
        self.insists_on_content.set(true);
    }

    /// Whether a blob is absent from a partial clone. It came from the remote, and a hook does not fetch it.
    pub fn leaves_unread(&self, blob: Id) -> bool {
        !self.insists_on_content.get() && !self.has_object(blob) && self.is_partial()
    }

    /// The tracked and untracked paths that differ from `HEAD`.
    pub fn uncommitted_paths(&self) -> Result<Vec<saf_rules::path::RepoPath>> {
        let status = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "-uall",
            "--ignore-submodules=dirty",
        ];
        let lines = self.git(status).run()?;
        Ok(lines.split_str(b"\0").filter_map(|line| line.get(3..)).map(saf_rules::path::RepoPath::new).collect())
    }
}
