//! The strict reader.
//!
//! `serde_json` cannot do this job: it rounds a number before anyone can look at its digits.

mod parser;
mod text;
mod tree;

pub use self::parser::strip_bom;
pub use self::text::canonicalize_text;
pub use self::tree::{parse, parse_up_to};
