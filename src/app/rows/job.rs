//! A job's requests: how many go at a time, what they may cost, and what comes of each.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;

use super::cache::{AnswerCache, AnswerKey};
use super::channel::Channel;
use super::round::{Round, RowFailure, RowOutcome, misfit};
use crate::abi::extension::{DEFAULT_JOBS, MAX_JOBS, MODEL, RowAnswer};
use crate::abi::{Failure, MAX_REQUEST_BYTES, Spending, file};
use crate::app::sink::Progress;
use crate::app::turn::{TICK, Turn};
use crate::app::{Caller, Error, Given, Place, Result, error, usage};
use crate::cost::{Cost, Dollars, Prices};
use crate::host::store::{BackendSettings, Definition, Root};
use crate::shape::Shape;
use crate::text::{counted, rounded};

const SERVER_JOBS: usize = 64;
const ASKS_FIRST_OVER: usize = 1000;
/// The first request goes alone for this long, which is enough for most servers to refuse a bad key.
const HEAD_START: Duration = Duration::from_millis(40);
/// If so many fail before any is answered, all would.
const HOPELESS: usize = 12;
const BYTES_PER_TOKEN: usize = 4;
/// A guess at a short answer, and at what a chat template adds.
const TOKENS_PER_REQUEST: usize = 20;
const SERVER_CONTEXT: usize = 16_000;
const CODING_CONTEXT: usize = 100_000;
const CACHED: &str = "The other answers so far are cached, so a rerun sends only what is missing.";

#[derive(Default)]
pub struct JobLimits {
    pub jobs: Option<Given<usize>>,
    pub token_budget: Option<Given<usize>>,
    pub skips_cache: bool,
    /// A row that fails is no reason to stop.
    pub keeps_going: bool,
}

/// What a job would do.
pub struct Forecast {
    pub rows: usize,
    pub requests: usize,
    /// Rows whose answers are in the cache.
    pub cached: usize,
    pub tokens: usize,
    /// `None` if the model or its price is not known.
    pub cost: Option<f64>,
    pub first_prompt: Option<String>,
}

pub struct RowJob {
    caller: Arc<dyn Caller>,
    turn: Turn,
    title: String,
    limits: JobLimits,
    jobs: usize,
    identity: String,
    /// In tokens.
    pub context: usize,
    cache: AnswerCache,
    prices: Prices,
    /// The one that would answer, as far as that is known before it has.
    model: Option<String>,
    /// It is opened for the first request.
    channel: Option<(Channel, Instant)>,
    progress: Box<dyn Progress>,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    rows: usize,
    asked: usize,
    cached: usize,
    failed: usize,
    /// Requests: all that are planned, and those that have ended.
    planned: usize,
    ended: usize,
    /// With a guess for each request whose server counted none.
    tokens: usize,
    spent: Spending,
    cost: Cost,
}

impl RowJob {
    /// `title` says what it does, for `agent runs`.
    pub fn new(caller: &dyn Caller, turn: Turn, title: String, limits: JobLimits) -> Result<Self> {
        if let Some(jobs) = limits.jobs.as_ref().filter(|jobs| !(1..=MAX_JOBS).contains(&jobs.item)) {
            return Err(error("--jobs is out of range", "here", jobs.place, format!("Give 1 to {MAX_JOBS}.")));
        }
        let (root, env) = (Root::new(turn.tree.layout.root.clone()), caller.exported_env()?);
        let definition = turn.runtime.has_extension().then(|| Definition::load(&root, &turn.agent.name)).transpose()?;
        let (usual_jobs, context, backend) =
            match definition.as_ref().map(|definition| (definition, &definition.backend)) {
                Some((_, BackendSettings::Chat(chat))) => (
                    SERVER_JOBS,
                    chat.context_tokens.unwrap_or(SERVER_CONTEXT),
                    json!([chat.url_in(&env), chat.header_env]),
                ),
                Some((own, BackendSettings::Acp { command })) => (
                    DEFAULT_JOBS,
                    CODING_CONTEXT,
                    json!([command, own.coding_preset().map(|preset| preset.own_model(&env))]),
                ),
                None => (1, SERVER_CONTEXT, json!(turn.tree.layout.root)),
            };
        let controls = [file::MODEL, file::SYSTEM].map(|name| turn.agent.control(name));
        let identity =
            json!([backend, controls, definition.as_ref().map(Definition::choices), turn.options.choices]).to_string();
        Ok(Self {
            jobs: limits.jobs.as_ref().filter(|_| definition.is_some()).map_or(usual_jobs, |jobs| jobs.item),
            cache: AnswerCache::open(caller, &turn.agent.name)?,
            progress: caller.progress(),
            prices: usage::prices(caller)?,
            model: likely_model(&turn, definition.as_ref()),
            caller: caller.share(),
            channel: None,
            tally: Tally::default(),
            turn,
            title,
            limits,
            identity,
            context,
        })
    }

