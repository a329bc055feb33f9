use std::cell::RefCell;
use std::time::Duration;

use reqwest::header::HeaderValue;
use serde_json::{Value, json};

use super::context::ChatContext;
use super::endpoint::{Credentials, Endpoint, NETWORK_VARIABLES};
use super::ollama;
use super::refusal::{RequestFailure, ServerRefusal};
use super::reply::WholeReply;
use super::server::ChatServer;
use super::throttle::Admission;
use super::tools::RequestedCall;
use crate::abi::Name;
use crate::abi::extension::{AgentOption, Env, MODEL, Offer, spelled};
use crate::host::backends::earlier_turns::BYTES_PER_TOKEN;
use crate::host::backends::{Backend, Eventually};
use crate::host::fault::{Fault, Result};
use crate::host::store::{ChatSettings, Definition, Ending, Root};
use crate::host::turn::HostTurn;
use crate::host::wire::clip;
use crate::presets::{Preset, Serves};

const DEFAULT_CONTEXT_TOKENS: usize = 16_000;
const MAX_RETRIES: u32 = 4;
const MOST_STEPS: usize = 20;
const QUERY_FIRST: &str = "You have seen only the first rows. Call the tool `query` before you answer.";
/// A request that is refused this often, while others are answered, is refused for what it is.
const MOST_TIMES_LIMITED: u32 = 20;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);
/// The fields of a request that the host can't work without.
const OWN_FIELDS: [&str; 2] = ["messages", "stream"];

pub struct ChatBackend {
    settings: ChatSettings,
    server: RefCell<Option<ChatServer>>,
}

impl Backend for ChatBackend {
    fn answer<'a>(&'a self, turn: &'a mut HostTurn) -> Eventually<'a, Result<Ending>> {
        let run = turn.run.clone();
        Box::pin(async move {
            tokio::select! {
                biased;
                ending = run.halted() => Ok(ending),
                answered = self.complete(turn) => answered.map(|()| Ending::Ok).map_err(|fault| with_install_line(fault, turn)),
            }
        })
    }

    fn offer<'a>(
        &'a self,
        _: &'a Root,
        definition: &'a Definition,
        _: &'a str,
        env: &'a Env,
    ) -> Eventually<'a, Result<Offer>> {
        Box::pin(async move {
            let choices = self.models(&self.server(&definition.model, env)?, definition, env).await?;
            let value = if definition.model.is_empty() { Value::Null } else { definition.model.as_str().into() };
            let model = AgentOption {
                option: MODEL.to_owned(),
                value,
                choices: choices.into_iter().map(Value::from).collect(),
            };
            let fields = definition.choices().into_iter().filter(|(field, _)| field != MODEL);
            let fields = fields.map(|(option, value)| AgentOption { option, value, choices: Vec::new() });
            Ok(Offer { options: std::iter::once(model).chain(fields).collect(), ..Offer::default() })
        })
    }
}

impl ChatBackend {
    pub fn new(settings: ChatSettings) -> Self {
        Self { settings, server: RefCell::default() }
    }

    async fn complete(&self, turn: &mut HostTurn) -> Result<()> {
        let credentials = self.settings.credentials(&turn.options.env)?;
        let mut server = self.chosen_server(turn).await?;
        let budget = self.settings.context_tokens.unwrap_or(DEFAULT_CONTEXT_TOKENS).min(server.context_limit);
        let mut context = ChatContext::build(turn, budget);
        if context.damaged_lines > 0 {
            turn.notice("Damaged lines of the history were left out. `agent messages` says which.")?;
        }
        let Some(lending) = turn.lending.clone() else {
            return self.ask(turn, &mut server, &mut context, &credentials).await.map(drop);
        };
        lending.most_result_bytes.update(|most| most.min(budget * BYTES_PER_TOKEN / 4));
        for step in 0..MOST_STEPS {
            let WholeReply { mut calls, held, .. } = self.ask(turn, &mut server, &mut context, &credentials).await?;
            match (held, calls.is_empty()) {
                (None, true) => return Ok(()),
                (Some(guess), true) if step == 0 => {
                    context.steps.extend([
                        json!({"role": "assistant", "content": guess}),
                        json!({"role": "user", "content": QUERY_FIRST}),
                    ]);
                    continue;
                }
                (Some(_), true) => return Err(cannot_call("it answered twice without a query")),
                (held, false) => turn.say(&held.unwrap_or_default())?,
            }
            let said = turn.answer.unstored().to_owned();
            turn.end_message()?;
            turn.options.must_query = false;
            calls
                .iter_mut()
                .filter(|call| call.id.is_empty())
                .for_each(|call| call.id = Name::fresh_call().to_string());
            context.steps.push(json!({"role": "assistant", "content": said, "tool_calls": Value::from_iter(calls.iter().map(RequestedCall::repeated))}));
            for call in calls {
                // A task of its own, so that a call has its result on record though the run is halted.
                let (lending, name, arguments) = (lending.clone(), call.name.clone(), call.parsed_arguments());
                let result =
                    tokio::task::spawn_local(async move { lending.call(Name::fresh_call(), &name, arguments).await })
                        .await
                        .unwrap_or_default();
                let content = if result.failed { format!("Error: {}", result.text) } else { result.text };
                context.steps.push(json!({"role": "tool", "tool_call_id": call.id, "content": content}));
            }
        }
        Err(turn.cut_short(&format!("at the limit of {MOST_STEPS} steps with tools")))
    }

