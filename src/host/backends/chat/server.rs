//! The requests to one server, and what it has been found to refuse.

use std::rc::Rc;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::{Value, json};

use super::context::ChatContext;
use super::endpoint::{Credentials, Endpoint};
use super::refusal::{Patience, RequestFailure, ServerRefusal, cause};
use super::think::ThinkSplitter;
use super::throttle::Throttle;
use super::{ollama, reply};
use crate::abi::extension::Env;
use crate::debug_log;
use crate::host::backends::json;
use crate::host::fault::{Fault, Result};
use crate::host::store::ChatSettings;
use crate::host::turn::HostTurn;
use crate::jsonl::MAX_LINE_BYTES;

/// A large prompt can take a CPU minutes before the first token.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(300);
const LISTING_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct ChatServer {
    /// What it was made for: the place, the model and the route. When that changes, everything is learnt again.
    pub identity: (Endpoint, String, Env),
    settings: ChatSettings,
    client: Client,
    /// These two are shared by the requests that are one of many.
    pub throttle: Rc<Throttle>,
    pub patience: Patience,
    pub context_limit: usize,
    pub refuses_usage: bool,
    pub has_answered: bool,
    /// None until it has been asked.
    pub is_ollama: Option<bool>,
    /// The context that Ollama is asked for. It never shrinks, since each change loads the model again.
    pub ollama_context: Option<usize>,
    /// Its chat template opens `<think>` itself.
    pub opens_thinking: bool,
    /// A schema that was refused, and the form to ask for it in from then on.
    refused_schema: Option<(Value, SchemaForm)>,
}

impl ChatServer {
    pub fn new(identity: (Endpoint, String, Env), settings: ChatSettings) -> Result<Self> {
        let client = identity.0.client(&identity.2)?;
        Ok(Self {
            throttle: Rc::default(),
            patience: Patience::of(settings.timeout_ms.map_or(DEFAULT_PATIENCE, Duration::from_millis)),
            identity,
            settings,
            client,
            context_limit: usize::MAX,
            refuses_usage: false,
            has_answered: false,
            is_ollama: None,
            ollama_context: None,
            opens_thinking: false,
            refused_schema: None,
        })
    }

    fn schema_form(&self, schema: &Value) -> SchemaForm {
        self.refused_schema
            .as_ref()
            .filter(|(refused, _)| refused == schema)
            .map_or(SchemaForm::first_for(schema), |(_, form)| *form)
    }

    /// Asks for less from now on. False if there is nothing left to give up.
    pub fn relax_schema(&mut self, schema: Option<&Value>, may_be_about_strictness: bool) -> bool {
        let Some(schema) = schema else { return false };
        let next = match self.schema_form(schema) {
            SchemaForm::Strict if may_be_about_strictness => SchemaForm::Plain,
            SchemaForm::Strict | SchemaForm::Plain => SchemaForm::Unasked,
            SchemaForm::Unasked => return false,
        };
        self.refused_schema = Some((schema.clone(), next));
        true
    }

