//! What reaches a hook on stdin: each agent's payloads, and Git's lines.

#![no_main]

use saf_git_hooks::protocol::lines;
use saf_guard::adapters::{self, Client, Phase};
use saf_guard::verdict::{Decision, Verdict};
use saf_rules::code::Code;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Client::ALL.into_iter().for_each(|agent| check_payload(agent, bytes));
    check_git_lines(bytes);
});

/// A byte order mark changes nothing, and a refusal is JSON that the agent can tell from consent.
fn check_payload(agent: Client, bytes: &[u8]) {
    let call = adapters::read(agent, bytes);
    assert_eq!(adapters::read(agent, &[b"\xef\xbb\xbf", bytes].concat()), call);
    let call = call.ok();
    let answer = |decision| {
        let verdict = Verdict {
            decision,
            reason_code: Code::CannotCheck,
            message: call.as_ref().map(|call| call.tool.clone()).unwrap_or_default(),
            read_only: false,
            skips_prompt: false,
            hosts: Vec::new(),
            fixes: Vec::new(),
            hooks_directory: None,
        };
        let reply = adapters::reply(agent, call.as_ref(), &verdict, None);
        serde_json::from_str::<Value>(&reply).unwrap()
    };
    if call.as_ref().is_some_and(|call| call.phase == Phase::Before) {
        assert_ne!(answer(Decision::Deny), answer(Decision::Allow));
    }
}

/// No line is dropped, and each gives back the ref that it names.
fn check_git_lines(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let field = |line: &str, index| line.splitn(3, ' ').nth(index).unwrap_or_default().to_owned();
    let given = || text.lines().filter(|line| !line.is_empty());

    if let Ok(updates) = lines::pre_push(bytes) {
        assert_eq!(updates.len(), given().count());
        for (update, line) in updates.iter().zip(given()) {
            assert!(line.starts_with(&update.source));
            assert_eq!(line.rsplit(' ').nth(1).unwrap(), update.name);
        }
    }
    if let Ok(updates) = lines::pre_receive(bytes) {
        assert_eq!(updates.len(), given().count());
        for (update, line) in updates.iter().zip(given()) {
            let hex = Some(field(line, 1).to_lowercase()).filter(|hex| hex.contains(|digit| digit != '0'));
            assert_eq!((update.new.map(|id| id.to_string()), &update.name), (hex, &field(line, 2)));
        }
    }
    if let Ok(updates) = lines::reference_transaction(bytes) {
        let direct = given().filter(|line| !field(line, 1).starts_with("ref:"));
        assert!(updates.into_iter().map(|update| update.name).eq(direct.map(|line| field(line, 2))));
    }
}
