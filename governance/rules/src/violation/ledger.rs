//! What is wrong with a change to the ledger.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LedgerViolation {
    /// The remote's ref `name` lacks what this clone has seen in it, or is `gone`.
    Rewritten { remote: String, name: String, gone: bool },
    /// A push would delete the ledger's ref `name`, or drop commits from it.
    Rewound { name: String },
}
