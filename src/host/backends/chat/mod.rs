//! The chat back end: any server that speaks OpenAI's chat completions.

mod context;
mod endpoint;
mod failure;
mod refusal;
mod reply;
mod sse;
mod think;

use std::cell::RefCell;
use std::time::Duration;

use context::{ChatContext, ChatMessage};
pub use endpoint::{Endpoint, NETWORK_VARIABLES};
use failure::{Patience, RequestFailure, cause};
use refusal::ServerRefusal;
use reqwest::Client;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use serde::Serialize;
use serde_json::{Value, json};

use super::backend::{Backend, Eventually};
use crate::abi::extension::Env;
use crate::host::fault::{Fault, Result};
use crate::host::store::{ChatSettings, Ending};
use crate::host::turn::HostTurn;

const DEFAULT_CONTEXT_TOKENS: usize = 16_000;
/// A large prompt can take a CPU minutes before the first token.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(300);
const MAX_RETRIES: u32 = 4;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);

pub struct ChatBackend {
    settings: ChatSettings,
    server: RefCell<Option<ChatServer>>,
}

/// A connection pool, and what its server has been found to refuse.
#[derive(Clone)]
struct ChatServer {
    /// What it was made for. When that changes, everything is learnt again.
    identity: (Endpoint, String, Env),
    client: Client,
    context_limit: usize,
    refuses_usage: bool,
    refused_schema: Option<Value>,
}

#[derive(Serialize)]
struct ChatRequest<'a> {
    model: &'a str,
    messages: &'a [ChatMessage],
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Value>,
}

impl Backend for ChatBackend {
    fn answer<'a>(&'a self, turn: &'a mut HostTurn) -> Eventually<'a, Result<Ending>> {
        let run = turn.run.clone();
        Box::pin(async move {
            tokio::select! {
                biased;
                ending = run.halted() => Ok(ending),
                answered = self.complete(turn) => answered.map(|()| Ending::Ok),
            }
        })
    }
}

impl ChatBackend {
    pub fn new(settings: ChatSettings) -> Self {
        Self { settings, server: RefCell::default() }
    }

    async fn complete(&self, turn: &mut HostTurn) -> Result<()> {
        let settings = &self.settings;
        let key = settings.key(&turn.options.env)?;
        let mut server = self.server(turn, settings)?;
        let mut budget = settings.context_tokens.unwrap_or(DEFAULT_CONTEXT_TOKENS).min(server.context_limit);
        let mut retries = 0;
        let mut context = ChatContext::build(turn, budget);
        if context.damaged_lines > 0 {
            turn.notice("Damaged lines of the history were left out. `agent messages` says which.")?;
        }
        loop {
            turn.session().map_or(Ok(()), |session| context.write_pack(session))?;
            let refusal = match server.ask(turn, settings, key.as_deref(), &context).await {
                Ok(()) => break,
                Err(RequestFailure::Broken(fault)) => return Err(fault),
                Err(RequestFailure::Refused(refusal)) => refusal,
            };
            let mut fault = refusal.explain(&turn.definition.name, settings, key.as_deref());
            if turn.has_shown_text() {
                return Err(fault);
            } else if refusal.is_busy() && retries < MAX_RETRIES {
                let delay = refusal.retry_after.unwrap_or(Duration::from_millis(500 << retries));
                if delay > MAX_RETRY_DELAY {
                    fault.help = Some(format!("The server asks for a wait of {} seconds.", delay.as_secs()));
                    return Err(fault);
                }
                retries += 1;
                turn.notice(&format!("Trying again in {:.1}s: {fault}", delay.as_secs_f32()))?;
                tokio::time::sleep(delay).await;
            } else if refusal.is_overflow() {
                if context.history_tokens == 0 {
                    return Err(fault);
                }
                let halved = context.tokens() - context.history_tokens.div_ceil(2);
                let with_room_to_answer = refusal.context_size.map(|size| size / 4 * 3);
                budget = with_room_to_answer.filter(|size| *size < context.tokens()).unwrap_or(halved);
                server.context_limit = with_room_to_answer.map_or(budget, |size| size.min(budget.max(size / 2)));
                context = ChatContext::build(turn, budget);
            } else if refusal.mentions("stream_options") && !server.refuses_usage {
                server.refuses_usage = true;
            } else if refusal.is_bad_request() && server.schema(turn).is_some() {
                server.refused_schema.clone_from(&turn.options.schema);
            } else {
                return Err(fault);
            }
        }
        self.server.replace(Some(server));
        Ok(())
    }

