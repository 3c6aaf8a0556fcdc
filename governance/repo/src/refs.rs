//! Refs and reflogs.

use std::io::ErrorKind;
use std::time::Duration;

use bstr::ByteSlice;

use crate::{Doing, Id, Repo, Result, parse_id};

/// A lock on one of our refs that is older than this was left by a killed process.
const STALE_LOCK: Duration = Duration::from_secs(2);

struct Move {
    from: Option<Id>,
    to: Option<Id>,
    is_fetch: bool,
}

impl Repo {
    /// What the ref with this full name points at.
    pub fn resolve(&self, name: &str) -> Result<Option<Id>> {
        if self.is_reftable {
            return Ok(parse_id(
                self.git(["rev-parse", "--quiet", "--verify", "--end-of-options", name]).look_up()?.trim(),
            ));
        }
        let mut name = name.to_owned();
        for _ in 0..5 {
            match self.read_ref(&name)? {
                Some(gix::refs::Target::Symbolic(target)) => name = target.as_bstr().to_string(),
                direct => return Ok(direct.and_then(|target| target.try_id().map(Id::from))),
            }
        }
        Ok(None)
    }

    /// The full name that a symbolic ref points at.
    pub fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        if self.is_reftable {
            let target = self.git(["symbolic-ref", "--quiet", name]).look_up()?;
            return Ok(target.lines().next().map(|target| target.as_bstr().to_string()));
        }
        Ok(self.read_ref(name)?.and_then(|target| target.try_name().map(|name| name.as_bstr().to_string())))
    }

    fn read_ref(&self, name: &str) -> Result<Option<gix::refs::Target>> {
        if gix::refs::FullName::try_from(name).is_err() {
            return Ok(None);
        }
        let found = self.gix.refs.try_find(name).doing(|| format!("read `{name}`"))?;
        Ok(found.filter(|found| found.name.as_bstr() == name).map(|found| found.target))
    }

    /// The commit at `HEAD`; `None` before the first one.
    pub fn head(&self) -> Result<Option<Id>> {
        self.resolve("HEAD")
    }

    /// The full name of the current branch; `None` when `HEAD` is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        self.symbolic_target("HEAD")
    }

    /// The commit that a user's revision names.
    pub fn revision(&self, revision: &str) -> Result<Option<Id>> {
        if revision == "HEAD" {
            return self.head();
        }
        let output = self.git(["rev-parse", "--quiet", "--verify", "--end-of-options", revision]).output()?;
        parse_id(output.stdout.trim()).map_or(Ok(None), |id| self.peel(id))
    }

    /// The refs under `prefix`, which ends in `/`, with the commits that they point at.
    pub fn refs(&self, prefix: &str) -> Result<Vec<(String, Id)>> {
        let mut listed = Vec::new();
        if self.is_reftable {
            let lines = self.git(["for-each-ref", "--format=%(objectname)%09%(refname)%09%(symref)", prefix]).run()?;
            let direct = lines.lines().filter_map(|line| line.strip_suffix(b"\t")?.split_once_str("\t"));
            listed.extend(direct.filter_map(|(id, name)| Some((name.as_bstr().to_string(), parse_id(id)?))));
        } else {
            let action = || format!("list `{prefix}`");
            let all = self.gix.references().doing(action)?;
            // Git passes over a broken ref too.
            let found = all.prefixed(prefix).doing(action)?.flatten();
            listed
                .extend(found.filter_map(|found| Some((found.name().as_bstr().to_string(), found.try_id()?.detach()))));
        }
        let peeled = listed.into_iter().map(|(name, id)| Ok(self.peel(id)?.map(|id| (name, id))));
        peeled.filter_map(Result::transpose).collect()
    }

    /// The commits that a ref has pointed at, as far as its reflog and the objects remain.
    pub fn reflog(&self, name: &str) -> Result<Vec<Id>> {
        let mut ids: Vec<_> = self.moves(name)?.into_iter().flat_map(|step| [step.from, step.to]).flatten().collect();
        ids.dedup();
        self.present(ids)
    }

    /// The commits that a remote-tracking ref, now at `tip`, got from its remote and not from our own pushes.
    pub fn fetched_tips(&self, name: &str, tip: Id) -> Result<Vec<Id>> {
        let moves = self.moves(name)?;
        // A clone starts these refs without a reflog.
        let cloned = moves.first().map_or(Some(tip), |first| first.from);
        self.present(cloned.into_iter().chain(moves.iter().filter(|step| step.is_fetch).filter_map(|step| step.to)))
    }

    /// The work tree that has this branch checked out, if one has.
    pub fn worktree_of(&self, branch: &str) -> Result<Option<Vec<u8>>> {
        let listed = self.git(["for-each-ref", "--count=1", "--format=%(worktreepath)", branch]).run()?;
        Ok(listed.lines().next().filter(|path| !path.is_empty()).map(<[u8]>::to_vec))
    }

    /// A ref's reflog, oldest first.
    fn moves(&self, name: &str) -> Result<Vec<Move>> {
        let is_fetch = |message: &[u8]| {
            ["fast-forward", "forced-update", "storing head", "storing ref"]
                .iter()
                .any(|end| message.ends_with_str(end))
        };
        let mut moves: Vec<Move> = Vec::new();
        if self.is_reftable {
            let log =
                self.git(["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", name, "--"]).output()?;
            for (id, message) in log.stdout.lines().rev().filter_map(|line| line.split_once_str(" ")) {
                let from = moves.last().and_then(|last| last.to);
                moves.push(Move { from, to: parse_id(id), is_fetch: is_fetch(message) });
            }
        } else if let Ok(Some(lines)) = self.gix.refs.reflog_iter(name, &mut Vec::new()) {
            moves.extend(lines.flatten().map(|line| Move {
                from: parse_id(line.previous_oid),
                to: parse_id(line.new_oid),
                is_fetch: is_fetch(line.message),
            }));
        }
        Ok(moves)
    }

    /// The commits that begin the lines of a file such as `FETCH_HEAD` or `MERGE_HEAD`.
    pub fn ids_in_file(&self, name: &str) -> Result<Vec<Id>> {
        match std::fs::read(self.git_dir().join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            read => self.present(
                read.doing(|| format!("read {name}"))?.lines().filter_map(|line| parse_id(line.fields().next()?)),
            ),
        }
    }

    /// The commits that `ids` are or tag, less those that this clone lacks.
    pub fn present(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Id>> {
        ids.into_iter().filter_map(|id| self.peel(id).transpose()).collect()
    }

    /// Points one of saf's own refs at `id`. The caller holds the ledger's lock.
    pub fn set_ref(&self, name: &str, id: Id) -> Result<()> {
        if self.resolve(name)? == Some(id) {
            return Ok(());
        }
        let lock = self.common_dir().join(format!("{name}.lock"));
        if let Ok(created) = lock.metadata().and_then(|lock| lock.modified()) {
            std::thread::sleep(STALE_LOCK.saturating_sub(created.elapsed().unwrap_or_default()));
            // If it is gone by now, its owner was alive after all.
            let _ = std::fs::remove_file(lock);
        }
        let update = self.git(["-c", "core.filesRefLockTimeout=2000", "update-ref", name, &id.to_string()]);
        update.outliving_us().run().map(drop)
    }
}
