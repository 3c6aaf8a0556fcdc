//! The names and ids in records. Each is validated when it is parsed, so a value of these types is always valid.

use serde::{Deserialize, Serialize};

use crate::time::Timestamp;

#[derive(Debug, thiserror::Error)]
#[error("`{given}` is not {expected}")]
pub struct IdError {
    given: String,
    expected: &'static str,
}

macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $expected:literal, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = IdError;

            fn try_from(given: String) -> Result<Self, IdError> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(&given) { Ok(Self(given)) } else { Err(IdError { given, expected: $expected }) }
            }
        }

        impl std::str::FromStr for $name {
            type Err = IdError;

            fn from_str(text: &str) -> Result<Self, IdError> {
                text.to_owned().try_into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

checked_text!(TaskId, "a task id such as TASK-20270104-PAGING, of at most 200 characters", |text| {
    // The length is limited because the id becomes part of a file name.
    let parts = text.strip_prefix("TASK-").filter(|_| text.len() <= 200).and_then(|rest| rest.split_once('-'));
    parts.is_some_and(|(date, name)| date.len() == 8 && date.bytes().all(|byte| byte.is_ascii_digit()) && is_name(name))
});

checked_text!(GitId, "a Git id of 40 or 64 hex digits", |text| matches!(text.len(), 40 | 64) && is_hex(text));

checked_text!(
    /// Where a record came from.
    SourceUrl,
    "an https:// or urn:saf: address",
    |text| ["https://", "urn:saf:"].iter().any(|scheme| text.strip_prefix(scheme).is_some_and(|rest| !rest.is_empty()))
);

checked_text!(
    /// Text that may not be blank.
    Text,
    "filled in",
    |text| !text.trim().is_empty()
);

checked_text!(Digest, "a digest of 64 hex digits", |text| text.len() == 64 && is_hex(text));

checked_text!(RunId, "a run id such as RUN-20270104-1", |text| text.strip_prefix("RUN-").is_some_and(is_name));

checked_text!(
    /// An agent is one running conversation of a client. Its name is the client's and a short id.
    AgentName,
    "an agent's name such as claude-3f2a",
    |text| {
        let is_client = |client: &str| !client.is_empty() && client.bytes().all(|byte| byte.is_ascii_lowercase());
        text.len() <= 100 && text.split_once('-').is_some_and(|(client, id)| is_client(client) && id.len() >= 4 && is_hex(id))
    }
);

impl AgentName {
    pub fn client(&self) -> &str {
        self.0.split('-').next().unwrap_or_default()
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'-'))
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

impl Digest {
    /// A placeholder: the contract digest of work without a contract, or a record's own digest before it is computed.
    pub fn zeros() -> Self {
        Self("0".repeat(64))
    }
}

impl TaskId {
    /// The task under which work without a lease is approved and sealed.
    pub fn unclaimed() -> Self {
        Self("TASK-00000000-UNCLAIMED".to_owned())
    }

    /// The default id: the date and the title's first words.
    pub fn from_title(title: &str, now: &Timestamp) -> Self {
        use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

        const MAX_NAME_LENGTH: usize = 40;
        let unaccented: String = title.nfd().filter(|c| !is_combining_mark(*c)).collect();
        let mut name = String::new();
        for word in unaccented.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
            if !name.is_empty() && name.len() + word.len() > MAX_NAME_LENGTH {
                break;
            }
            name.push('-');
            name.extend(word.chars().take(MAX_NAME_LENGTH));
        }
        if name.is_empty() {
            name.push('-');
            name.extend(saf_canon::sha256_hex(title.as_bytes()).chars().take(8));
        }
        Self(format!("TASK-{}{}", now.compact_date(), name.to_ascii_uppercase()))
    }

    /// This id with `-number` appended, for when the id is taken.
    #[must_use]
    pub fn numbered(&self, number: u32) -> Self {
        Self(format!("{self}-{number}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_title_gives_a_valid_id() {
        let now = "2027-01-04T09:00:00Z".parse().unwrap();
        let id = |title: &str| TaskId::from_title(title, &now).to_string();
        assert_eq!(id("Add paging (café)!"), "TASK-20270104-ADD-PAGING-CAFE");
        assert_ne!(id("支払い"), id("請求"));
        for title in ["支払い", "", "---", &"long ".repeat(99), &"x".repeat(999)] {
            assert!(id(title).parse::<TaskId>().is_ok() && id(title).len() < 60, "{title}");
        }
    }
}