    /// Looks up what is known already. It sends nothing.
    pub fn round(&mut self, task: &str, shape: Option<Shape>, subject: &str, texts: Vec<String>) -> Result<Round> {
        let mut round = Round::new(&self.identity, task, shape, subject, texts);
        if !self.limits.skips_cache {
            round.replies = self.cache.get_all(&round.keys)?.into_iter().map(|reply| reply.map(Ok)).collect();
        }
        round.unsent = (0..round.texts.len()).filter(|text| round.replies[*text].is_none()).collect();
        Ok(round)
    }

    pub fn forecast(&self, round: &Round) -> Forecast {
        let cost = |text: &usize| {
            let input = round.prompt_bytes(*text) / BYTES_PER_TOKEN + TOKENS_PER_REQUEST / 2;
            self.prices.estimate(&Spending::of_request(
                input as i64,
                0,
                TOKENS_PER_REQUEST as i64 / 2,
                self.model.clone(),
            ))
        };
        Forecast {
            rows: round.rows.len(),
            requests: round.unsent.len(),
            cached: round.rows.iter().filter(|text| round.replies[**text].is_some()).count(),
            tokens: round.unsent.iter().map(|text| guessed_tokens(round, *text)).sum(),
            cost: round.unsent.iter().try_fold(0.0, |sum, text| Some(sum + cost(text)?)),
            first_prompt: round.rows.first().map(|text| round.prompt(*text)),
        }
    }

    /// Takes a round on, once the user has agreed to a large one. `rows` is how many the whole job has.
    pub fn begin(&mut self, round: &Round, rows: usize) -> Result<()> {
        let Forecast { requests, cached, tokens, cost, .. } = self.forecast(round);
        if let Some(row) = round
            .rows
            .iter()
            .position(|text| round.prompt_bytes(*text) > MAX_REQUEST_BYTES)
            .filter(|_| !self.limits.keeps_going)
        {
            return Err(error(
                format!("Row {row} is over the 1 MiB limit of a request"),
                "nothing was sent",
                Place::Command,
                "Send less of it, with --columns.",
            ));
        }
        let question = || {
            format!(
                "That is {requests} requests to {}, of about {} tokens{}. Send them?",
                self.turn.agent.name,
                rounded(tokens as i64),
                cost.map(|cost| format!(" and {}", Dollars(cost))).unwrap_or_default()
            )
        };
        if requests > ASKS_FIRST_OVER && self.caller.confirm(&question())? == Some(false) {
            return Err(error(
                "The job was not started",
                "nothing was sent",
                Place::Command,
                "Try it on a few rows first, with `first 20`.",
            ));
        }
        (self.tally.rows, self.tally.planned, self.tally.cached) =
            (rows, self.tally.planned + requests, self.tally.cached + cached);

        Ok(())
    }

    /// Goes on until that row has its answer. With `ahead`, no more than so many texts after it are asked about.
    pub fn answer(&mut self, round: &mut Round, row: usize, ahead: Option<usize>) -> Result<RowOutcome> {
        loop {
            if let Some(answer) = round.answer(row) {
                self.tally.failed += usize::from(answer.is_err());
                return Ok(answer);
            }
            let last = ahead.map_or(usize::MAX, |ahead| round.rows[row] + ahead);
            self.advance(round, last).map_err(|problem| {
                let next_step = format!("{} {CACHED}", problem.next_step);
                if self.tally.ended > 0 && self.tally.tokens > 0 {
                    problem.with_next_step(next_step.trim_start())
                } else {
                    problem
                }
            })?;
        }
    }

    /// Every row's answer. A failure is an error, once the other rows are done, unless the job keeps going.
    pub fn answers(&mut self, round: &mut Round) -> Result<Vec<RowOutcome>> {
        let answers = (0..round.rows.len()).map(|row| self.answer(round, row, None)).collect::<Result<Vec<_>>>()?;
        match answers.iter().enumerate().find_map(|(row, answer)| Some((row, answer.as_ref().err()?))) {
            Some((row, failure)) if !self.limits.keeps_going => Err(self.failed(&format!("Row {row}"), failure)),
            _ => Ok(answers),
        }
    }

