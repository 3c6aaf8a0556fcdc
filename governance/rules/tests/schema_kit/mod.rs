//! Helpers to check that a JSON schema and our reader accept the same records.

use serde_json::{Value, json};

pub fn schema_check(name: &str) -> impl Fn(&Value) -> bool {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    let document = serde_json::from_str(saf_rules::schema::find(name).unwrap()).unwrap();
    compiler.add_resource("urn:test", document).unwrap();
    let schema = compiler.compile("urn:test", &mut schemas).unwrap();
    move |value| schemas.validate(value, schema).is_ok()
}

/// `value` with each field in turn removed or given the wrong type, and with an unknown field, at every depth.
pub fn damaged(value: &Value) -> Vec<Value> {
    if let Some(items) = value.as_array() {
        let with_first = |first| Value::from_iter([first].into_iter().chain(items.iter().skip(1).cloned()));
        let Some(first) = items.first() else { return Vec::new() };
        return damaged(first).into_iter().chain([json!(-1)]).map(with_first).collect();
    }
    let Some(fields) = value.as_object() else { return Vec::new() };
    let with = |key: &str, field: Option<Value>| {
        let mut fields = fields.clone();
        match field {
            Some(field) => fields.insert(key.to_owned(), field),
            None => fields.remove(key),
        };
        Value::Object(fields)
    };
    let mut all = vec![with("unknown", Some(json!(1)))];
    for (key, field) in fields {
        all.extend([with(key, None), with(key, Some(json!(-1)))]);
        all.extend(damaged(field).into_iter().map(|field| with(key, Some(field))));
    }
    all
}
