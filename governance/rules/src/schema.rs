//! The JSON Schemas of the records.

/// Each schema's name and text.
pub const SCHEMAS: [(&str, &str); 7] = [
    ("task-contract", include_str!("../schemas/task-contract.schema.json")),
    ("lease-event", include_str!("../schemas/lease-event.schema.json")),
    ("approval-record", include_str!("../schemas/approval-record.schema.json")),
    ("evidence-manifest", include_str!("../schemas/evidence-manifest.schema.json")),
    ("platform-attestation", include_str!("../schemas/platform-attestation.schema.json")),
    ("run-contract", include_str!("../schemas/run-contract.schema.json")),
    ("operation-contract", include_str!("../schemas/operation-contract.schema.json")),
];

pub fn find(name: &str) -> Option<&'static str> {
    SCHEMAS.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}
