//! Reviewers, a server with `pre-receive`, a clone as CI has it, and edits to the ledger that bypass saf.

use serde_json::Value;

use super::{LEDGER, Team, Worktree};

impl Team {
    /// A team whose `main` lists a key for each of `reviewers`, at `../NAME.key`.
    pub fn reviewed_by(reviewers: &[&str], files: &[(&str, &str)]) -> Self {
        let team = Self::with(files);
        let founder = team.directory("founder");
        let lines = String::from_iter(reviewers.iter().map(|name| founder.make_key(name)));
        founder.write(".safrs/allowed_signers", lines);
        founder.sh_without_hooks("git add -A && git commit -qm Reviewers && git push -q origin main").ok();
        team
    }

    /// Installs `pre-receive`.
    pub fn check_on_server(self) -> Self {
        self.origin.sh("saf init --server").ok();
        self
    }

    /// A fresh clone as CI has it: detached at `branch`, without saf or an identity.
    pub fn ci(&self, branch: &str) -> Worktree {
        let ci = self.directory(&format!("ci-{}", fastrand::u64(..)));
        ci.sh(&format!("git clone -q ../origin.git . && git checkout -q --detach origin/{branch}")).ok();
        ci
    }

    /// Has `edit` change a checkout of the ledger, and returns that checkout with the change committed.
    pub fn forge_ledger(&self, edit: impl FnOnce(&Worktree)) -> Worktree {
        let forge = self.repository(&format!("forge-{}", fastrand::u64(..)));
        forge
            .sh(&format!(
                "git remote add origin ../origin.git && git fetch -q origin {LEDGER} && git checkout -q FETCH_HEAD"
            ))
            .ok();
        edit(&forge);
        forge.sh("git add -A && git commit -qm Forged").ok();
        forge
    }

    /// The same, pushed.
    pub fn plant_in_ledger(&self, edit: impl FnOnce(&Worktree)) {
        self.forge_ledger(edit).sh(&format!("git push -q origin HEAD:{LEDGER}")).ok();
    }
}

impl Worktree {
    /// Makes `../NAME.key`, and returns its line for `allowed_signers`.
    pub fn make_key(&self, name: &str) -> String {
        let public =
            self.out(&format!("ssh-keygen -q -t ed25519 -N '' -C '' -f ../{name}.key && cat ../{name}.key.pub"));
        format!("{name}@example.com {public}\n")
    }

    /// Changes the last JSON line of the one file that `glob` matches. The field `digest`, if given, is recomputed.
    pub fn edit_record(&self, glob: &str, digest: Option<&str>, edit: impl FnOnce(&mut Value)) {
        let path = self.out(&format!("ls {glob}"));
        let content = self.read(&path);
        let (earlier, last) = content.split_at(content.trim_end().rfind('\n').map_or(0, |end| end + 1));
        let mut record: Value = serde_json::from_str(last).unwrap();
        edit(&mut record);
        if let Some(field) = digest {
            record[field] = saf_canon::digest_without(&record, field).unwrap().into();
        }
        self.write(&path, earlier.to_owned() + &saf_canon::write_form(&record).unwrap());
    }
}
