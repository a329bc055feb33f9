use std::cell::{Cell, RefCell};
use std::io;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{oneshot, watch};

use super::store::{Ending, Opening, StoredSession};
use super::wire::stamped;
use crate::abi::{Decision, Event, Name};

/// A run from its acceptance to its `done`, as clients see it.
///
/// Its frames are kept, and each client reads them at its own pace. So one that is slow, late or
/// gone changes nothing for the run.
pub struct LiveRun {
    pub opening: Opening,
    /// None for a `temp` run.
    pub session: Option<StoredSession>,
    /// How long `events.jsonl` was when the run began. What follows is in the frames too.
    pub events_before: Cell<Option<u64>>,
    feed: watch::Sender<Feed>,
    halt: watch::Sender<Option<Ending>>,
    /// How many clients can answer an approval: the one that sent it, and those that watch it.
    attendants: Cell<usize>,
    questions: RefCell<Vec<(String, oneshot::Sender<UserAnswer>)>>,
}

/// A client's answer to an approval request.
pub struct UserAnswer {
    pub decision: Decision,
    pub message: Option<String>,
    /// The client had nobody to ask.
    pub is_unattended: bool,
}

#[derive(Default)]
struct Feed {
    lines: Vec<u8>,
    /// Where the approval requests lie, and their ids. Only a client that can answer one gets it.
    requests: Vec<(std::ops::Range<usize>, String)>,
    ending: Option<Ending>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Viewer {
    Sender,
    /// It is shown the requests that are still open.
    Watcher,
    Follower,
    /// A follower that has had the `start` frame.
    FollowerAfterStart,
}

impl LiveRun {
    pub fn new(opening: Opening, session: Option<StoredSession>, attended: bool) -> Self {
        Self {
            feed: watch::Sender::new(Feed { lines: opening.start(), ..Feed::default() }),
            opening,
            session,
            events_before: Cell::new(None),
            halt: watch::Sender::new(None),
            attendants: Cell::new(attended.into()),
            questions: RefCell::default(),
        }
    }

    pub fn id(&self) -> &Name {
        &self.opening.run
    }

    pub fn is_in(&self, session: &Name) -> bool {
        self.session.as_ref().is_some_and(|own| own.name == *session)
    }

    pub fn show(&self, frame: &Event) {
        self.feed.send_modify(|feed| feed.lines.extend(stamped(frame, self.id())));
    }

    pub fn bytes_shown(&self) -> usize {
        self.feed.borrow().lines.len()
    }

    pub fn close(&self, ending: Ending) {
        self.feed.send_modify(|feed| {
            feed.lines.extend(ending.lines(self.id()));
            feed.ending = Some(ending);
        });
    }

    pub async fn ended(&self) -> Ending {
        let mut feed = self.feed.subscribe();
        let ending = feed.wait_for(|feed| feed.ending.is_some()).await.ok().and_then(|feed| feed.ending.clone());
        ending.unwrap_or_else(Ending::interrupted)
    }

    /// Writes the frames so far, and then each new one, through `done`.
    pub async fn stream(&self, client: &mut (impl AsyncWrite + Unpin), viewer: Viewer) -> io::Result<()> {
        let mut feed = self.feed.subscribe();
        let mut sent = match viewer {
            Viewer::FollowerAfterStart => memchr::memchr(b'\n', &feed.borrow().lines).map_or(0, |end| end + 1),
            _ => 0,
        };
        while let Ok(now) = feed.wait_for(|feed| sent < feed.lines.len() || feed.ending.is_some()).await {
            if sent == now.lines.len() {
                break;
            }
            let is_shown = |id: &str| viewer == Viewer::Sender || viewer == Viewer::Watcher && self.is_asking(id);
            let mut hidden = now.requests.iter().filter(|(request, id)| request.start >= sent && !is_shown(id));
            let hidden = hidden.next().map(|(request, _)| request);
            let (end, next) = hidden.map_or((now.lines.len(), now.lines.len()), |request| (request.start, request.end));
            let block = now.lines[sent..end.min(sent + (256 << 10))].to_vec();
            sent = if sent + block.len() == end { next } else { sent + block.len() };
            drop(now);
            client.write_all(&block).await?;
        }
        Ok(())
    }

    /// Asks the run to end this way. The first such request stands, and gives true.
    pub fn halt(&self, ending: Ending) -> bool {
        self.halt.send_if_modified(|halt| halt.is_none() && halt.replace(ending).is_none())
    }

    pub fn is_halted(&self) -> bool {
        self.halt.borrow().is_some()
    }

    pub async fn halted(&self) -> Ending {
        let mut halt = self.halt.subscribe();
        halt.wait_for(Option::is_some).await.ok().and_then(|halt| halt.clone()).unwrap_or(Ending::Cancelled)
    }

    /// Shows an approval request. If nobody is left to answer, the receiver fails.
    pub fn ask(&self, id: &str, request: &Event) -> oneshot::Receiver<UserAnswer> {
        let (answer, verdict) = oneshot::channel();
        if self.attendants.get() > 0 {
            self.questions.borrow_mut().push((id.to_owned(), answer));
            self.feed.send_modify(|feed| {
                let start = feed.lines.len();
                feed.lines.extend(stamped(request, self.id()));
                feed.requests.push((start..feed.lines.len(), id.to_owned()));
            });
        }
        verdict
    }

    fn is_asking(&self, id: &str) -> bool {
        self.questions.borrow().iter().any(|(open, _)| open == id)
    }

    /// Takes a client's answer. One that matches no question denies them all, as in the ABI, unless another
    /// client may just have been quicker.
    pub fn answer(&self, answer: Option<(&str, UserAnswer)>) {
        let mut questions = self.questions.borrow_mut();
        match answer.and_then(|(id, verdict)| Some((questions.iter().position(|open| open.0 == id)?, verdict))) {
            Some((position, verdict)) => drop(questions.remove(position).1.send(verdict)),
            None if self.attendants.get() > 1 => {}
            None => questions.clear(),
        }
    }

    pub fn add_attendant(&self) {
        self.attendants.update(|count| count + 1);
    }

    pub fn lose_attendant(&self) {
        self.attendants.update(|count| count.saturating_sub(1));
        if self.attendants.get() == 0 {
            self.questions.borrow_mut().clear();
        }
    }
}
