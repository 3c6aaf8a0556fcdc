//! The cases: the shared test vectors, then generated cases that are the same on every platform.

mod case;
mod documents;
mod invalid;
mod random;
mod records;
mod reviews;
mod scopes;
mod vectors;

use anyhow::Result;
use serde_json::json;

pub(crate) use self::case::sorted_text;
pub use self::case::{Case, Expected, Operation};
use self::random::Random;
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
        use Sending::{Alone, Batched, Invalid};

        let template = plain_contract()?;
        let mut corpus = Self { cases: vectors::cases()? };
        corpus.generate("keys", 2500, Canon, Batched, documents::confusable_keys);
        corpus.generate("strings", 2000, Canon, Batched, documents::string);
        corpus.generate("integers", 2000, Canon, Batched, documents::integer);
        corpus.generate("documents", 2000, Canon, Batched, documents::any);
        corpus.generate("files", 150, Canon, Alone, documents::windows_file);
        corpus.generate("nesting", 20, Canon, Alone, documents::deepest);
        corpus.generate("scopes", 2000, Scope, Batched, scopes::valid);
        corpus.generate("contracts", 200, Seal, Alone, |rng| records::contract(rng, &template));
        corpus.generate("leases", 200, Replay, Alone, records::chain);
        corpus.generate("bad-numbers", 150, Canon, Invalid, invalid::number);
        corpus.generate("bad-strings", 150, Canon, Invalid, invalid::string);
        corpus.generate("bad-utf8", 60, Canon, Invalid, invalid::encoding);
        corpus.generate("bad-keys", 60, Canon, Invalid, invalid::duplicate_key);
        corpus.generate("bad-syntax", 150, Canon, Invalid, invalid::syntax);
        corpus.generate("bad-nesting", 20, Canon, Invalid, invalid::too_deep);
        corpus.generate("bad-scopes", 120, Scope, Invalid, scopes::invalid);
        corpus.generate("bad-leases", 80, Replay, Invalid, records::broken_chain);
        // Add new kinds at the end. A kind's seed depends on how many cases come before it, so an insertion would
        // change all later cases.
        corpus.cases.extend(vectors::review_cases()?);
        for (schema, template) in reviews::templates()? {
            corpus.generate(&schema, 40, Record, Alone, |rng| reviews::record(rng, &schema, &template));
        }
        Ok(corpus)
    }

    /// A digest of the cases and the policy. Two reports can be compared only if they have the same.
    pub fn digest(&self) -> String {
        let row = |case: &Case| json!([case.name, case.operation, hex::encode(&case.input), case.expected]);
        sha256_hex(json!([POLICY, Vec::from_iter(self.cases.iter().map(row))]).to_string())
    }

    fn generate<T>(
        &mut self,
        kind: &str,
        count: usize,
        operation: Operation,
        sending: Sending,
        input: impl Fn(&mut Random) -> T,
    ) where
        T: Into<Vec<u8>>,
    {
        let mut rng = Random::new(SEED + self.cases.len() as u64);
        self.cases.extend((0..count).map(|index| Case {
            name: format!("{kind}/{index}"),
            operation,
            input: input(&mut rng).into(),
            expected: if sending == Sending::Invalid { Expected::Rejected } else { Expected::Accepted },
            may_batch: sending == Sending::Batched,
        }));
    }
}

/// How a kind of case is sent to the `saf` executable. An invalid case is always sent alone.
#[derive(Clone, Copy, PartialEq)]
enum Sending {
    Batched,
    Alone,
    Invalid,
}
