//! The ways that one request can fail.

use std::cell::Cell;
use std::error::Error;
use std::rc::Rc;
use std::time::{Duration, Instant};

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use serde_json::Value;

use super::endpoint::Credentials;
use crate::abi::Name;
use crate::host::backends::json;
use crate::host::fault::{Fault, Result};
use crate::host::store::ChatSettings;
use crate::host::wire::clip;

/// An error from the server: an HTTP status, or an `error` inside a stream.
pub struct ServerRefusal {
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    /// What the server itself says of another try.
    should_retry: Option<bool>,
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
        let mut refusal = Self::from_json(&json::value(body).unwrap_or_else(text));
        if let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) {
            refusal.reason = format!("it redirects to {location}");
        } else if refusal.reason.is_empty() {
            status.canonical_reason().unwrap_or("no reason given").clone_into(&mut refusal.reason);
        }
        let in_milliseconds =
            headers.get("retry-after-ms").and_then(|value| parse_delay(value.to_str().ok()?)).map(|delay| delay / 1000);
        let retry_after = in_milliseconds.or_else(|| header(RETRY_AFTER).and_then(parse_delay)).or(refusal.retry_after);
        let should_retry = headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
        Self { status: Some(status.as_u16()), retry_after, should_retry, ..refusal }
    }

    pub fn from_json(body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let reason = [error, &error["message"], &error["detail"]].into_iter().find_map(Value::as_str);
        let mut reason = reason.map_or_else(|| error.to_string(), str::to_owned);
        // OpenRouter's own message only says that a provider failed.
        let raw = &error["metadata"]["raw"];
        if !raw.is_null() {
            let inner = raw.as_str().and_then(|text| json::value(text.as_bytes()));
            reason = format!("{reason}: {}", Self::from_json(inner.as_ref().unwrap_or(raw)).reason);
        }
        Self {
            status: error["code"].as_u64().and_then(|code| code.try_into().ok()),
            // Gemini gives its delay here.
            retry_after: (error["details"].as_array().into_iter().flatten())
                .find_map(|detail| parse_delay(detail["retryDelay"].as_str()?.strip_suffix('s')?)),
            should_retry: None,
            context_size: error["n_ctx"].as_u64().and_then(|size| size.try_into().ok()),
            words: format!("{reason} {} {} {}", error["type"], error["code"], error["param"]).to_lowercase(),
            reason,
        }
    }

    /// The connection closed before any of a reply had come.
    pub fn hung_up(cause: &str) -> Self {
        Self {
            should_retry: Some(true),
            ..Self::from_json(&format!("it closed the connection without a reply ({cause})").into())
        }
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// Whether the same request may do better later, by the rule of OpenAI's own clients.
    pub fn is_passing(&self) -> bool {
        let is_permanent = self.is_out_of_credit() || self.is_overflow();
        !is_permanent
            && self.should_retry.unwrap_or_else(|| match self.status {
                Some(status) => matches!(status, 408 | 409 | 429 | 500..),
                None => self.mentions("overloaded"),
            })
    }

    /// Whether it says that there are too many requests.
    pub fn is_rate_limit(&self) -> bool {
        self.is_passing() && matches!(self.status, Some(429 | 503))
    }

    fn is_out_of_credit(&self) -> bool {
        let phrases =
            ["insufficient_quota", "credit balance", "insufficient credits", "insufficient balance", "out of credit"];
        self.status == Some(402) || phrases.iter().any(|phrase| self.mentions(phrase))
    }

    pub fn is_overflow(&self) -> bool {
        let phrases = ["context length", "context_length", "context size", "context_size", "context window"];
        let more = ["prompt is too long", "input is too long", "too many tokens", "maximum number of tokens"];
        self.status == Some(413)
            || self.mentions("request too large")
            || !matches!(self.status, Some(429 | 503))
                && phrases.iter().chain(&more).any(|phrase| self.mentions(phrase))
    }

    /// Whether the server may have objected to an optional field. Few of them say which.
    fn is_bad_request(&self) -> bool {
        matches!(self.status, None | Some(400 | 422 | 500 | 501))
    }

    /// A 500 that does not speak of the schema is only worth another try.
    pub fn may_be_about_schema(&self) -> bool {
        let names_it = ["schema", "format", "grammar"].iter().any(|word| self.mentions(word));
        self.is_bad_request() && !self.is_overflow() && (self.status != Some(500) || names_it)
    }

    pub fn is_about_tools(&self) -> bool {
        (self.is_bad_request() || self.status == Some(404))
            && !self.is_overflow()
            && ["tool", "function"].iter().any(|word| self.mentions(word))
    }

    pub fn may_be_about_strictness(&self) -> bool {
        ["strict", "invalid schema", "additionalproperties"].iter().any(|word| self.mentions(word))
    }

    /// The server's reason, without the key if it was quoted, and the next step.
    pub fn explain(&self, agent: &Name, settings: &ChatSettings, credentials: &Credentials) -> Fault {
        let again = format!("`agent add {agent} --force`");
        let is_about_model = ["not found", "not_found", "not exist", "unknown", "invalid model", "not a valid"];
        let (code, help) = match (self.status, &settings.key_env) {
            _ if self.is_overflow() => {
                ("EMSGSIZE", "Send less text, or use a model or server setting with a larger context.".to_owned())
            }
            _ if self.is_out_of_credit() => {
                ("EDQUOT", "The account is out of credit. Check its plan and billing.".to_owned())
            }
            _ if self.is_bad_request() && ["image", "multimodal", "vision"].iter().any(|word| self.mentions(word)) => {
                ("EINVAL", "This model may take no images. Send it text, or choose another with --model.".to_owned())
            }
            (Some(401 | 403), Some(name)) => ("EACCES", format!("Check the key in $env.{name}.")),
            (Some(401 | 403), None) => ("EACCES", format!("Name the key's variable with --key-env, in {again}.")),
            (Some(429), _) => ("EAGAIN", "Try again later, or check the account's rate limit and quota.".to_owned()),
            (Some(502..=504 | 529), _) => {
                ("EAGAIN", "The server is busy or still loading. Try again later.".to_owned())
            }
            _ if self.mentions("model") && is_about_model.iter().any(|phrase| self.mentions(phrase)) => {
                ("ENOENT", format!("Give --model a model that the server has, in {again}."))
            }
            (Some(300..=399 | 404 | 405), _) => {
                ("ENOENT", format!("Check --url, which usually ends in /v1, and --model. Change them with {again}."))
            }
            _ => ("EIO", "Try again, or look in the server's log.".to_owned()),
        };
        // A placeholder such as "x" is no secret, and would be found everywhere.
        let secrets = credentials.key.iter().chain(credentials.headers.iter().map(|(_, value)| value));
        let reason =
            secrets.filter(|key| key.len() >= 6).fold(self.reason.clone(), |reason, key| reason.replace(key, "[key]"));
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

pub enum RequestFailure {
    /// The server said no, and another request may do better.
    Refused(ServerRefusal),
    Broken(Fault),
}

impl From<Fault> for RequestFailure {
    fn from(fault: Fault) -> Self {
        Self::Broken(fault)
    }
}

/// How long a server may stay silent.
#[derive(Clone)]
pub struct Patience {
    pub limit: Duration,
    /// When it last sent anything. Requests that share this may be queued there, and wait while others are answered.
    pub heard: Rc<Cell<Instant>>,
}

impl Patience {
    pub fn of(limit: Duration) -> Self {
        Self { limit, heard: Rc::new(Instant::now().into()) }
    }

    pub async fn wait<T>(&self, next: impl Future<Output = T>) -> Result<T> {
        let (mut next, mut since) = (std::pin::pin!(next), Instant::now());
        let waited = loop {
            match tokio::time::timeout(self.limit.saturating_sub(since.elapsed()), &mut next).await {
                Err(_) if self.heard.get() > since => since = self.heard.get(),
                waited => break waited,
            }
        };
        waited.inspect(|_| self.heard.set(Instant::now())).map_err(|_| {
            Fault::new("ETIMEDOUT", format!("the model server sent nothing for {:?}", self.limit))
                .help("Check the server. If it is only slow, add the agent again with a longer --timeout.")
        })
    }
}

/// The innermost reason. The layers around it only say that a request failed.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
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
