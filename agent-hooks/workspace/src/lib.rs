//! File changes that are previewed, atomic and reversible, and survive a crash.
//!
//! ```
//! use saf_workspace::{Confirm, Options, Workspace};
//!
//! # let root = tempfile::tempdir().unwrap();
//! let workspace = Workspace::open(root.path(), Options::default())?;
//! let proposal = workspace.propose_write("notes.txt", "hello\n")?;
//! let id = workspace.commit(&proposal.transaction.id, &Confirm::default())?.id;
//! workspace.rollback(&id, &Confirm::paths([&id]))?;
//! # Ok::<(), saf_workspace::WorkspaceError>(())
//! ```
//!
//! [`Workspace`] hands each operation to the module of that name: `propose`, `commit`, `run`, `rollback`, `recovery`,
//! `displaced`, `read` and `gc`. They are built from these parts:
//!
//! - `Root` is the directory, and the settings and rules that apply in it.
//! - `Journals` loads and saves the record of each transaction, in the `Store`.
//! - `admission` asks the guard and the settings whether a change or a command may go ahead.
//! - `Writer` holds the lock, and takes a transaction through its stages.

mod admission;
mod assessment;
mod audit;
mod batch;
mod blobs;
mod boundary;
mod checkpoint;
mod commit;
mod confirm;
mod credentials;
mod diff;
mod displaced;
mod effects;
mod entry;
mod error;
mod fail_point;
mod gc;
pub mod health;
mod heartbeat;
mod journal;
mod journals;
mod lock;
pub mod mcp;
mod parallel;
mod preconditions;
mod propose;
mod read;
mod record;
mod recovery;
mod risk;
mod rollback;
mod root;
mod run;
mod settings;
mod snapshot;
mod store;
mod tools;
mod tree;
mod validate;
mod view;
mod workspace;
mod write;
mod writer;

pub use saf_rules::policy::{Validator, WorkspaceSettings};

pub use self::assessment::{Assessment, Level};
pub use self::batch::{Batch, Content, Edit};
pub use self::confirm::Confirm;
pub use self::error::{WorkspaceError, WorkspaceResult};
pub use self::journal::Stage;
pub use self::propose::Proposal;
pub use self::recovery::RecoveryClass;
pub use self::root::Options;
pub use self::view::{Transaction, answer};
pub use self::workspace::Workspace;
