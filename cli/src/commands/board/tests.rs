use saf_report::board::{Agent, Board, Conflict, Need, NeedKind, State, Worker};
use saf_rules::action::requests::{AllowRequest, AllowRequests, Question, Stakes};
use saf_rules::code::Code;
use saf_rules::time::Timestamp;

use super::layout::{Space, layout};
use super::watch::frame::{Frame, View, frame};
use crate::ui::line::Line;

const NOW: i64 = 1_800_000_000;
const LONG_FIX: &str =
    "saf approve origin/a-branch-whose-name-goes-on-and-on-and-on --base origin/main --key ~/.ssh/id_ed25519";

pub fn request(id: &str, action: &str) -> AllowRequest {
    let question = Question {
        agent: "codex-91c0".parse().unwrap(),
        worktree: "/shop.search".into(),
        action_digest: id.into(),
        stakes: Stakes::default(),
        action: action.into(),
        reason_code: Code::DiscardsWork,
        reasons: vec![
            "DISCARDS_WORK: it would lose the uncommitted changes to README.md, which are not this agent's own".into(),
        ],
    };
    let mut requests = AllowRequests::default();
    requests.add(question, || id.to_owned(), 0);
    requests.waiting().next().unwrap().clone()
}

fn idle(branch: &str) -> Worker {
    Worker { worktree: Some(format!("/shop.{branch}")), branch: Some(branch.into()), ..Worker::default() }
}

fn working(branch: &str, agents: &[&str], seconds_ago: i64, paths: &[&str]) -> Worker {
    let time = Timestamp::from_unix(NOW - seconds_ago);
    Worker {
        state: State::Working,
        agents: agents.iter().map(|name| Agent { name: name.parse().unwrap(), last_active: time.clone() }).collect(),
        last_active: Some(time),
        paths: paths.iter().map(ToString::to_string).collect(),
        ..idle(branch)
    }
}

fn need(kind: NeedKind, message: &str, fix: &str) -> Need {
    Need { kind, message: message.into(), fix: fix.into(), request: None }
}

fn conflict(path: &str, between: [&str; 2], lines: &[(u32, u32)]) -> Conflict {
    Conflict { path: path.into(), between: between.map(String::from), lines: lines.to_vec() }
}

fn usual() -> Board {
    let task_id = |title: &str| Some(format!("TASK-20270115-{title}").parse().unwrap());
    let search = working("search", &["codex-91c0"], 200, &["src/orders/list.py"]);
    Board {
        needs_you: vec![
            need(NeedKind::Allow, "codex-91c0 in search asks to run `git reset --hard`", "saf allow 7f3a12"),
            need(NeedKind::Approval, "tax is R2, and awaits approval", "saf approve origin/tax"),
        ],
        workers: vec![
            idle("main"),
            Worker {
                ahead: 2,
                ..working("paging", &["claude-3f2a", "gemini-0b1c"], 4, &["docs/api.md", "src/orders/list.py"])
            },
            Worker { state: State::Waiting, detail: Some("claude-3f2a".into()), ahead: 1, behind: 3, ..search },
            Worker { branch: None, ..idle("bisect") },
            Worker { worktree: None, holder: Some("bo@example.com".into()), task_id: task_id("TAX"), ..idle("tax") },
        ],
        conflicts: vec![
            conflict("src/orders/list.py", ["paging", "search"], &[(10, 14), (20, 20), (31, 33)]),
            conflict("logo.png", ["paging", "origin/main"], &[]),
        ],
    }
}