    /// One reply, with as many tries as that takes.
    async fn ask(
        &self,
        turn: &mut HostTurn,
        server: &mut ChatServer,
        context: &mut ChatContext,
        credentials: &Credentials,
    ) -> Result<WholeReply> {
        let is_likely_ollama = turn.definition.preset().is_some_and(|preset| preset.name == "ollama");
        server.make_room(context.tokens(), is_likely_ollama, credentials).await?;
        let (mut retries, mut limited, throttle, shown) = (0, 0, server.throttle.clone(), turn.shown_bytes());
        let reply = loop {
            turn.session().map_or(Ok(()), |session| context.write_pack(session))?;
            let admission = if turn.options.is_one_of_many { Some(throttle.admit().await) } else { None };

            let refusal = match server.ask(turn, credentials, context).await {
                Ok(reply) => {
                    admission.into_iter().for_each(Admission::answered);
                    break reply;
                }
                // A server that is answering others has only had no room for this connection.
                Err(RequestFailure::Broken(fault))
                    if admission.is_some()
                        && fault.code == "ECONNREFUSED"
                        && retries < MAX_RETRIES
                        && self.is_answering() =>
                {
                    ServerRefusal::hung_up(&fault.message)
                }
                Err(RequestFailure::Broken(fault)) => return Err(fault),
                Err(RequestFailure::Refused(refusal)) => refusal,
            };
            let fault = refusal.explain(&turn.definition.name, &self.settings, credentials);
            if turn.shown_bytes() != shown {
                return Err(fault);
            } else if turn.lending.is_some() && context.steps.is_empty() && refusal.is_about_tools() {
                return Err(cannot_call(&fault.message));
            } else if refusal.is_overflow() && server.widen(context.tokens()) {
                continue;
            } else if refusal.is_overflow() && context.history_tokens > 0 {
                let budget = shrink(server, context, &refusal);
                *context = context.within(turn, budget);
            } else if refusal.mentions("stream_options") && !server.refuses_usage {
                server.refuses_usage = true;
            } else if refusal.may_be_about_schema()
                && server.relax_schema(turn.options.schema.as_ref(), refusal.may_be_about_strictness())
            {
                continue;
            } else if let Some(admission) = admission.filter(|_| refusal.is_rate_limit()) {
                let Some(pause) = admission.refused(refusal.retry_after) else {
                    return Err(Fault { code: "EBUSY".to_owned(), ..fault });
                };
                limited += 1;
                if limited > MOST_TIMES_LIMITED {
                    return Err(fault);
                }
                turn.notice(&format!("Trying again in {:.1}s: {fault}", pause.as_secs_f32()))?;
            } else if refusal.is_passing() && retries < MAX_RETRIES {
                wait_to_retry(turn, &refusal, fault, retries).await?;
                retries += 1;
            } else {
                return Err(fault);
            }
        };
        // Another server may drop what does not fit, and then says how much it read.
        let is_cut = |read: &usize| server.is_ollama != Some(true) && (512..context.fewest_tokens()).contains(read);
        if let Some(read) = reply.read_tokens.and_then(|read| usize::try_from(read).ok()).filter(is_cut) {
            server.context_limit = read / 4 * 3;
            self.server.replace(Some(server.clone()));
            let message = format!(
                "the server read only {read} tokens of about {}, and dropped the rest of the prompt",
                context.tokens()
            );
            return Err(Fault::new("EMSGSIZE", message).help("Raise the server's context size, or send less."));
        }
        (server.opens_thinking, server.has_answered) = (turn.has_retracted, true);
        self.server.replace(Some(server.clone()));
        Ok(reply)
    }

    fn is_answering(&self) -> bool {
        self.server
            .borrow()
            .as_ref()
            .is_some_and(|server| server.has_answered && server.patience.heard.get().elapsed() < MAX_RETRY_DELAY)
    }

    /// The server for the run's model. One that the run chose must be on offer, if the server lists any.
    async fn chosen_server(&self, turn: &HostTurn) -> Result<ChatServer> {
        let (choices, definition, env) = (turn.choices(), &turn.definition, &turn.options.env);
        if let Some(field) = OWN_FIELDS.iter().find(|field| choices.contains_key(**field)) {
            return Err(
                Fault::invalid(format!("`{field}` can't be an option, since the host sets it")).help("Leave it out.")
            );
        }
        let model = choices.get(MODEL).map_or_else(|| definition.model.clone(), spelled);
        let server = self.server(&model, env)?;
        let (problem, offered) = if model.is_empty() {
            (format!("`{}` has no model yet", definition.name), self.models(&server, definition, env).await?)
        } else if model != definition.model
            && !server.has_answered
            && let Ok(offered) = self.models(&server, definition, env).await
            && !is_among(&model, &offered)
        {
            (format!("the server has no model `{model}`"), offered)
        } else {
            return Ok(server);
        };
        let list = if offered.is_empty() {
            "The server lists no models.".to_owned()
        } else {
            format!("The server has {}.", clip(&offered.join(", "), 2000))
        };
        Err(Fault::invalid(problem).help(format!(
            "{list}\nChoose one with --model, on this send or in `agent add {} --force`.",
            definition.name
        )))
    }

