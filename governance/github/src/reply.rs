//! One reply from GitHub: its errors, its rate limit and its link to the next page.

use serde_json::Value;
use ureq::http::HeaderMap;

/// GitHub asks clients to wait at least this long after a secondary rate limit that names no time.
const DEFAULT_WAIT_SECONDS: u64 = 60;

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null if it is not JSON.
    pub body: Value,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// GraphQL reports errors in a 200.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status) && self.errors().next().is_none()
    }

    /// Whether the thing does not exist, or the token may not see it. GitHub does not always say which.
    pub fn is_missing_or_hidden(&self) -> bool {
        matches!(self.status, 403 | 404)
    }

    pub fn message(&self) -> String {
        let messages = [&self.body].into_iter().chain(self.errors()).filter_map(|part| part["message"].as_str());
        Vec::from_iter(messages).join("; ")
    }

    fn errors(&self) -> impl Iterator<Item = &Value> {
        self.body["errors"].as_array().into_iter().flatten()
    }

    /// If this is a rate limit, the seconds to wait at `now`, after `retries` earlier waits.
    pub fn rate_limit_wait(&self, now: i64, retries: u32) -> Option<u64> {
        if self.is_success() || !matches!(self.status, 200 | 403 | 429) {
            return None;
        }
        let retry_after = self.header("retry-after").and_then(|seconds| seconds.parse().ok());
        let is_spent = self.header("x-ratelimit-remaining") == Some("0");
        let reset = self.header("x-ratelimit-reset").filter(|_| is_spent).and_then(|time| time.parse::<i64>().ok());
        let until_reset = reset.map(|time| time.saturating_sub(now).max(0).unsigned_abs() + 1);
        // Only its message tells a secondary rate limit from any other 403.
        let is_rate_limit = self.status == 429 || is_spent || self.message().to_lowercase().contains("rate limit");
        retry_after.max(until_reset).or(is_rate_limit.then_some(DEFAULT_WAIT_SECONDS << retries))
    }

    pub fn next_page(&self) -> Option<&str> {
        let links = self.header("link")?.split('<').filter_map(|link| link.split_once('>'));
        links.into_iter().find(|(_, relation)| relation.contains("rel=\"next\"")).map(|(url, _)| url)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn waits_are_those_that_github_documents() {
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")];
        let unspent = [("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "1030")];
        for (status, headers, body, wait) in [
            (403, &spent[..], json!({}), Some(31)),
            (429, &[("retry-after", "7")], json!({}), Some(7)),
            (403, &unspent, json!({"message": "You have exceeded a secondary rate limit"}), Some(120)),
            (200, &spent, json!({"errors": [{"type": "RATE_LIMITED"}]}), Some(31)),
            (200, &spent, json!([]), None),
            (403, &unspent, json!({"message": "Resource not accessible by integration"}), None),
        ] {
            let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let reply = Reply { status, headers, body };
            assert_eq!(reply.rate_limit_wait(1000, 1), wait, "{status} {}", reply.body);
        }
    }
}
