//! Git's `core.sharedRepository`: who besides its owner may use a file in a Git directory.

use std::path::Path;

use gix_fs::SharedPermissions;

use crate::config::open_options;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sharing(SharedPermissions);

impl Sharing {
    pub(crate) fn of(repository: &gix::Repository) -> Self {
        Self(repository.refs.shared_repository_permissions)
    }

    /// The setting of the Git directory that `path` is in. Anywhere else, a work tree too, the umask alone decides.
    pub fn at(path: &Path) -> Self {
        let path = std::path::absolute(path).unwrap_or_default();
        let above = path.ancestors().skip(1).take_while(|directory| !directory.join(".git").exists());
        let mut candidates = above.filter(|directory| directory.join("HEAD").exists());
        let repository = candidates.find_map(|directory| open_options().open_path_as_is(true).open(directory).ok());
        repository.map_or_else(Self::default, |repository| Self::of(&repository))
    }

    /// The Unix mode that Git would give a file or directory that was created with `mode`.
    #[must_use]
    pub fn mode(self, mode: u32) -> u32 {
        const TYPE: u32 = 0o170_000;
        const DIRECTORY: u32 = 0o040_000;
        const SET_GROUP_ID: u32 = 0o2000;
        let (kept, mut granted) = match self.0 {
            SharedPermissions::Umask => return mode,
            SharedPermissions::Group => (mode, 0o660),
            SharedPermissions::Everybody => (mode, 0o664),
            SharedPermissions::Explicit(exact) => (mode & !0o777, exact),
        };
        if mode & 0o200 == 0 {
            granted &= !0o222;
        }
        if mode & 0o100 != 0 {
            granted |= (granted & 0o444) >> 2;
        }
        // What is created in the directory then belongs to its group, whoever creates it.
        if mode & TYPE == DIRECTORY && granted & 0o060 != 0 {
            granted |= SET_GROUP_ID;
        }
        kept | granted
    }

    /// The same for one that is private. The group keeps what it is granted, and others only if they may write too.
    #[must_use]
    pub fn private_mode(self, mode: u32) -> u32 {
        let shared = self.mode(mode & !0o077);
        if shared & 0o002 == 0 { shared & !0o007 } else { shared }
    }
}

#[cfg(test)]
mod tests {
    use SharedPermissions::{Everybody, Explicit, Group, Umask};

    use super::*;

    #[test]
    fn modes_follow_the_setting() {
        for (setting, created, ordinary, private) in [
            (Umask, 0o644, 0o644, 0o600),
            (Umask, 0o40755, 0o40755, 0o40700),
            (Group, 0o600, 0o660, 0o660),
            (Group, 0o644, 0o664, 0o660),
            (Group, 0o400, 0o440, 0o440),
            (Group, 0o700, 0o770, 0o770),
            (Group, 0o40700, 0o42770, 0o42770),
            (Everybody, 0o600, 0o664, 0o660),
            (Everybody, 0o40700, 0o42775, 0o42770),
            (Explicit(0o640), 0o666, 0o640, 0o640),
            (Explicit(0o600), 0o40755, 0o40700, 0o40700),
            (Explicit(0o666), 0o600, 0o666, 0o666),
        ] {
            let sharing = Sharing(setting);
            assert_eq!((sharing.mode(created), sharing.private_mode(created)), (ordinary, private), "{setting:?}");
        }
    }
}
