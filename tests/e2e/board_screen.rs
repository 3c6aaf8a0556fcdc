//! `saf board` as text, and `--watch` in a real terminal.

use crate::allow::request_id;
use crate::kit::{Team, Worktree, eventually};

const DISCARD: &str = "git reset -q --hard";

/// A tmux server of its own, with one window that runs a shell script.
struct Terminal(Worktree);

impl Terminal {
    fn open(worktree: &Worktree, script: &str) -> Self {
        let terminal = Self(worktree.clone());
        worktree.write("../window.sh", format!("{script}\nread line\n"));
        terminal.tmux("-f /dev/null new-session -d -x 80 -y 24 sh ../window.sh");
        terminal
    }

    fn tmux(&self, args: &str) -> String {
        self.0.out(&format!("tmux -u -S ../tmux.socket {args}"))
    }

    #[track_caller]
    fn wait_for(&self, text: &str) -> String {
        eventually(|| self.0.sh("sleep 0.1; tmux -u -S ../tmux.socket capture-pane -p").stdout.contains(text));
        self.tmux("capture-pane -p")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.0.sh("tmux -S ../tmux.socket kill-server");
    }
}

#[test]
fn in_a_pipe_it_is_plain_and_an_agent_gets_it_once() {
    let ana = Team::new().member("ana");
    ana.sh("saf board").ok().says("main").says("saf start");
    let agent = ana.write("README.md", "a draft\n").agent("codex", "one");
    let id = request_id(&agent.run(DISCARD));
    let watched = agent.run("saf board --watch");
    watched.ok().ran().says("once").says(&format!("saf allow {id}\n")).says(&agent.name()).never_says("\u{1b}");
    assert_eq!(ana.sh("saf board --watch --json").ok().json()["needs_you"][0]["request"], id.as_str());
}

#[cfg(unix)]
#[test]
fn a_watch_in_a_pipe_prints_each_change_and_ends_with_its_reader() {
    let ana = Team::new().member("ana");
    ana.sh("saf board --watch | { read -r first; echo x > new.txt; grep -m 1 new.txt; }").ok().says("main");
}

#[test]
#[ignore = "needs the tmux that tests/run installs"]
fn in_tmux_a_person_answers_with_a_key_and_gets_the_terminal_back() {
    let ana = Team::new().member("ana");
    let agent = ana.write("README.md", "a draft\n").agent("codex", "one");
    let script = "before=$(stty -g); saf board --watch; echo \"status $?\"; [ $(stty -g) = $before ] && echo restored";
    let terminal = Terminal::open(&ana, script);
    terminal.wait_for("q quit");

    let id = request_id(&agent.run(DISCARD));
    let screen = terminal.wait_for("y allow");
    assert!(screen.contains(&format!("Request {id}")) && screen.contains("README.md"), "{screen}");
    terminal.tmux("send-keys n");
    terminal.wait_for(&format!("Declined {id}"));

    let id = request_id(agent.run(DISCARD).hears("a person has declined"));
    terminal.wait_for("y allow");
    terminal.tmux("send-keys y");
    terminal.wait_for(&format!("Allowed {id}"));
    agent.run(DISCARD).ok();

    terminal.tmux("send-keys C-c");
    assert_eq!(terminal.wait_for("restored"), "status 0\nrestored");
}

#[test]
fn an_agent_in_a_terminal_of_its_own_can_answer_nothing() {
    let ana = Team::new().member("ana");
    let agent = ana.write("README.md", "a draft\n").agent("codex", "one");
    request_id(&agent.run(DISCARD));
    let program = "import os, pty
child, terminal = pty.fork()
if child == 0:
    os.execvp('saf', ['saf', 'board', '--watch'])
screen = b''
while b'quit' not in screen:
    screen += os.read(terminal, 4096)
os.write(terminal, b'\\tyq')
print(screen.decode())
os.waitpid(child, 0)
";
    ana.write("../watch.py", program);
    agent.run("python3 ../watch.py").ok().ran().says("only a person can answer").never_says("Request");
    agent.before(&agent.command_call("tmux new-window 'saf board --watch'")).blocked("HUMAN_ONLY");
    agent.run(DISCARD).blocked("DISCARDS_WORK");
}
