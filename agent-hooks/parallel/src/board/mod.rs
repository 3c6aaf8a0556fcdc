//! Gathers what `saf board` shows, from local state alone.

use saf_engine::{Context, Result};
use saf_report::board::Board;

pub fn gather(_cx: &Context) -> Result<Board> {
    Ok(Board::default())
}
