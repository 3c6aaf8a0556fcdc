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
//! # Ok::<(), saf_workspace::Error>(())
//! ```

mod authorize;
mod batch;
mod blobs;
mod boundary;
mod checkpoint;
mod commands;
mod commit;
mod credentials;
mod diff;
mod displaced;
mod enclosing;
mod error;
mod fail_point;
mod gc;
pub mod health;
mod heartbeat;
mod journal;
mod lease;
pub mod mcp;
mod overlap;
mod propose;
mod recovery;
mod risk;
mod rollback;
mod run;
mod settings;
mod side_effects;
mod snapshot;
mod state;
mod tree;
mod validate;
mod view;
mod workspace;
mod write;

pub use saf_canon::sha256_hex as sha256;

pub use self::authorize::Confirm;
pub use self::batch::{Batch, Content, Edit, Validator};
pub use self::boundary::{PathRules, resolve_safe_path};
pub use self::error::{Error, Result};
pub use self::journal::Stage;
pub use self::propose::Proposal;
pub use self::recovery::Class;
pub use self::risk::{Assessment, Level, classify_risk};
pub use self::settings::{DEFAULT_HIGH_RISK_EXTENSIONS, Settings};
pub use self::view::{Transaction, answer};
pub use self::workspace::{Options, Workspace};
