//! Whose approval lets a change into the protected branch.

/// It follows from the protected branch as it is when an approval is used, and not when that was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approver {
    /// A listed reviewer who had no part in the change, with a signature.
    Independent,
    /// Any listed reviewer, with a signature. The owner's agents commit under the owner's address.
    Listed,
    /// The owner, with no signature.
    Owner,
}

impl Approver {
    pub fn of(is_solo: bool, names_reviewer: bool) -> Self {
        match (is_solo, names_reviewer) {
            (false, _) => Self::Independent,
            (true, true) => Self::Listed,
            (true, false) => Self::Owner,
        }
    }

    /// The same, where no approval counts without a signature.
    #[must_use]
    pub fn with_signature(self) -> Self {
        if self == Self::Owner { Self::Listed } else { self }
    }

    pub fn must_sign(self) -> bool {
        self != Self::Owner
    }

    pub fn may_have_taken_part(self) -> bool {
        self != Self::Independent
    }
}
