//! The cases: the vectors, then seeded ones that are the same on every platform.

mod case;
mod dice;
mod documents;
mod invalid;
mod records;
mod reviews;
mod scopes;
mod vectors;

use anyhow::Result;
use serde_json::json;

pub(crate) use self::case::sorted_text;
pub use self::case::{Case, Expected, Operation};
use self::dice::Dice;
pub(crate) use self::reviews::digest_field;
pub(crate) use self::vectors::{POLICY, plain_contract};
use crate::sha256_hex;

const SEED: u64 = 8785;

pub struct Corpus {
    pub cases: Vec<Case>,
}

impl Corpus {
    pub fn new() -> Result<Self> {
        use Operation::{Canon, Record, Replay, Scope, Seal};
        use Sent::{Alone, Batched, Invalid};

        let template = plain_contract()?;
        let mut corpus = Self { cases: vectors::cases()? };
        corpus.seed("keys", 2500, Canon, Batched, documents::confusable_keys);
        corpus.seed("strings", 2000, Canon, Batched, documents::string);
        corpus.seed("integers", 2000, Canon, Batched, documents::integer);
        corpus.seed("documents", 2000, Canon, Batched, documents::any);
        corpus.seed("files", 150, Canon, Alone, documents::windows_file);
        corpus.seed("nesting", 20, Canon, Alone, documents::deepest);
        corpus.seed("scopes", 2000, Scope, Batched, scopes::valid);
        corpus.seed("contracts", 200, Seal, Alone, |dice| records::contract(dice, &template));
        corpus.seed("leases", 200, Replay, Alone, records::chain);
        corpus.seed("bad-numbers", 150, Canon, Invalid, invalid::number);
        corpus.seed("bad-strings", 150, Canon, Invalid, invalid::string);
        corpus.seed("bad-utf8", 60, Canon, Invalid, invalid::encoding);
        corpus.seed("bad-keys", 60, Canon, Invalid, invalid::duplicate_key);
        corpus.seed("bad-syntax", 150, Canon, Invalid, invalid::syntax);
        corpus.seed("bad-nesting", 20, Canon, Invalid, invalid::too_deep);
        corpus.seed("bad-scopes", 120, Scope, Invalid, scopes::invalid);
        corpus.seed("bad-leases", 80, Replay, Invalid, records::broken_chain);
        // A seed depends on how many cases come before it, so new kinds go last.
        corpus.cases.extend(vectors::review_cases()?);
        for (schema, template) in reviews::templates()? {
            corpus.seed(&schema, 40, Record, Alone, |dice| reviews::record(dice, &schema, &template));
        }
        Ok(corpus)
    }

    /// Covers everything that a result depends on.
    pub fn digest(&self) -> String {
        let row = |case: &Case| json!([case.name, case.operation, hex::encode(&case.input), case.expected]);
        sha256_hex(json!([POLICY, Vec::from_iter(self.cases.iter().map(row))]).to_string())
    }

    fn seed<T>(&mut self, kind: &str, count: usize, operation: Operation, sent: Sent, input: impl Fn(&mut Dice) -> T)
    where
        T: Into<Vec<u8>>,
    {
        let mut dice = Dice::new(SEED + self.cases.len() as u64);
        self.cases.extend((0..count).map(|index| Case {
            name: format!("{kind}/{index}"),
            operation,
            input: input(&mut dice).into(),
            expected: if sent == Sent::Invalid { Expected::Rejected } else { Expected::Accepted },
            may_batch: sent == Sent::Batched,
        }));
    }
}

/// How a kind of case reaches the `saf` executable. Invalid input always goes alone.
#[derive(Clone, Copy, PartialEq)]
enum Sent {
    Batched,
    Alone,
    Invalid,
}
