//! Which policy applies: the stricter of the one before a commit and the protected branch's.

use std::io::ErrorKind;
use std::path::Path;
use std::rc::Rc;

use saf_repo::{Id, Listing, parse_id};
use saf_rules::change::Change;
use saf_rules::policy::{DIRECTORY, Policy, PolicyFile};
use saf_rules::problem::{Code, Problem};

use crate::fetched::tracking_ref;
use crate::{Context, Error, Result};

pub(crate) const USUAL_BRANCHES: [&str; 2] = ["refs/heads/main", "refs/heads/master"];

/// The protected branch whose policy binds every change.
#[derive(Clone)]
pub(crate) struct Protected {
    pub tip: Id,
    /// `None` while it has no `.safrs/`.
    pub policy: Option<Rc<Policy>>,
}

impl Context {
    fn policy_directory(&self, commit: Id) -> Result<Option<Id>> {
        if let Some(known) = self.policy_directories.borrow().get(&commit) {
            return Ok(*known);
        }
        let entry = self.repo.entry_at(self.repo.commit(commit)?.tree, DIRECTORY)?;
        let directory = entry.filter(|entry| entry.is_tree()).map(|entry| entry.id);
        self.policy_directories.borrow_mut().insert(commit, directory);
        Ok(directory)
    }

    pub(crate) fn has_policy(&self, commit: Id) -> Result<bool> {
        Ok(self.policy_directory(commit)?.is_some())
    }

    /// The policy that a commit has; `None` if it has no `.safrs/`.
    pub(crate) fn policy_at(&self, commit: Option<Id>) -> Result<Option<Rc<Policy>>> {
        let Some(directory) = commit.map(|commit| self.policy_directory(commit)).transpose()?.flatten() else {
            return Ok(None);
        };
        if let Some(known) = self.policies.borrow().get(&directory) {
            return Ok(Some(known.clone()));
        }
        let mut files = Vec::new();
        for entry in self.repo.tree_entries(directory)? {
            let file = PolicyFile::ALL.into_iter().find(|file| entry.name == file.name());
            if let Some(file) = file.filter(|file| entry.id != file.default_blob()) {
                files.push((file, if entry.is_blob() { self.repo.blob(entry.id)? } else { Vec::new() }));
            }
        }
        let policy = Rc::new(Policy::from_files(&files));
        self.policies.borrow_mut().insert(directory, policy.clone());
        Ok(Some(policy))
    }

    /// The policy files that `changes` write, with their new content.
    pub(crate) fn policy_files_in(&self, changes: &[Change]) -> Result<Vec<(PolicyFile, Vec<u8>)>> {
        let mut files = Vec::new();
        for change in changes {
            if let (Some(file), Some(new)) = (PolicyFile::at(&change.path), &change.new) {
                let blob = parse_id(&new.id).filter(|_| new.is_file());
                files.push((file, blob.map(|id| self.repo.blob(id)).transpose()?.unwrap_or_default()));
            }
        }
        Ok(files)
    }

    /// The strictest of the protected branch's policy and those at `commits`; the defaults if there is none.
    pub(crate) fn strictest(&self, protected: Option<&Protected>, commits: &[Option<Id>]) -> Result<Rc<Policy>> {
        let mut strictest = protected.and_then(|protected| protected.policy.clone());
        for commit in commits {
            strictest = match (strictest, self.policy_at(*commit)?) {
                (Some(a), Some(b)) if !Rc::ptr_eq(&a, &b) => Some(Rc::new(a.stricter(&b))),
                (a, b) => a.or(b),
            };
        }
        Ok(strictest.unwrap_or_else(|| Rc::new(Policy::from_files(&[]))))
    }

    /// The policy that the next commit here will be judged by.
    pub fn current_policy(&self) -> Result<Rc<Policy>> {
        self.strictest(self.protected()?.as_ref(), &[self.repo.head()?])
    }

