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
    /// Each line that is on the screen, with the row that it starts in.
    drawn: Vec<(u16, Line)>,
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
    pub fn draw(&mut self, lines: Vec<Line>, width: usize) -> io::Result<()> {
        let (mut changes, mut drawn, mut next_row) = (Vec::new(), Vec::new(), 0);
        for line in lines {
            let row = next_row;
            next_row = u16::try_from(usize::from(row) + line.height(width)).unwrap_or(u16::MAX);
            let placed = (row, line);
            if !self.drawn.contains(&placed) {
                for row in (row..next_row).rev() {
                    queue!(changes, MoveTo(0, row), Clear(ClearType::CurrentLine))?;
                }
                queue!(changes, Print(if self.has_colour { placed.1.styled() } else { placed.1.plain() }))?;
            }
            drawn.push(placed);
        }
        self.drawn = drawn;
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
