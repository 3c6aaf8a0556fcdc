//! Where `saf start` puts a worktree, and whose commits it takes for the user's own.

/// The name of the directory for `branch`, beside that of `repository`.
pub fn directory_name(repository: &str, branch: &str) -> String {
    // A branch may have these, and a file on Windows may not.
    format!("{repository}.{}", branch.replace(['/', '"', '<', '>', '|'], "-"))
}

/// What is known of where an unmerged commit has come from.
#[derive(Clone, Copy, Debug)]
pub struct Provenance {
    /// Its author and its committer both have an address of the user's.
    pub names_the_user: bool,
    /// A reflog shows that it was committed in this clone.
    pub is_in_reflog: bool,
    /// The hooks saw it arrive on a branch as new work. So do they see one that is pulled from a URL.
    pub is_noted: bool,
    pub was_fetched: bool,
}

impl Provenance {
    /// Anyone can put any address on a commit, so it must also have been made here.
    pub fn is_own(self) -> bool {
        self.names_the_user && (self.is_in_reflog || (self.is_noted && !self.was_fetched))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_has_one_level() {
        assert_eq!(directory_name("shop", "paging"), "shop.paging");
        assert_eq!(directory_name("shop", "fix/a|b.c"), "shop.fix-a-b.c");
    }

    #[test]
    fn an_address_alone_makes_no_commit_the_users() {
        for (names_the_user, is_in_reflog, is_noted, was_fetched, is_own) in [
            (true, true, false, false, true),
            (true, true, true, true, true),
            (true, false, true, false, true),
            (true, false, true, true, false),
            (true, false, false, false, false),
            (false, true, true, false, false),
        ] {
            let provenance = Provenance { names_the_user, is_in_reflog, is_noted, was_fetched };
            assert_eq!(provenance.is_own(), is_own, "{provenance:?}");
        }
    }
}