    /// For requests that are made again in another form.
    pub fn forget_failures(&mut self) {
        self.tally.failed = 0;
    }

    pub fn failed(&self, which: &str, failure: &RowFailure) -> Error {
        let others =
            if self.tally.failed > 1 { format!(", as did {} more", self.tally.failed - 1) } else { String::new() };
        let next_step = format!("{} {CACHED}", failure.next_step.as_deref().unwrap_or_default());
        error(
            format!("{which} failed{others}: {}", failure.reason),
            "no result",
            Place::Command,
            next_step.trim_start(),
        )
    }

    fn advance(&mut self, round: &mut Round, last: usize) -> Result<()> {
        if self.caller.stop().is_some() {
            return Err(Error::interrupted(""));
        }
        self.send_more(round, last)?;
        self.show_progress();
        let (mut landed, mut outcome) = (Vec::new(), Ok(()));
        let mut wait = if self.tally.asked == 1 { HEAD_START / 8 } else { TICK };
        while outcome.is_ok()
            && let Some((channel, _)) = &mut self.channel
        {
            outcome = match channel.next(&*self.caller, &self.turn, std::mem::take(&mut wait)) {
                Ok(Some(answer)) => self.take(round, answer, &mut landed),
                Ok(None) => break,
                Err(problem) => Err(problem),
            };
        }
        if !landed.is_empty() {
            self.cache.put_all(&landed)?;
        }
        outcome
    }

    fn send_more(&mut self, round: &mut Round, last: usize) -> Result<()> {
        let is_first_alone =
            self.tally.ended == 0 && self.channel.as_ref().is_none_or(|(_, opened)| opened.elapsed() < HEAD_START);
        while round.in_flight.len() < if is_first_alone { 1 } else { self.jobs }
            && let Some(text) = round.unsent.front().copied().filter(|text| *text <= last)
        {
            if let Some(Given { item: budget, place }) = self.limits.token_budget {
                let each =
                    self.tally.tokens.checked_div(self.tally.ended).unwrap_or(budget).max(guessed_tokens(round, text));
                if self.tally.tokens >= budget && round.in_flight.is_empty() {
                    let what =
                        format!("The token budget is spent, with {} left", counted(round.unsent.len(), "request"));
                    return Err(error(what, format!("{} were used", self.tally.tokens), place, "Raise it to go on."));
                }
                if self.tally.tokens + each * round.in_flight.len() >= budget {
                    break;
                }
            }
            round.unsent.pop_front();
            if round.prompt_bytes(text) > MAX_REQUEST_BYTES {
                round.replies[text] = Some(Err(RowFailure {
                    reason: "it is over the 1 MiB limit of a request".into(),
                    next_step: None,
                    is_too_long: true,
                }));
                continue;
            }
            self.tally.asked += 1;
            self.ask(round, text, round.prompt(text), false)?;
        }
        Ok(())
    }

    fn ask(&mut self, round: &mut Round, text: usize, prompt: String, is_repair: bool) -> Result<()> {
        let (channel, _) = match &mut self.channel {
            Some(open) => open,
            none => none.insert((Channel::open(&*self.caller, &self.turn, &self.title)?, Instant::now())),
        };
        round.in_flight.insert(text, is_repair);
        channel.ask(text, prompt, round.shape.is_some());
        Ok(())
    }

    fn take(&mut self, round: &mut Round, answer: RowAnswer, landed: &mut Vec<(AnswerKey, String)>) -> Result<()> {
        let RowAnswer { number: text, text: reply, failure, spent } = answer;
        let Some(is_repair) = round.in_flight.remove(&text) else { return Ok(()) };
        let guess = || failure.is_none().then(|| guessed_tokens(round, text) + reply.len() / BYTES_PER_TOKEN);
        self.tally.tokens += spent.total().map(|total| total as usize).or_else(guess).unwrap_or(0);
        self.tally.spent.add(&spent);
        self.tally.cost.add(&spent, &self.prices);
        let row = || round.rows.iter().position(|of| *of == text).unwrap_or(0);
        let reply = match (failure, round.read(&reply), &round.shape) {
            (Some(failure), ..) if stops_every_row(&failure) || self.is_hopeless(round) && !is_too_long(&failure) => {
                let what = format!("`{}` failed at row {}: {}", self.turn.agent.name, row(), failure.message);
                return Err(error(what, "the job was stopped", Place::Command, failure.help.unwrap_or_default()));
            }
            (Some(failure), ..) => {
                Err(RowFailure { is_too_long: is_too_long(&failure), reason: failure.message, next_step: failure.help })
            }
            (None, Err(mismatch), Some(shape)) if !is_repair => {
                let prompt = shape.repair_prompt(&round.prompt(text), &reply, &mismatch);
                return self.ask(round, text, prompt, true);
            }
            (None, Err(mismatch), _) => Err(misfit(&mismatch)),
            (None, Ok(_), _) => Ok(reply),
        };
        self.tally.ended += 1;
        landed.extend(reply.iter().map(|reply| (round.keys[text], reply.clone())));
        round.replies[text] = Some(reply);
        Ok(())
    }

