//! `saf board --watch`.

mod events;
pub(super) mod frame;
mod prompt;
mod screen;

use std::io;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use saf_engine::{CommandResult, Context, Error};
use saf_guard::{human_only, requests};
use saf_report::board::Board;

pub use self::events::pause_after;
use self::events::{Event, Facts};
use self::frame::{View, frame};
use self::prompt::{Answer, Prompt};
use self::screen::Screen;
pub use self::screen::{has_terminal, terminal_size};
use super::layout::DEFAULT_WIDTH;
use crate::ui::line::{DIM, GREEN, Line, RED, YELLOW};

const DEFAULT_HEIGHT: usize = 24;
const TICK: Duration = Duration::from_secs(1);
const QUICK_TICK: Duration = Duration::from_millis(50);
const NOTICE_TIME: Duration = Duration::from_secs(6);
const PAGE: usize = 10;
const IGNORED: &str = "A key was ignored. Read the whole request, then press y or n by itself.";

pub fn run() -> CommandResult<ExitCode> {
    let mut watch = Watch { is_agent: human_only::is_agent(), ..Watch::default() };
    watch.update(Facts::gather()?);
    watch.run().map_err(|error| Error::new(format!("cannot use the terminal: {error}")))?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Default)]
struct Watch {
    /// An agent may watch, and no request is put to it.
    is_agent: bool,
    board: Board,
    /// Why `board` is out of date.
    failure: Option<Error>,
    prompt: Prompt,
    /// What has become of the last request, and when.
    outcome: Option<(Line, Instant)>,
    last_ignored_key: Option<Instant>,
    first_worker: usize,
}

impl Watch {
    fn run(&mut self) -> io::Result<()> {
        let (sender, events) = mpsc::channel();
        #[cfg(unix)]
        events::send_signals(sender.clone())?;
        let mut screen = Screen::enter()?;
        events::send_input(sender.clone());
        let refresh = events::send_refreshes(sender);
        loop {
            self.draw(&mut screen)?;
            let tick = if self.prompt.is_settling(Instant::now()) { QUICK_TICK } else { TICK };
            for event in events.recv_timeout(tick).into_iter().chain(events.try_iter()) {
                match event {
                    Event::Terminal(input, time) => match input? {
                        Input::Key(key) if key.kind == KeyEventKind::Release => {}
                        Input::Key(key) if is_quit(key) => return Ok(()),
                        Input::Key(key) => self.press(key, time),
                        _ => screen.forget(),
                    },
                    Event::Refreshed(Ok(facts)) => self.update(facts),
                    Event::Refreshed(Err(error)) => self.failure = Some(error),
                    #[cfg(unix)]
                    Event::Signal(signal) => {
                        drop(screen);
                        return signal_hook::low_level::emulate_default_handler(signal);
                    }
                }
            }
            if let Some((id, answer)) = self.prompt.take_answer(Instant::now()) {
                self.answer(&id, answer);
                let _ = refresh.send(());
            }
        }
    }

    fn update(&mut self, Facts { board, waiting }: Facts) {
        (self.board, self.failure) = (board, None);
        if !self.is_agent
            && let Some(gone) = self.prompt.update(waiting, Instant::now())
        {
            self.notify(Line::new(&format!("Request {gone} no longer waits."), YELLOW));
        }
    }

    fn press(&mut self, key: KeyEvent, time: Instant) {
        let answer = match key.code {
            KeyCode::Char('y') if key.modifiers.is_empty() => Some(Answer::Allow),
            KeyCode::Char('n') if key.modifiers.is_empty() => Some(Answer::Decline),
            _ => None,
        };
        if self.prompt.press(answer, time) && self.prompt.position().is_some() {
            self.last_ignored_key = Some(time);
        }
        match key.code {
            KeyCode::Tab => self.prompt.select_next(),
            KeyCode::Down | KeyCode::Char('j') => self.first_worker += 1,
            KeyCode::Up | KeyCode::Char('k') => self.first_worker = self.first_worker.saturating_sub(1),
            KeyCode::PageDown => self.first_worker += PAGE,
            KeyCode::PageUp => self.first_worker = self.first_worker.saturating_sub(PAGE),
            KeyCode::Home => self.first_worker = 0,
            KeyCode::End => self.first_worker = self.board.workers.len(),
            _ => {}
        }
    }

    fn answer(&mut self, id: &str, answer: Answer) {
        let notice = store_answer(id, answer).unwrap_or_else(|error| {
            self.prompt.forget_answer(id);
            let cause = error.problems.first().map(|problem| problem.message.as_str());
            Line::new(&format!("Not answered: {}", cause.unwrap_or_default()), RED)
        });
        self.notify(notice);
    }

    fn notify(&mut self, notice: Line) {
        (self.outcome, self.last_ignored_key) = (Some((notice, Instant::now())), None);
    }

    fn draw(&mut self, screen: &mut Screen) -> io::Result<()> {
        let has_request = self.board.needs_you.iter().any(|need| need.request.is_some());
        let notices = [
            self.failure.as_ref().map(|error| Line::new(&format!("Out of date, trying again: {error}"), RED)),
            (self.is_agent && has_request).then(|| Line::new("HUMAN_ONLY: only a person can answer a request.", DIM)),
            self.outcome.clone().filter(|(_, time)| time.elapsed() < NOTICE_TIME).map(|(notice, _)| notice),
            self.last_ignored_key.filter(|time| time.elapsed() < NOTICE_TIME).map(|_| Line::new(IGNORED, YELLOW)),
        ];
        let view = View {
            board: &self.board,
            waiting: self.prompt.waiting(),
            position: self.prompt.position(),
            can_answer: self.prompt.can_answer(Instant::now()),
            notices: notices.into_iter().flatten().collect(),
            first_worker: self.first_worker,
        };
        let size = terminal_size().unwrap_or((DEFAULT_WIDTH, DEFAULT_HEIGHT));
        let frame = frame(&view, &saf_store::now(), size);
        screen.draw(frame.lines)?;
        self.prompt.drawn(frame.has_request_in_full, Instant::now());
        self.first_worker = self.first_worker.min(frame.hidden_workers);
        Ok(())
    }
}

fn is_quit(key: KeyEvent) -> bool {
    key.code == KeyCode::Char('q') || (key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL)
}

fn store_answer(id: &str, answer: Answer) -> CommandResult<Line> {
    let command = ["allow", id].map(str::to_owned);
    human_only::check("allow", &command, &command, None)?;
    let cx = Context::discover()?;
    Ok(match answer {
        Answer::Allow => {
            let agent = requests::allow(&cx, id)?.question.agent;
            Line::new(&format!("Allowed {id} once. Tell {agent} to try again."), GREEN)
        }
        Answer::Decline => {
            let agent = requests::decline(&cx, id)?.question.agent;
            Line::new(&format!("Declined {id}. {agent} hears that at its next action."), GREEN)
        }
    })
}
