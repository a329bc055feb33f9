//! How a job's prompts reach the agent: all on one connection to the local host, or one by one to CortexFS.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::abi::extension::{RowAnswer, RowRequest};
use crate::abi::{Event, Failure, Name, Request, Scope, SendRequest};
use crate::app::sink::Unattended;
use crate::app::turn::{TICK, Turn, explain};
use crate::app::{Caller, Result};
use crate::client::{ClientError, Connection, Step};

/// The host ends the requests that are open before it puts the job on record.
const RECORD_WAIT: Duration = Duration::from_secs(8);

pub enum Channel {
    Hosted(Box<Connection>),
    OneByOne(VecDeque<(usize, String)>),
}

impl Channel {
    /// `title` stands as the prompt of the job's run.
    pub fn open(caller: &dyn Caller, turn: &Turn, title: &str) -> Result<Self> {
        let Some(options) = turn.runtime.prepare(caller, &turn.agent, turn.options.clone())? else {
            return Ok(Self::OneByOne(VecDeque::new()));
        };
        let (session, cwd) = (turn.session.clone(), Some(turn.cwd.clone()));
        let request = SendRequest {
            id: Name::fresh_run(),
            session,
            scope: Scope::Private,
            cwd,
            input: title.to_owned(),
            ext: Some(options),
        };
        let line = Request::Rows(request.into()).encode().map_err(ClientError::from);
        let connection = line.and_then(|line| Connection::open(&turn.agent.socket, line));
        connection
            .map(|connection| Self::Hosted(connection.into()))
            .map_err(|problem| explain(problem, &turn.agent, turn.place))
    }

    pub fn ask(&mut self, number: usize, prompt: String, is_typed: bool) {
        match self {
            Self::Hosted(connection) => connection.write(&line(&RowRequest::Ask { number, prompt, is_typed })),
            Self::OneByOne(prompts) => prompts.push_back((number, prompt)),
        }
    }

    /// With no `wait`, it gives only an answer that has been read already.
    pub fn next(&mut self, caller: &dyn Caller, turn: &Turn, wait: Duration) -> Result<Option<RowAnswer>> {
        let connection = match self {
            Self::Hosted(connection) => connection,
            Self::OneByOne(_) if wait.is_zero() => return Ok(None),
            Self::OneByOne(prompts) => {
                return prompts.pop_front().map(|(number, prompt)| send(caller, turn, number, &prompt)).transpose();
            }
        };
        let problem = match connection.next(wait) {
            Ok(Step::Idle) => return Ok(None),
            Ok(Step::Frame(frame)) => match (&frame.event, serde_json::from_str(&frame.line)) {
                (Event::Done { status }, _) => ClientError::Ended(status.clone()),
                (_, Ok(answer)) => return Ok(Some(answer)),
                _ => frame.refusal().unwrap_or(ClientError::Unfinished),
            },
            Ok(Step::End) => ClientError::Unfinished,
            Err(problem) => problem,
        };
        Err(explain(problem, &turn.agent, turn.place))
    }

    /// Waits for the job to be on record, and gives the answers that came meanwhile.
    pub fn finish(self, has_failed: bool) -> Vec<RowAnswer> {
        let (Self::Hosted(mut connection), mut late, began) = (self, Vec::new(), Instant::now()) else {
            return Vec::new();
        };
        connection.write(&line(&RowRequest::Finish { has_failed }));
        while began.elapsed() < RECORD_WAIT {
            match connection.next(TICK) {
                Ok(Step::Frame(frame)) => late.extend(serde_json::from_str::<RowAnswer>(&frame.line)),
                Ok(Step::Idle) => {}
                Ok(Step::End) | Err(_) => break,
            }
        }
        late
    }
}

fn line(request: &RowRequest) -> Vec<u8> {
    let mut line = serde_json::to_vec(request).unwrap_or_default();
    line.push(b'\n');
    line
}

/// A temp run has no history, and each of its requests for a tool is denied.
fn send(caller: &dyn Caller, turn: &Turn, number: usize, prompt: &str) -> Result<RowAnswer> {
    let mut alone = turn.clone();
    (alone.scope, alone.session) = (Scope::Temp, Name::fresh_session());
    let (mut reply, mut answer) = (alone.send(caller, prompt)?, RowAnswer { number, ..RowAnswer::default() });
    loop {
        match reply.next_frame(&mut Unattended).map(|frame| frame.map(|frame| frame.event)) {
            Ok(Some(Event::Usage(spent))) => answer.spent.add(&spent),
            Ok(Some(_)) => {}
            Ok(None) => return Ok(RowAnswer { text: reply.text().to_owned(), ..answer }),
            Err(problem) if problem.is_interrupt => return Err(problem),
            Err(problem) => {
                return Ok(RowAnswer {
                    failure: Some(Failure { message: problem.what, ..Failure::default() }),
                    ..answer
                });
            }
        }
    }
}