    /// The protected branch as this clone last fetched it, or its own if it has fetched none.
    pub(crate) fn protected(&self) -> Result<Option<Protected>> {
        if let Some(remote) = self.home_remote() {
            let tip_of = |name: &str| Ok(self.repo.resolve(&tracking_ref(&remote, name))?);
            if let Some(fetched) = self.pick_protected(self.default_branch_of(&remote)?, tip_of)? {
                return Ok(Some(fetched));
            }
        }
        self.pick_protected(None, |name| Ok(self.repo.resolve(name)?))
    }

    /// The tree of that branch; the empty one if there is none.
    pub fn protected_tree(&self) -> Result<Id> {
        Ok(self.repo.tree_of(self.protected()?.map(|protected| protected.tip))?)
    }

    /// Whether the protected branch, as this clone knows it, contains `commit`.
    pub fn has_landed(&self, commit: Id) -> Result<bool> {
        let Some(protected) = self.protected()? else { return Ok(false) };
        Ok(self.repo.reaches(protected.tip, commit)?)
    }

    /// What a change is compared with: the `given` revision, else `review_base_ref`, else the protected branch.
    pub(crate) fn review_base(
        &self,
        given: Option<&str>,
        policy: &Policy,
        protected_tip: Option<Id>,
        find: impl Fn(&str) -> Result<Id>,
    ) -> Result<Option<Id>> {
        let named = given.or(policy.sensitive.review_base_ref.as_deref()).map(find).transpose()?;
        Ok(match (given, named, protected_tip) {
            // The usual base may not have been fetched for a while.
            (None, Some(usual), Some(tip)) if self.repo.is_ancestor(usual, tip)? => Some(tip),
            _ => named.or(protected_tip),
        })
    }

    /// The protected branch as `remote` has it now, fetched if need be.
    pub(crate) fn protected_on(&self, remote: &str, listing: &Listing) -> Result<Option<Protected>> {
        self.pick_protected(listing.default_branch.clone(), |name| self.obtain(remote, listing, name))
    }

    /// The tip of one of a remote's branches, fetched if this clone lacks it.
    pub(crate) fn obtain(&self, remote: &str, listing: &Listing, name: &str) -> Result<Option<Id>> {
        let tip = listing.refs.get(name).copied();
        if let Some(tip) = tip
            && !self.repo.has_whole(tip)?
        {
            self.repo.remote(remote)?.fetch_branches(&[name])?;
        }
        Ok(tip)
    }

    /// The usual names come first, so that a change cannot name another branch to be judged by.
    pub(crate) fn pick_protected(
        &self,
        default: Option<String>,
        tip_of: impl Fn(&str) -> Result<Option<Id>>,
    ) -> Result<Option<Protected>> {
        let own = self.policy_at(self.repo.head()?)?;
        let listed = own.iter().flat_map(|policy| policy.settings.protected_ref_names());
        let names = default.as_deref().into_iter().chain(USUAL_BRANCHES).chain(listed);
        let mut fallback: Option<Protected> = None;
        for name in names.filter(|name| name.starts_with("refs/heads/")) {
            let Some(tip) = tip_of(name)? else { continue };
            let found = Protected { tip, policy: self.policy_at(Some(tip))? };
            if found.policy.as_ref().is_some_and(|policy| policy.protects(name)) {
                return Ok(Some(found));
            }
            if fallback.as_ref().is_none_or(|earlier| earlier.policy.is_none() && found.policy.is_some()) {
                fallback = Some(found);
            }
        }
        Ok(fallback)
    }
}

/// Fails unless every file of `policy` could be read.
pub(crate) fn require_readable(policy: &Policy) -> Result<()> {
    let problems = policy.faults.iter().map(|fault| Problem::new(Code::PolicyInvalid, fault).at(fault.file.path()));
    if policy.faults.is_empty() { Ok(()) } else { Err(Error::unable(problems)) }
}

/// The policy as the files under `root` have it, committed or not. No commit is judged by it.
pub fn work_tree_policy(root: &Path) -> Result<Policy> {
    let mut files = Vec::new();
    for file in PolicyFile::ALL {
        match std::fs::read(root.join(file.path())) {
            Ok(content) => files.push((file, content)),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(Error::cannot_check(format!("cannot read `{}`: {error}", file.path()))),
        }
    }
    let policy = Policy::from_files(&files);
    require_readable(&policy).map(|()| policy)
}
