//! The requests to one server, and what it has been found to refuse.

use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::{Value, json};

use super::context::ChatContext;
use super::endpoint::Endpoint;
use super::failure::{Patience, RequestFailure, cause};
use super::refusal::ServerRefusal;
use super::reply;
use super::schema::{SchemaForm, response_format};
use super::think::ThinkSplitter;
use crate::abi::MAX_LINE_BYTES;
use crate::abi::extension::Env;
use crate::host::backends::json;
use crate::host::fault::{Fault, Result};
use crate::host::store::ChatSettings;
use crate::host::turn::HostTurn;

/// A large prompt can take a CPU minutes before the first token.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(300);
const LISTING_PATIENCE: Patience = Patience(Duration::from_secs(10));

#[derive(Clone)]
pub struct ChatServer {
    /// What it was made for: the place, the model and the route. When that changes, everything is learnt again.
    pub identity: (Endpoint, String, Env),
    settings: ChatSettings,
    client: Client,
    pub context_limit: usize,
    pub refuses_usage: bool,
    /// Its chat template opens `<think>` itself.
    pub opens_thinking: bool,
    /// A schema that was refused, and the form to ask for it in from then on.
    refused_schema: Option<(Value, SchemaForm)>,
}

impl ChatServer {
    pub fn new(identity: (Endpoint, String, Env), settings: ChatSettings) -> Result<Self> {
        let client = identity.0.client(&identity.2)?;
        Ok(Self {
            identity,
            settings,
            client,
            context_limit: usize::MAX,
            refuses_usage: false,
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

    /// Gives how many tokens the server says that it read.
    pub async fn ask(
        &self,
        turn: &mut HostTurn,
        key: Option<&str>,
        context: &ChatContext,
    ) -> Result<Option<i64>, RequestFailure> {
        let (endpoint, model, _) = &self.identity;
        let mut body =
            json!({"model": model, "messages": context.request_messages(&turn.options.images), "stream": true});
        if !self.refuses_usage {
            body["stream_options"] = json!({"include_usage": true});
        }
        for (field, value) in turn.choices() {
            body[field] = value;
        }
        if let Some(format) =
            turn.options.schema.as_ref().and_then(|schema| response_format(schema, self.schema_form(schema)))
        {
            body["response_format"] = format;
        }
        let request = self
            .client
            .post(endpoint.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "text/event-stream, application/json")
            .body(body.to_string());
        let patience = Patience(self.settings.timeout_ms.map_or(DEFAULT_PATIENCE, Duration::from_millis));
        reply::read(
            self.send(request, key, patience).await?,
            turn,
            patience,
            model,
            ThinkSplitter::new(self.opens_thinking),
        )
        .await
    }

    pub async fn models(&self, key: Option<&str>) -> Result<Vec<String>, RequestFailure> {
        let response = self.send(self.client.get(self.identity.0.models_url()), key, LISTING_PATIENCE).await?;
        let list = json::value(&body_of(response, MAX_LINE_BYTES, LISTING_PATIENCE).await).unwrap_or_default();
        let models = list.get("data").unwrap_or(&list).as_array().into_iter().flatten();
        Ok(models.filter_map(|model| model["id"].as_str().map(str::to_owned)).collect())
    }

    async fn send(
        &self,
        request: RequestBuilder,
        key: Option<&str>,
        patience: Patience,
    ) -> Result<Response, RequestFailure> {
        let response = patience.wait(self.identity.0.with_key(request, key).send()).await?.map_err(|error| {
            let (code, what) = if error.is_connect() { ("ECONNREFUSED", "can't reach") } else { ("EIO", "lost") };
            let cause = cause(&error);
            let help = match cause.contains("certificate") {
                true => "If a private authority signed it, set $env.SSL_CERT_FILE to that authority's certificate.",
                false => "Check that the server is running, and that the agent's --url is right.",
            };
            Fault::new(code, format!("{what} the model server at {}: {cause}", self.settings.url)).help(help)
        })?;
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

async fn body_of(mut response: Response, limit: usize, patience: Patience) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Ok(Ok(Some(bytes))) = patience.wait(response.chunk()).await
    {
        body.extend(bytes);
    }
    body
}
