use std::cell::{Cell, RefCell};
use std::io;

use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{oneshot, watch};

use super::store::{Ending, Opening, StoredSession};
use super::text::stamped;
use crate::abi::{Decision, Name};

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
    /// Whether the client that sent it can still answer an approval.
    attended: Cell<bool>,
    questions: RefCell<Vec<(String, oneshot::Sender<Decision>)>>,
}

#[derive(Default)]
struct Feed {
    lines: Vec<u8>,
    /// Where the approval requests lie. Only the client that can answer them gets them.
    requests: Vec<std::ops::Range<usize>>,
    ending: Option<Ending>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Viewer {
    Sender,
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
            attended: Cell::new(attended),
            questions: RefCell::default(),
        }
    }

    pub fn id(&self) -> &Name {
        &self.opening.run
    }

    pub fn is_in(&self, session: &Name) -> bool {
        self.session.as_ref().is_some_and(|own| own.name == *session)
    }

    pub fn show(&self, frame: Value) {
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
            let hidden = now.requests.iter().find(|request| viewer != Viewer::Sender && request.start >= sent);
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

    pub async fn halted(&self) -> Ending {
        let mut halt = self.halt.subscribe();
        halt.wait_for(Option::is_some).await.ok().and_then(|halt| halt.clone()).unwrap_or(Ending::Cancelled)
    }

    /// Shows an approval request. If nobody is left to answer, the receiver fails.
    pub fn ask(&self, id: &str, request: Value) -> oneshot::Receiver<Decision> {
        let (answer, decision) = oneshot::channel();
        if self.attended.get() {
            self.questions.borrow_mut().push((id.to_owned(), answer));
            self.feed.send_modify(|feed| {
                let start = feed.lines.len();
                feed.lines.extend(stamped(request, self.id()));
                feed.requests.push(start..feed.lines.len());
            });
        }
        decision
    }

    /// Takes a client's answer. One that matches no question denies them all, as in the ABI.
    pub fn answer(&self, answer: Option<(&str, Decision)>) {
        let mut questions = self.questions.borrow_mut();
        let asked = answer.and_then(|(id, decision)| Some((questions.iter().position(|open| open.0 == id)?, decision)));
        match asked {
            Some((position, decision)) => drop(questions.remove(position).1.send(decision)),
            None => questions.clear(),
        }
    }

    pub fn leave_unattended(&self) {
        self.attended.set(false);
        self.answer(None);
    }
}
