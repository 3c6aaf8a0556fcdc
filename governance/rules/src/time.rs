//! UTC times and lease lengths.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A UTC time. It keeps the text that it was parsed from, because a record's digest covers that exact text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Timestamp {
    instant: jiff::Timestamp,
    text: String,
}

#[derive(Debug, thiserror::Error)]
pub enum TimeError {
    #[error("`{0}` is not a real UTC time such as 2027-01-04T09:00:00Z")]
    Timestamp(String),
    #[error("`{0}` is not a length of time such as 90s, 30m or 8h")]
    Ttl(String),
    #[error("`{0}` is not a length of time such as 10m, a date such as 2027-01-04, or a time such as 09:30")]
    Since(String),
}

impl Timestamp {
    /// The time `seconds` after the Unix epoch, clamped to the years 1970 to 9999.
    pub fn from_unix(seconds: i64) -> Self {
        let instant = jiff::Timestamp::from_second(seconds.max(0)).unwrap_or(jiff::Timestamp::MAX);
        Self { instant, text: instant.to_string() }
    }

    /// Reads a time as a person gives it: a length of time before `now`, a date, a date and a time, or the latest
    /// such time of day. It is in UTC unless it has an offset.
    pub fn parse_since(text: &str, now: &Self) -> Result<Self, TimeError> {
        let now = jiff::tz::Offset::UTC.to_datetime(now.instant);
        let time = if let Ok(instant) = text.parse::<jiff::Timestamp>() {
            return Ok(Self::from_unix(instant.as_second()));
        } else if let Ok(span) = text.parse::<jiff::Span>() {
            now.checked_sub(span.abs()).ok()
        } else if let Ok(time) = text.parse::<jiff::civil::DateTime>() {
            Some(time)
        } else {
            // jiff would take a bare `10` for ten o'clock.
            let time = text.trim_end_matches('Z').parse::<jiff::civil::Time>().ok();
            let time = time.filter(|_| text.contains(':') && !text.contains(['+', '-']));
            let day = |time| if time <= now.time() { Some(now.date()) } else { now.date().yesterday().ok() };
            time.and_then(|time| Some(day(time)?.to_datetime(time)))
        };
        let time = time.and_then(|time| jiff::tz::Offset::UTC.to_timestamp(time).ok());
        time.map(|time| Self::from_unix(time.as_second())).ok_or_else(|| TimeError::Since(text.to_owned()))
    }

    pub fn unix(&self) -> i64 {
        self.instant.as_second()
    }

    #[must_use]
    pub fn plus(&self, seconds: i64) -> Self {
        Self::from_unix(self.unix().saturating_add(seconds))
    }

    /// Whether more than `hours` lie between `earlier` and this time.
    pub fn is_beyond(&self, earlier: &Self, hours: u32) -> bool {
        self.instant.duration_since(earlier.instant) > jiff::SignedDuration::from_hours(hours.into())
    }

    /// The date as `YYYYMMDD`.
    pub fn compact_date(&self) -> String {
        self.text.chars().take(10).filter(char::is_ascii_digit).collect()
    }
}

impl FromStr for Timestamp {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        // jiff also accepts offsets, short forms and leap seconds, which saf's record formats do not allow.
        let bytes = text.as_bytes();
        let strict = matches!(bytes.get(10..20), Some([b'T', _, _, b':', _, _, b':', b'0'..=b'5', _, b'.' | b'Z']));
        match text.parse() {
            Ok(instant) if strict && text.ends_with('Z') => Ok(Self { instant, text: text.to_owned() }),
            _ => Err(TimeError::Timestamp(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Timestamp {
    type Error = TimeError;

    fn try_from(text: String) -> Result<Self, TimeError> {
        text.parse()
    }
}

impl From<Timestamp> for String {
    fn from(time: Timestamp) -> Self {
        time.text
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Timestamp {
    fn eq(&self, other: &Self) -> bool {
        self.instant == other.instant
    }
}

impl Eq for Timestamp {}

impl PartialOrd for Timestamp {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Timestamp {
    fn cmp(&self, other: &Self) -> Ordering {
        self.instant.cmp(&other.instant)
    }
}

/// How long a lease lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Ttl(i64);

impl TryFrom<String> for Ttl {
    type Error = TimeError;

    fn try_from(text: String) -> Result<Self, TimeError> {
        text.parse()
    }
}

impl Ttl {
    pub const HALF_AN_HOUR: Self = Self(1800);

    pub fn seconds(self) -> i64 {
        self.0
    }
}

impl FromStr for Ttl {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)]
            .into_iter()
            .find_map(|(unit, seconds)| Some(i64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * seconds))
            .filter(|seconds| *seconds > 0)
            .map(Self)
            .ok_or_else(|| TimeError::Ttl(text.to_owned()))
    }
}

/// A span of seconds, rounded for people: `45 s`, `20 min`, `3 h`, `4 days`.
pub fn rough_duration(seconds: i64) -> String {
    match seconds.max(0) {
        s @ ..90 => format!("{s} s"),
        s @ ..5400 => format!("{} min", (s + 30) / 60),
        s @ ..=259_200 => format!("{} h", (s + 1800) / 3600),
        s => format!("{} days", s / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_utc_times_are_read() {
        for good in ["2028-02-29T09:00:00Z", "2027-01-04T09:00:00.120Z"] {
            assert_eq!(good.parse::<Timestamp>().unwrap().to_string(), good);
        }
        for bad in [
            "2027-02-29T09:00:00Z",
            "2027-01-04T09:00:00+01:00",
            "2027-01-04 09:00:00Z",
            "2027-01-04T09:00Z",
            "2027-01-04T23:59:60Z",
            "2027-01-04T24:00:00Z",
            "",
        ] {
            assert!(bad.parse::<Timestamp>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_start_may_be_a_length_of_time_a_date_or_a_time() {
        let now = "2027-01-04T09:00:00Z".parse().unwrap();
        for (text, expected) in [
            ("10m", "2027-01-04T08:50:00Z"),
            ("1h30m", "2027-01-04T07:30:00Z"),
            ("2 days ago", "2027-01-02T09:00:00Z"),
            ("2027-01-03", "2027-01-03T00:00:00Z"),
            ("2027-01-03 14:05", "2027-01-03T14:05:00Z"),
            ("2027-01-03T14:05:06Z", "2027-01-03T14:05:06Z"),
            ("2027-01-03T14:05+02:00", "2027-01-03T12:05:00Z"),
            ("08:15", "2027-01-04T08:15:00Z"),
            ("23:15", "2027-01-03T23:15:00Z"),
        ] {
            assert_eq!(Timestamp::parse_since(text, &now).unwrap().to_string(), expected, "{text}");
        }
        for bad in ["", "10", "soon", "2027-02-30", "25:00", "08:15+02:00", "99999999999999999999h"] {
            assert!(Timestamp::parse_since(bad, &now).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_ttl_needs_a_positive_number_and_a_unit() {
        for (text, seconds) in [("90s", 90), ("30m", 1800), ("8h", 28_800), ("2d", 172_800)] {
            assert_eq!(text.parse::<Ttl>().unwrap().seconds(), seconds);
        }
        for bad in ["", "8", "0s", "-1h", "1.5h", "h", "99999999999999999999h", "8é"] {
            assert!(bad.parse::<Ttl>().is_err(), "{bad}");
        }
    }
}
