//! The files of a task in the ledger: what verifies is stored and read back unchanged, and no edit verifies.

#![no_main]

use saf_canon::Value;
use saf_rules::contract::{self, Contract};
use saf_rules::document::{from_bytes, stored_form};
use saf_rules::lease::{Event, Lease, read_chain, verify_chain};
use saf_rules::scope::{self, Scope};
use saf_rules::spending::Counters;
use saf_store::ledger::Branches;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check_chain(read_chain(bytes));
    // A fuzzer cannot guess a digest, so each record is also tried with the right ones.
    let records = bytes.split(|&byte| byte == b'\n').filter_map(|line| saf_canon::parse(line).ok());
    let records: Vec<Value> = records.filter(Value::is_object).collect();
    check_chain(verify_chain(&Vec::from_iter(records.iter().cloned().map(sealed_event))));
    if let Some(record) = records.into_iter().next() {
        check_contract(&sealed(record, "contract_digest"));
    }
    if let Ok(branches) = from_bytes::<Branches>(bytes) {
        assert_eq!(from_bytes(stored_form(&branches).unwrap().as_bytes()), Ok(branches));
    }
    if let Ok(stored) = from_bytes::<Counters>(bytes).and_then(|counters| stored_form(&counters)) {
        assert_eq!(stored_form(&from_bytes::<Counters>(stored.as_bytes()).unwrap()).unwrap(), stored);
    }
});

fn sealed(mut record: Value, field: &str) -> Value {
    record[field] = saf_canon::digest_without(&record, field).unwrap().into();
    record
}

fn sealed_event(mut event: Value) -> Value {
    if let Ok(scopes) = serde_json::from_value::<Vec<Scope>>(event["scope_prefixes"].clone()) {
        event["scope_digest"] = scope::digest(&scopes).into();
    }
    sealed(event, "event_digest")
}

fn check_chain(chain: Result<Vec<Event>, Vec<String>>) {
    let mut events = match chain {
        Ok(events) => events,
        Err(faults) => return assert!(!faults.is_empty()),
    };
    let file = |events: &[Event]| events.iter().map(|event| stored_form(event).unwrap()).collect::<String>();
    // Appending an event writes the earlier ones again.
    assert_eq!(read_chain(file(&events).as_bytes()).as_ref(), Ok(&events));
    let Some(lease) = Lease::replay(&events) else { return };
    assert_eq!(lease.sequence, events.len() as u64);
    assert!(events.len() == 1 || read_chain(file(&events[1..]).as_bytes()).is_err());
    events[0].scope_digest.push('0');
    assert!(read_chain(file(&events).as_bytes()).is_err());
}

fn check_contract(value: &Value) {
    let faults = contract::verify(value);
    let Ok(contract) = Contract::from_value(value) else { return assert!(!faults.is_empty()) };
    if faults.is_empty() {
        let stored = saf_canon::parse(stored_form(&contract).unwrap().as_bytes()).unwrap();
        assert_eq!(Contract::from_value(&stored), Ok(contract));
    }
}