    fn is_hopeless(&self, round: &Round) -> bool {
        !self.limits.keeps_going
            && self.tally.ended >= HOPELESS
            && self.tally.tokens == 0
            && !round.unsent.is_empty()
            && self.tally.cached == 0
    }

    fn show_progress(&mut self) {
        let Tally { planned, ended, tokens, cached, .. } = self.tally;
        let Some(rate) = self.channel.as_ref().map(|(_, opened)| ended as f64 / opened.elapsed().as_secs_f64()) else {
            return;
        };
        let left = if ended == 0 { String::new() } else { format!(", {:.0}s left", (planned - ended) as f64 / rate) };
        self.progress.show(
            cached + ended,
            cached + planned,
            &format!("rows, {rate:.1}/s, {} tokens{}{left}", rounded(tokens as i64), self.cost_so_far()),
        );
    }

    /// Ends the requests that are open, puts the job on record, and says what it came to.
    pub fn finish(&mut self, round: &mut Round, has_failed: bool) {
        let late = self.channel.take().map(|(channel, _)| channel.finish(has_failed)).unwrap_or_default();
        let is_sound = |answer: &RowAnswer| {
            answer.failure.is_none() && round.in_flight.contains_key(&answer.number) && round.read(&answer.text).is_ok()
        };
        let late: Vec<_> =
            late.into_iter().filter(is_sound).map(|answer| (round.keys[answer.number], answer.text)).collect();
        let _ = self.cache.put_all(&late);
        self.progress.make_way();
        let Tally { rows, asked, cached, failed, .. } = self.tally;
        let tokens =
            self.tally.spent.total().map(|total| format!(", {} tokens", rounded(total as i64))).unwrap_or_default();
        self.caller.warn(&format!(
            "{}: {asked} asked, {cached} cached, {failed} failed{tokens}{}.",
            counted(rows, "row"),
            self.cost_so_far()
        ));
    }

    fn cost_so_far(&self) -> String {
        self.tally.cost.in_words().map(|cost| format!(", {cost}")).unwrap_or_default()
    }

    /// For a job whose rows go to the screen as they come.
    pub fn hide_progress(&mut self) {
        self.progress = Box::new(crate::app::sink::Unattended);
    }
}

/// The job's choice, else the agent's own. A coding agent may leave it to its program.
fn likely_model(turn: &Turn, definition: Option<&Definition>) -> Option<String> {
    let mut choices = definition.map(Definition::choices).into_iter().flatten().chain(turn.options.choices.clone());
    let chosen = choices.rfind(|(name, _)| name == MODEL);
    chosen.and_then(|(_, model)| model.as_str().map(str::to_owned)).or_else(|| turn.agent.control(file::MODEL))
}

fn guessed_tokens(round: &Round, text: usize) -> usize {
    round.prompt_bytes(text) / BYTES_PER_TOKEN + TOKENS_PER_REQUEST
}

fn is_too_long(failure: &Failure) -> bool {
    failure.code.as_deref() == Some("EMSGSIZE")
}

/// A bad key, no credit, a server that is not there, or a wrong model or option. A model may also refuse one row.
fn stops_every_row(failure: &Failure) -> bool {
    let message = failure.message.to_lowercase();
    match failure.code.as_deref() {
        Some("EDQUOT" | "ENOENT" | "ECONNREFUSED" | "EINVAL" | "ENOSYS" | "EBUSY") => true,
        Some("EACCES") => !message.contains(" refused"),
        _ => ["credit balance", "usage limit", "quota", "api key", "api-key", "authenticat"]
            .iter()
            .any(|words| message.contains(words)),
    }
}