    fn server(&self, turn: &HostTurn, settings: &ChatSettings) -> Result<ChatServer> {
        let mut route = turn.options.env.clone();
        route.retain(|name, _| NETWORK_VARIABLES.contains(&name.as_str()));
        let identity = (Endpoint::parse(&settings.url)?, turn.definition.model.clone(), route);
        if let Some(known) = self.server.borrow().as_ref().filter(|known| known.identity == identity) {
            return Ok(known.clone());
        }
        let client = identity.0.client(&identity.2)?;
        let server =
            ChatServer { identity, client, context_limit: usize::MAX, refuses_usage: false, refused_schema: None };
        self.server.replace(Some(server.clone()));
        Ok(server)
    }
}

impl ChatServer {
    fn schema<'a>(&self, turn: &'a HostTurn) -> Option<&'a Value> {
        turn.options.schema.as_ref().filter(|schema| self.refused_schema.as_ref() != Some(schema))
    }

    async fn ask(
        &self,
        turn: &mut HostTurn,
        settings: &ChatSettings,
        key: Option<&str>,
        context: &ChatContext,
    ) -> Result<(), RequestFailure> {
        let format = |schema| json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
        let body = ChatRequest {
            model: &turn.definition.model,
            messages: &context.messages,
            stream: true,
            stream_options: (!self.refuses_usage).then(|| json!({"include_usage": true})),
            response_format: self.schema(turn).map(format),
        };
        let mut request = (self.client.post(self.identity.0.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "text/event-stream, application/json")
            .body(serde_json::to_vec(&body).unwrap_or_default());
        if let Some(key) = key {
            request = request.bearer_auth(key);
        }
        let patience = Patience(settings.timeout_ms.map_or(DEFAULT_PATIENCE, Duration::from_millis));
        let mut response = patience.wait(request.send()).await?.map_err(|error| {
            let (code, what) = if error.is_connect() { ("ECONNREFUSED", "can't reach") } else { ("EIO", "lost") };
            let cause = cause(&error);
            let help = match cause.contains("certificate") {
                true => "If a private authority signed it, set $env.SSL_CERT_FILE to that authority's certificate.",
                false => "Check that the server is running, and that the agent's --url is right.",
            };
            Fault::new(code, format!("{what} the model server at {}: {cause}", settings.url)).help(help)
        })?;
        if response.status().is_success() {
            return reply::read(response, turn, patience).await;
        }
        let mut reason = Vec::new();
        while reason.len() < 64 << 10
            && let Ok(Ok(Some(bytes))) = patience.wait(response.chunk()).await
        {
            reason.extend(bytes);
        }
        Err(RequestFailure::Refused(ServerRefusal::from_response(response.status(), response.headers(), &reason)))
    }
}

impl ChatSettings {
    /// The key, if the agent needs one.
    pub fn key(&self, env: &Env) -> Result<Option<String>> {
        let Some(name) = &self.key_env else { return Ok(None) };
        let fault = |problem| {
            Fault::new("EACCES", format!("$env.{name} {problem}")).help("Set it to the server's key, and try again.")
        };
        match env.get(name).map(|key| key.trim()) {
            None | Some("") => Err(fault("is not set")),
            Some(key) if HeaderValue::from_str(key).is_err() => Err(fault("holds characters that no key has")),
            Some(key) => Ok(Some(key.to_owned())),
        }
    }
}
