//! Decides which request is put to the person, and whether a key answers it. No I/O: the time is passed in.
//!
//! A key counts only if it was pressed by itself, well after the request came on the screen in full. That rules out
//! typing ahead, a paste, a key that is held down, and a request that has just taken another's place.

use std::time::{Duration, Instant};

use saf_rules::action::requests::AllowRequest;

const TIME_TO_SEE: Duration = Duration::from_millis(800);
const QUIET_BEFORE: Duration = Duration::from_millis(400);
const QUIET_AFTER: Duration = Duration::from_millis(200);
/// When a request goes away unanswered, a key may still be meant for it. So its place stays empty this long.
const TIME_TO_NOTICE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Allow,
    Decline,
}

#[derive(Default)]
pub struct Prompt {
    waiting: Vec<AllowRequest>,
    /// A refresh that began before an answer still lists its request.
    answered: Vec<String>,
    /// The id of the request that is put to the person.
    current: Option<String>,
    in_full_since: Option<Instant>,
    empty_until: Option<Instant>,
    last_input: Option<Instant>,
    /// An answer that counts unless more input follows at once.
    pending: Option<Answer>,
}

impl Prompt {
    /// Takes the requests that wait now. Returns the id of the current one if that has gone.
    pub fn update(&mut self, mut waiting: Vec<AllowRequest>, now: Instant) -> Option<String> {
        waiting.retain(|request| !self.answered.contains(&request.id));
        self.waiting = waiting;
        let gone = self.current.clone().filter(|_| self.position().is_none());
        if gone.is_some() {
            self.select(None);
            self.empty_until = Some(now + TIME_TO_NOTICE);
        } else if self.current.is_none() && self.empty_until.is_none_or(|until| now >= until) {
            self.select(Some(0));
        }
        gone
    }

    pub fn select_next(&mut self) {
        self.select(Some(self.position().map_or(0, |at| (at + 1) % self.waiting.len())));
    }

    fn select(&mut self, position: Option<usize>) {
        self.current = position.and_then(|at| self.waiting.get(at)).map(|request| request.id.clone());
        (self.in_full_since, self.empty_until, self.pending) = (None, None, None);
    }

    pub fn waiting(&self) -> &[AllowRequest] {
        &self.waiting
    }

    /// Where the current request is in [`Self::waiting`].
    pub fn position(&self) -> Option<usize> {
        self.waiting.iter().position(|request| Some(&request.id) == self.current.as_ref())
    }

    /// Notes that the screen has been drawn, and whether it has all of the current request.
    pub fn drawn(&mut self, is_in_full: bool, now: Instant) {
        self.in_full_since = is_in_full.then(|| self.in_full_since.unwrap_or(now));
    }

    pub fn can_answer(&self, now: Instant) -> bool {
        has_passed(TIME_TO_SEE, self.in_full_since, now)
    }

    /// Notes any key, with the answer that it stands for. Returns whether an answer was ignored.
    pub fn press(&mut self, answer: Option<Answer>, now: Instant) -> bool {
        let is_alone = self.last_input.is_none() || has_passed(QUIET_BEFORE, self.last_input, now);
        let had_pending = self.pending.is_some();
        self.pending = answer.filter(|_| is_alone && self.can_answer(now));
        self.last_input = Some(now);
        self.pending.is_none() && (had_pending || answer.is_some())
    }

    /// Whether time alone is about to change something.
    pub fn is_settling(&self, now: Instant) -> bool {
        self.pending.is_some() || (self.in_full_since.is_some() && !self.can_answer(now))
    }

    /// The answer that now counts, with the id of its request. The next request then takes that one's place.
    pub fn take_answer(&mut self, now: Instant) -> Option<(String, Answer)> {
        let answer = self.pending.filter(|_| has_passed(QUIET_AFTER, self.last_input, now))?;
        let id = self.waiting.remove(self.position()?).id;
        self.answered.push(id.clone());
        self.select(Some(0));
        Some((id, answer))
    }

    /// Lets a request come back, since its answer could not be stored.
    pub fn forget_answer(&mut self, id: &str) {
        self.answered.retain(|answered| answered != id);
    }
}

fn has_passed(time: Duration, since: Option<Instant>, now: Instant) -> bool {
    since.is_some_and(|since| now.saturating_duration_since(since) >= time)
}

#[cfg(test)]
mod tests {
    use super::super::super::tests::request;
    use super::*;

    /// Plays steps of the form `MILLISECONDS:EVENT`, and returns the answers that counted. An event is `=` and the ids
    /// that wait, `tab`, `small` for a screen without room for the request, or keys.
    fn play(steps: &str) -> String {
        let (mut prompt, start, mut answers, mut fits) = (Prompt::default(), Instant::now(), Vec::new(), true);
        for (time, event) in steps.split(' ').chain(["99000:"]).map(|step| step.split_once(':').unwrap()) {
            let now = start + Duration::from_millis(time.parse().unwrap());
            answers.extend(prompt.take_answer(now).map(|(id, answer)| format!("{answer:?} {id}")));
            match (event, event.strip_prefix('=')) {
                (_, Some(ids)) => {
                    _ = prompt.update(ids.chars().map(|id| request(&id.to_string(), "ls")).collect(), now)
                }
                ("tab", _) => prompt.select_next(),
                ("small", _) => fits = false,
                (keys, _) => {
                    for key in keys.chars() {
                        prompt.press(
                            [('y', Answer::Allow), ('n', Answer::Decline)].iter().find(|it| it.0 == key).map(|it| it.1),
                            now,
                        );
                    }
                }
            }
            prompt.drawn(fits && prompt.position().is_some(), now);
        }
        answers.join(", ")
    }

    #[test]
    fn a_key_answers_only_what_has_been_seen() {
        for (case, steps, expected) in [
            ("yes", "0:=a 1000:y", "Allow a"),
            ("no", "0:=a 1000:n", "Decline a"),
            ("one after another", "0:=ab 1000:y 1300: 3000:n", "Allow a, Decline b"),
            ("the second", "0:=ab 1000:tab 2000:y", "Allow b"),
            ("another arrives", "0:=b 900:=ab 1000:y", "Allow b"),
            ("nothing waits", "0:= 1000:y 1500:=a", ""),
            ("typed ahead", "0:=a 10:y", ""),
            ("just after a tab", "0:=ab 1000:tab 1500:y", ""),
            ("a paste that starts with it", "0:=a 1000:yes", ""),
            ("a paste that ends with it", "0:=a 1000:okay", ""),
            ("a typed word", "0:=a 1000:y 1150:o 1300:u", ""),
            ("held down", "0:=ab 1000:y 1500:y 1800:y 2100:y 2400:y 2700:y", "Allow a"),
            ("replaced under the finger", "0:=a 2000:=b 2100:y 3000:=b 4000:y", ""),
            ("replaced just after the key", "0:=a 1000:y 1100:=b", ""),
            ("replaced a while ago", "0:=a 1000:=b 6000:=b 7000:y", "Allow b"),
            ("replaced, and asked for", "0:=a 1000:=b 1500:tab 2500:y", "Allow b"),
            ("a stale list", "0:=a 1000:y 1300:=a 3000:y", "Allow a"),
            ("not in full", "0:=a 500:small 2000:y", ""),
        ] {
            assert_eq!(play(steps), expected, "{case}");
        }
    }
}
