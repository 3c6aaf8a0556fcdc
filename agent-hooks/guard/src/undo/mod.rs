//! Records what each of an agent's actions changed, and takes it back.

mod authors;

pub use self::authors::Authors;