fn crowded() -> Board {
    let names = [
        "feature/the-orders-list-{}-of-the-long-rewrite",
        "注文一覧の{}ページ分割を追加する🎉",
        "a{}\u{1b}[2J\u{202e}\n",
    ];
    let name = |n: usize| names[n % 3].replace("{}", &n.to_string());
    let worker = |n: usize| Worker {
        task_id: Some(format!("TASK-20270115-REWRITE-PART-{n}-OF-THE-ORDERS-LIST").parse().unwrap()),
        detail: n.is_multiple_of(10).then(|| name(n).repeat(3)),
        ahead: n,
        behind: 120,
        ..working(&name(n), &["copilot-77aa"], 1000, &[&name(n), "b"])
    };
    Board {
        needs_you: (0..14).map(|n| need(NeedKind::Approval, &name(n).repeat(20), LONG_FIX)).collect(),
        workers: (0..30).map(worker).collect(),
        conflicts: (0..40).map(|n| conflict(&name(n), [&name(n + 1), &name(n + 2)], &[(1000, 1200); 5])).collect(),
    }
}

fn text(lines: &[Line]) -> String {
    lines.iter().map(|line| line.plain().trim_end().to_owned() + "\n").collect()
}

fn printed(board: &Board, width: usize) -> Vec<Line> {
    layout(board, &Timestamp::from_unix(NOW), Space { width, height: None, first_worker: 0 }).lines
}

fn watched(board: &Board, waiting: &[AllowRequest], first_worker: usize, size: (usize, usize)) -> Frame {
    let position = (!waiting.is_empty()).then_some(0);
    let view = View { board, waiting, position, can_answer: true, notices: Vec::new(), first_worker };
    frame(&view, &Timestamp::from_unix(NOW), size)
}

#[test]
fn the_board_at_several_sizes() {
    let empty = Board { workers: vec![idle("main")], ..Board::default() };
    let waiting = [request("7f3a12", "git reset --hard"), request("0c55e1", "npm publish")];
    let screens = [
        ("nothing yet", printed(&empty, 100)),
        ("130 columns", printed(&usual(), 130)),
        ("100 columns", printed(&usual(), 100)),
        ("80 columns", printed(&usual(), 80)),
        ("50 columns", printed(&usual(), 50)),
        ("watched, with requests", watched(&usual(), &waiting, 0, (80, 24)).lines),
        ("watched, crowded and scrolled", watched(&crowded(), &[], 9, (80, 30)).lines),
    ];
    let screens = screens.map(|(title, lines)| format!("=== {title}\n{}", text(&lines))).join("\n");
    insta::assert_snapshot!(screens);
}

#[test]
fn no_line_is_too_wide_and_nothing_acts_on_the_terminal() {
    for width in [1, 9, 40, 79, 100, 200] {
        let lines = printed(&crowded(), width);
        for line in &lines {
            let plain = line.plain();
            assert!(line.width() <= width, "{width}: {plain}");
            assert!(!plain.contains(['\u{1b}', '\u{202e}', '\n']), "{plain:?}");
        }
        assert!(width < 40 || text(&lines).replace("\\\n", "").matches(LONG_FIX).count() == 10);
        assert!(width < 40 || (text(&lines).contains("and 4 more") && text(&lines).contains("and 28 more")));
    }
}

#[test]
fn a_long_list_starts_with_those_who_are_at_work() {
    let workers = (0..30).map(|n| idle(&n.to_string())).chain([working("paging", &["codex-91c0"], 0, &[])]).collect();
    assert!(text(&watched(&Board { workers, ..Board::default() }, &[], 0, (80, 24)).lines).contains("paging"));
}

#[test]
fn a_frame_fills_the_terminal_and_offers_keys_only_for_a_whole_request() {
    let waiting = [request("7f3a12", &format!("{} && rm -r data", "x".repeat(900)))];
    for size in [(1, 1), (3, 2), (80, 3), (40, 24), (80, 24), (120, 50)] {
        let frame = watched(&crowded(), &waiting, 100, size);
        let text = text(&frame.lines);
        assert_eq!(frame.lines.len(), size.1, "{text}");
        let fits = size.0 >= 80 && size.1 >= 24;
        assert_eq!(
            [frame.has_request_in_full, text.contains("rm -r data"), text.contains("y allow")],
            [fits; 3],
            "{text}"
        );
    }
}
