//! The terminal, while `--watch` has it.

use std::io::{self, IsTerminal, Write};

use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::style::Print;
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{execute, queue};

use crate::ui::line::Line;

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb")
}

/// Its width and height; `None` if it does not know them.
pub fn terminal_size() -> Option<(usize, usize)> {
    let (width, height) = terminal::size().ok()?;
    (width > 0 && height > 0).then_some((width.into(), height.into()))
}

/// Dropping it gives the terminal back as it was.
pub struct Screen {
    has_colour: bool,
    drawn: Vec<Line>,
}

impl Screen {
    pub fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let has_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let screen = Self { has_colour, drawn: Vec::new() };
        execute!(io::stdout(), EnterAlternateScreen, Hide)?;
        Ok(screen)
    }

    /// Makes the next `draw` write every line, as is needed after a resize.
    pub fn forget(&mut self) {
        self.drawn.clear();
    }

    /// Writes only the lines that have changed, so that nothing flickers and a selection stays.
    pub fn draw(&mut self, lines: Vec<Line>) -> io::Result<()> {
        let mut changes = Vec::new();
        for (row, line) in (0..u16::MAX).zip(&lines) {
            if self.drawn.get(usize::from(row)) != Some(line) {
                let text = if self.has_colour { line.styled() } else { line.plain() };
                queue!(changes, MoveTo(0, row), Clear(ClearType::CurrentLine), Print(text))?;
            }
        }
        self.drawn = lines;
        if changes.is_empty() {
            return Ok(());
        }
        let mut stdout = io::stdout().lock();
        queue!(stdout, BeginSynchronizedUpdate)?;
        stdout.write_all(&changes)?;
        execute!(stdout, EndSynchronizedUpdate)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // These fail only if the terminal has gone.
        let _ = execute!(io::stdout(), Show, LeaveAlternateScreen);
        let _ = terminal::disable_raw_mode();
    }
}
