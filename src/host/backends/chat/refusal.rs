use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use serde_json::Value;

use crate::abi::Name;
use crate::host::fault::Fault;
use crate::host::store::ChatSettings;
use crate::host::text::clip;

/// An error from the server: an HTTP status, or an `error` inside a stream.
pub struct ServerRefusal {
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    /// The model's context size, where the server gives it.
    pub context_size: Option<usize>,
    reason: String,
    /// The reason with its type and code, in lower case, to tell one kind from another.
    words: String,
}

impl ServerRefusal {
    pub fn from_response(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let text = || String::from_utf8_lossy(body).split_whitespace().collect::<Vec<_>>().join(" ").into();
        let mut refusal = Self::from_json(&serde_json::from_slice(body).unwrap_or_else(|_| text()));
        if let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) {
            refusal.reason = format!("it redirects to {location}");
        } else if refusal.reason.is_empty() {
            status.canonical_reason().unwrap_or("no reason given").clone_into(&mut refusal.reason);
        }
        Self { status: Some(status.as_u16()), retry_after: header(RETRY_AFTER).and_then(parse_delay), ..refusal }
    }

    pub fn from_json(body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let reason = [error, &error["message"], &error["detail"]].into_iter().find_map(Value::as_str);
        let reason = reason.map_or_else(|| error.to_string(), str::to_owned);
        Self {
            status: error["code"].as_u64().and_then(|code| code.try_into().ok()),
            retry_after: None,
            context_size: error["n_ctx"].as_u64().and_then(|size| size.try_into().ok()),
            words: format!("{reason} {} {} {}", error["type"], error["code"], error["param"]).to_lowercase(),
            reason,
        }
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.status, Some(429 | 503))
    }

    pub fn is_overflow(&self) -> bool {
        let phrases = ["context length", "context_length", "context size", "context_size", "context window"];
        let more = ["prompt is too long", "input is too long", "too many tokens", "maximum number of tokens"];
        self.status == Some(413) || !self.is_busy() && phrases.iter().chain(&more).any(|phrase| self.mentions(phrase))
    }

    /// Whether the server may have objected to an optional field. Few of them say which.
    pub fn is_bad_request(&self) -> bool {
        matches!(self.status, None | Some(400 | 422 | 500 | 501))
    }

    /// The server's reason, without the key if it was quoted, and the next step.
    pub fn explain(&self, agent: &Name, settings: &ChatSettings, key: Option<&str>) -> Fault {
        let again = format!("`agent add {agent} --force`");
        let is_about_model = ["not found", "not_found", "not exist", "unknown", "invalid model", "not a valid"];
        let (code, help) = match (self.status, &settings.key_env) {
            _ if self.is_overflow() => {
                ("EMSGSIZE", "Send less text, or use a model or server setting with a larger context.".to_owned())
            }
            (Some(401 | 403), Some(name)) => ("EACCES", format!("Check the key in $env.{name}.")),
            (Some(401 | 403), None) => ("EACCES", format!("Name the key's variable with --key-env, in {again}.")),
            (Some(429), _) => ("EAGAIN", "Try again later, or check the account's rate limit and quota.".to_owned()),
            (Some(503), _) => ("EAGAIN", "The server is busy or still loading. Try again later.".to_owned()),
            _ if self.mentions("model") && is_about_model.iter().any(|phrase| self.mentions(phrase)) => {
                ("ENOENT", format!("Give --model a model that the server has, in {again}."))
            }
            (Some(300..=399 | 404 | 405), _) => {
                ("ENOENT", format!("Check --url, which usually ends in /v1, and --model. Change them with {again}."))
            }
            _ => ("EIO", "Try again, or look in the server's log.".to_owned()),
        };
        // A placeholder such as "x" is no secret, and would be found everywhere.
        let key = key.filter(|key| key.len() >= 6);
        let reason = key.map_or_else(|| self.reason.clone(), |key| self.reason.replace(key, "[key]"));
        let status = self.status.map_or_else(|| "with an error".to_owned(), |status| status.to_string());
        Fault::new(code, format!("the model server answered {status}: {}", clip(&reason, 1000))).help(help)
    }
}

/// Reads `Retry-After`: seconds, or an HTTP date.
fn parse_delay(text: &str) -> Option<Duration> {
    if let Ok(seconds) = text.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let when = chrono::DateTime::parse_from_rfc2822(text).ok()?;
    Some(when.signed_duration_since(chrono::Utc::now()).to_std().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_is_seconds_or_a_date() {
        assert_eq!(parse_delay("2"), Some(Duration::from_secs(2)));
        assert_eq!(parse_delay("Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO));
        let in_a_minute = (chrono::Utc::now() + Duration::from_secs(60)).to_rfc2822();
        assert!(parse_delay(&in_a_minute).unwrap() > Duration::from_secs(30));
        assert_eq!([parse_delay("-1"), parse_delay("NaN"), parse_delay("soon")], [None; 3]);
    }
}
