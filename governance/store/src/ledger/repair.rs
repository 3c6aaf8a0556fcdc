//! Puts a ledger right after it was rewritten or damaged.

use saf_repo::Id;

use super::continuity::contains;
use super::{Ledger, LedgerRemote, SEEN_REF};
use crate::{Error, Result};

impl<'r> LedgerRemote<'r> {
    /// Restores what this clone has verified, and keeps the valid tasks that the remote has gained.
    pub fn repair(&self) -> Result<()> {
        let repaired = self.swap(|asked| {
            let known = self.newest_known()?;
            let tip = asked.map_or(known, |(_, tip)| *tip);
            let mut ledger = self.last_valid(known.or(tip))?;
            if let (Some(tip), Some(valid)) = (tip, ledger.commit)
                && !self.repo.history().is_ancestor(tip, valid)?
            {
                if let Err(too_new @ Error::LedgerTooNew(_)) = Ledger::unverified(self.repo, Some(tip)).check_format() {
                    return Err(too_new);
                }
                ledger.absorb(tip, &self.policy)?;
            }
            // Going back to before a damaged archive may have passed over what this clone has seen since.
            if let (Some(merged), Some(seen)) = (ledger.commit, self.repo.refs().resolve(SEEN_REF)?)
                && !contains(self.repo, merged, seen)?
            {
                ledger.absorb(seen, &self.policy)?;
            }
            Ok(((), ledger))
        });
        repaired.map(drop)
    }

    /// The newest ledger in the history of `commit` that verifies, its archive too.
    fn last_valid(&self, commit: Option<Id>) -> Result<Ledger<'r>> {
        let verified = |commit| Ledger::at(self.repo, commit).and_then(|ledger| ledger.all_tasks().map(|_| ledger));
        let mut read = verified(commit);
        let mut at = commit;
        while let (Err(Error::LedgerInvalid { .. }), Some(invalid)) = (&read, at) {
            at = self.repo.objects().commit(invalid)?.parents.first().copied();
            match at.map_or(self.repo.refs().resolve(SEEN_REF)?.filter(|seen| Some(*seen) != commit), Some) {
                Some(earlier) => read = verified(Some(earlier)),
                None => break,
            }
        }
        read
    }
}