    async fn models(&self, server: &ChatServer, definition: &Definition, env: &Env) -> Result<Vec<String>> {
        let credentials = self.settings.credentials(env)?;
        server.models(&credentials).await.map_err(|failure| match failure {
            RequestFailure::Broken(fault) => fault,
            RequestFailure::Refused(refusal) => refusal.explain(&definition.name, &self.settings, &credentials),
        })
    }

    fn server(&self, model: &str, env: &Env) -> Result<ChatServer> {
        let mut route = env.clone();
        route.retain(|name, _| NETWORK_VARIABLES.contains(&name.as_str()));
        let settings = ChatSettings { url: self.settings.url_in(env), ..self.settings.clone() };
        let identity = (Endpoint::parse(&settings.url)?, model.to_owned(), route);
        if let Some(known) = self.server.borrow().as_ref().filter(|known| known.identity == identity) {
            return Ok(known.clone());
        }
        let server = ChatServer::new(identity, settings)?;
        self.server.replace(Some(server.clone()));
        Ok(server)
    }
}

fn cannot_call(how: &str) -> Fault {
    Fault::new("ENOSYS", format!("the model can't call the tools that it was lent: {how}"))
        .help("Choose a model that can, or use `agent reduce`, which needs none. A conversation keeps its tables, so --new starts one without.")
}

/// Ollama leaves out the tag `latest`, Gemini lists a prefix that it does not need, and OpenRouter takes variants after a colon that it does not list.
fn is_among(model: &str, offered: &[String]) -> bool {
    let is_it = |listed: &String| {
        listed == model
            || listed.strip_prefix("models/") == Some(model)
            || listed.strip_suffix(":latest") == Some(model)
            || model.rsplit_once(':').is_some_and(|(base, _)| base == listed)
    };
    offered.is_empty() || offered.iter().any(is_it)
}

/// The budget for the next try, after a prompt that was too long.
fn shrink(server: &mut ChatServer, context: &ChatContext, refusal: &ServerRefusal) -> usize {
    let halved = context.tokens() - context.history_tokens.div_ceil(2);
    let with_room_to_answer = refusal.context_size.map(|size| size / 4 * 3);
    let budget = with_room_to_answer.filter(|size| *size < context.tokens()).unwrap_or(halved);
    server.context_limit = with_room_to_answer.map_or(budget, |size| size.min(budget.max(size / 2)));
    budget
}

async fn wait_to_retry(turn: &HostTurn, refusal: &ServerRefusal, fault: Fault, retries: u32) -> Result<()> {
    let delay = refusal.retry_after.unwrap_or(Duration::from_millis(500 << retries));
    if delay > MAX_RETRY_DELAY {
        return Err(fault.help(format!("The server asks for a wait of {} seconds.", delay.as_secs())));
    }
    turn.notice(&format!("Trying again in {:.1}s: {fault}", delay.as_secs_f32()))?;
    tokio::time::sleep(delay).await;
    Ok(())
}

fn with_install_line(fault: Fault, turn: &HostTurn) -> Fault {
    match turn.definition.preset().and_then(|preset| preset.program).filter(|_| fault.code == "ECONNREFUSED") {
        Some((program, install)) => {
            fault.help(format!("Start it with `{program} serve`. If it is not installed: {install}"))
        }
        None => fault,
    }
}

impl ChatSettings {
    /// Ollama's usual address gives way to `$OLLAMA_HOST`.
    pub fn url_in(&self, env: &Env) -> String {
        let is_usual = matches!(Preset::named("ollama"), Some(Preset { serves: Serves::Chat { url, .. }, .. }) if *url == self.url);
        env.get("OLLAMA_HOST")
            .filter(|host| is_usual && !host.trim().is_empty())
            .map_or(self.url.clone(), |host| ollama::url_of(host))
    }

    /// The variables that it names.
    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.key_env.iter().chain(self.header_env.values())
    }

    pub fn credentials(&self, env: &Env) -> Result<Credentials> {
        let value = |name: &String| {
            let fault = |problem| {
                Fault::new("EACCES", format!("$env.{name} {problem}"))
                    .help("Set it to the server's key, and try again.")
            };
            match env.get(name).map(|key| key.trim()) {
                None | Some("") => Err(fault("is not set")),
                Some(key) if HeaderValue::from_str(key).is_err() => Err(fault("holds characters that no key has")),
                Some(key) => Ok(key.to_owned()),
            }
        };
        let headers = self.header_env.iter().map(|(header, name)| Ok((header.clone(), value(name)?)));
        Ok(Credentials { key: self.key_env.as_ref().map(value).transpose()?, headers: headers.collect::<Result<_>>()? })
    }
}
