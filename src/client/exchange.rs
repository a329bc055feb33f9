use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, Instant};

use super::connection::{ClientError, Connection, Step};
use super::frames::Frame;
use crate::abi::{Asking, Event, Request, RunStatus, UserAnswer};

/// How many frames are read ahead while an approval is open.
const MAX_BACKLOG: usize = 4096;

/// A `send` or `resume` in progress. It reads to the end of the stream, because `done` may be
/// missing or repeated and files change only after it, and then says how the request ended.
pub struct Exchange {
    connection: Connection,
    id: Option<String>,
    /// The run that the latest request for approval named.
    asking_run: String,
    /// A `resume` holds the errors and endings of past runs, which are not its own.
    is_replay: bool,
    has_done: bool,
    failure: Option<ClientError>,
    idle_limit: Option<Duration>,
    last_heard: Option<Instant>,
    /// What came while an approval was open.
    backlog: VecDeque<Result<Step, ClientError>>,
}

impl Exchange {
    pub fn start(socket: &Path, request: &Request, idle_limit: Option<Duration>) -> Result<Self, ClientError> {
        Ok(Self {
            connection: Connection::open(socket, request.encode()?)?,
            id: None,
            asking_run: String::new(),
            is_replay: matches!(request, Request::Resume { .. }),
            has_done: false,
            failure: None,
            idle_limit,
            last_heard: None,
            backlog: VecDeque::new(),
        })
    }

    /// The id that the server gave the run, once it has started.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// Whether the server has said that the run is over.
    pub fn is_over(&self) -> bool {
        self.has_done || self.failure.is_some()
    }

    /// `Step::End` means success. After it or an error, the stream is finished.
    pub fn next(&mut self, wait: Duration) -> Result<Step, ClientError> {
        self.backlog.pop_front().unwrap_or_else(|| self.read(wait))
    }

    fn read(&mut self, wait: Duration) -> Result<Step, ClientError> {
        // Silence counts from the first wait after a frame, so a slow consumer is not a slow agent.
        let silence = self.idle_limit.map(|limit| (limit, *self.last_heard.get_or_insert_with(Instant::now)));
        match self.connection.next(wait).map_err(|error| self.failure.take().unwrap_or(error))? {
            Step::Frame(frame) => Ok(Step::Frame(self.observe(frame))),
            Step::Idle => match silence.filter(|(limit, since)| since.elapsed() >= *limit) {
                None => Ok(Step::Idle),
                Some(_) if self.has_done && !self.is_replay => self.verdict(),
                Some((limit, _)) => Err(self.failure.take().unwrap_or(ClientError::Silent(limit))),
            },
            Step::End => self.verdict(),
        }
    }

    /// Reads ahead, and says whether the agent still waits for an answer to this request.
    pub fn awaits(&mut self, asking: &Asking) -> bool {
        let settles = |step: &Result<Step, ClientError>| match step {
            Ok(Step::Frame(frame)) => asking.is_settled_by(&frame.event),
            _ => true,
        };
        // The user's time to think is not the agent's silence.
        self.last_heard = None;
        while self.backlog.len() < MAX_BACKLOG && !self.backlog.iter().any(settles) {
            match self.read(Duration::from_millis(1)) {
                Ok(Step::Idle) => break,
                step => self.backlog.push_back(step),
            }
        }
        self.last_heard = None;
        !self.backlog.iter().any(settles)
    }

    pub fn answer(&mut self, asking: &Asking, answer: UserAnswer) {
        let request = Request::Approve { run: self.asking_run.clone(), id: asking.id().to_owned(), answer };
        // An id too long to send back leaves the request unanswered, which the server takes as a denial.
        self.connection.write(&request.encode().unwrap_or_default());
    }

    fn observe(&mut self, frame: Frame) -> Frame {
        self.last_heard = None;
        match &frame.event {
            Event::Error(_) if !self.is_replay || frame.run().is_none() => {
                // The frame that says why is worth more than a `done` that only says `error`.
                if matches!(self.failure, None | Some(ClientError::Ended(_))) {
                    self.failure = frame.refusal().or(self.failure.take());
                }
            }
            _ if self.is_replay => {}
            Event::Start { .. } if self.id.is_none() => self.id = frame.run(),
            Event::ApprovalRequest(_) | Event::Question(_) | Event::LentCall(_) => {
                self.asking_run = frame.run().unwrap_or_default()
            }
            Event::Done { status } => {
                self.has_done = true;
                if RunStatus::parse(status) != Some(RunStatus::Ok) {
                    self.failure.get_or_insert(ClientError::Ended(status.clone()));
                }
            }
            _ => {}
        }
        frame
    }

    fn verdict(&mut self) -> Result<Step, ClientError> {
        let is_whole = std::mem::replace(&mut self.has_done, true) || self.is_replay;
        match self.failure.take() {
            Some(failure) => Err(failure),
            None if is_whole => Ok(Step::End),
            None => Err(ClientError::Unfinished),
        }
    }
}
