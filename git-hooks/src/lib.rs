//! Git's hook protocols, and the installer.

mod chain;
pub mod install;
pub mod protocol;

pub use self::chain::Invocation;
pub use self::chain::lfs::hand_back as hand_back_to_lfs;