    pub async fn ask(
        &self,
        turn: &mut HostTurn,
        credentials: &Credentials,
        context: &ChatContext,
    ) -> Result<reply::WholeReply, RequestFailure> {
        let (endpoint, model, _) = &self.identity;
        let mut body =
            json!({"model": model, "messages": context.request_messages(&turn.options.images), "stream": true});
        if !self.refuses_usage {
            body["stream_options"] = json!({"include_usage": true});
        }
        for (field, value) in turn.choices() {
            body[field] = value;
        }
        // Servers that keep to a schema by a grammar could then call no tool.
        if let Some(lending) = &turn.lending {
            body["tools"] = super::tools::offered(lending);
        } else if let Some(format) =
            turn.options.schema.as_ref().and_then(|schema| response_format(schema, self.schema_form(schema)))
        {
            body["response_format"] = format;
        }
        let own_api = endpoint.beside_base("api/chat").filter(|_| self.is_ollama == Some(true));
        if own_api.is_some() {
            body = ollama::request(body, self.ollama_context);
        }
        let body = body.to_string();
        debug_log::record("→", "server", body.as_bytes());
        let request = self
            .client
            .post(own_api.clone().unwrap_or(endpoint.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "text/event-stream, application/json")
            .body(body);
        let patience =
            if turn.options.is_one_of_many { self.patience.clone() } else { Patience::of(self.patience.limit) };
        reply::read(
            self.send(request, credentials, &patience).await?,
            turn,
            patience,
            model,
            ThinkSplitter::new(self.opens_thinking),
            own_api.is_some(),
        )
        .await
    }

    /// What a path of Ollama's own API gives. Another server gives null.
    async fn ask_ollama(&self, path: &str, credentials: &Credentials) -> Result<Value> {
        let Some(url) = self.identity.0.beside_base(path) else { return Ok(Value::Null) };
        match self.send(self.client.get(url), credentials, &Patience::of(LISTING_PATIENCE)).await {
            Ok(response) => Ok(json::value(&body_of(response, MAX_LINE_BYTES, &Patience::of(LISTING_PATIENCE)).await)
                .unwrap_or_default()),
            Err(RequestFailure::Refused(_)) => Ok(Value::Null),
            Err(RequestFailure::Broken(fault)) => Err(fault),
        }
    }

    /// Finds out whether it is Ollama, once that is likely or matters, and has room made for a prompt and its answer.
    pub async fn make_room(&mut self, tokens: usize, is_likely_ollama: bool, credentials: &Credentials) -> Result<()> {
        let (url, is_long) = (&self.identity.0.url, tokens > ollama::SMALLEST_CONTEXT / 2);
        if self.is_ollama.is_none()
            && (is_likely_ollama || url.port() == Some(ollama::PORT) || is_long && url.scheme() == "http")
        {
            self.is_ollama = Some(self.ask_ollama("api/version", credentials).await?["version"].is_string());
        }
        if self.is_ollama == Some(true) && is_long {
            let loaded = self.ask_ollama("api/ps", credentials).await?;
            let is_ours = |model: &&Value| {
                model["name"]
                    .as_str()
                    .is_some_and(|name| name.trim_end_matches(":latest") == self.identity.1.trim_end_matches(":latest"))
            };
            let loaded = loaded["models"]
                .as_array()
                .into_iter()
                .flatten()
                .find(is_ours)
                .and_then(|model| model["context_length"].as_u64());
            let needed = (tokens + ollama::SMALLEST_CONTEXT).next_multiple_of(2 * ollama::SMALLEST_CONTEXT);
            self.ollama_context = self.ollama_context.max(loaded.map(|size| size as usize)).max(Some(needed));
        }
        Ok(())
    }

    /// After an overflow, asks Ollama for more. False once that is more than any tokenizer could need.
    pub fn widen(&mut self, tokens: usize) -> bool {
        let can_help = self.is_ollama == Some(true) && self.ollama_context.is_none_or(|size| size < tokens * 3);
        if can_help {
            self.ollama_context = Some(self.ollama_context.unwrap_or(ollama::SMALLEST_CONTEXT) * 2);
        }
        can_help
    }

    pub async fn models(&self, credentials: &Credentials) -> Result<Vec<String>, RequestFailure> {
        let response = self
            .send(self.client.get(self.identity.0.models_url()), credentials, &Patience::of(LISTING_PATIENCE))
            .await?;
        let list =
            json::value(&body_of(response, MAX_LINE_BYTES, &Patience::of(LISTING_PATIENCE)).await).unwrap_or_default();
        let models = list.get("data").unwrap_or(&list).as_array().into_iter().flatten();
        Ok(models.filter_map(|model| model["id"].as_str().map(str::to_owned)).collect())
    }

    async fn send(
        &self,
        request: RequestBuilder,
        credentials: &Credentials,
        patience: &Patience,
    ) -> Result<Response, RequestFailure> {
        let response =
            patience.wait(self.identity.0.with_credentials(request, credentials).send()).await?.map_err(|error| {
                let cause = cause(&error);
                if !error.is_connect() {
                    return RequestFailure::Refused(ServerRefusal::hung_up(&cause));
                }
                let help = match cause.contains("certificate") {
                    true => "If a private authority signed it, set $env.SSL_CERT_FILE to that authority's certificate.",
                    false => "Check that the server is running, and that the agent's --url is right.",
                };
                Fault::new("ECONNREFUSED", format!("can't reach the model server at {}: {cause}", self.settings.url))
                    .help(help)
                    .into()
            })?;
        debug_log::record("←", "server", format!("{} {}", response.status(), response.url()).as_bytes());
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status(), response.headers().clone());
        Err(RequestFailure::Refused(ServerRefusal::from_response(
            status,
            &headers,
            &body_of(response, 64 << 10, patience).await,
        )))
    }
}

async fn body_of(mut response: Response, limit: usize, patience: &Patience) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Ok(Ok(Some(bytes))) = patience.wait(response.chunk()).await
    {
        body.extend(bytes);
    }
    debug_log::record("←", "server", &body);
    body
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SchemaForm {
    /// The only form that OpenAI enforces.
    Strict,
    Plain,
    /// The prompt alone asks for it.
    Unasked,
}

impl SchemaForm {
    pub fn first_for(schema: &Value) -> Self {
        if can_be_strict(schema) { Self::Strict } else { Self::Plain }
    }
}

pub fn response_format(schema: &Value, form: SchemaForm) -> Option<Value> {
    let described = match form {
        SchemaForm::Strict => json!({"name": "reply", "schema": schema, "strict": true}),
        SchemaForm::Plain => json!({"name": "reply", "schema": schema}),
        SchemaForm::Unasked => return None,
    };
    Some(json!({"type": "json_schema", "json_schema": described}))
}

/// A strict schema gives every value a type, and every object all of its fields and no others.
fn can_be_strict(schema: &Value) -> bool {
    match schema["type"].as_str() {
        Some("object") => schema["properties"].as_object().is_some_and(|fields| {
            let required = schema["required"].as_array().map_or(0, Vec::len);
            schema["additionalProperties"] == false && required == fields.len() && fields.values().all(can_be_strict)
        }),
        Some("array") => can_be_strict(&schema["items"]),
        Some(_) => true,
        None => {
            schema["type"].is_array()
                || schema["anyOf"].as_array().is_some_and(|choices| choices.iter().all(can_be_strict))
        }
    }
}
