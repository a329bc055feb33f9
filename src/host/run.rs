use std::cell::Cell;
use std::io;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot, watch};

use super::asking::{OpenRequests, Ticket};
use super::fault::Result;
use super::store::{Ending, InboxFile, Opening, StoredSession};
use super::wire::stamped;
use crate::abi::{Asking, Event, Message, Name};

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
    pub requests: OpenRequests,
    steering: mpsc::UnboundedSender<Steering>,
}

/// A message for a run that is going. Dropping it says that the agent did not take it.
pub struct Steering {
    pub text: String,
    pub taken: oneshot::Sender<()>,
}

#[derive(Default)]
struct Feed {
    lines: Vec<u8>,
    /// Where the requests and questions lie. Only a client that can answer one gets it.
    requests: Vec<(std::ops::Range<usize>, Ticket)>,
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
    pub fn new(
        opening: Opening,
        session: Option<StoredSession>,
        requests: OpenRequests,
        steering: mpsc::UnboundedSender<Steering>,
    ) -> Self {
        Self {
            feed: watch::Sender::new(Feed { lines: opening.start(), ..Feed::default() }),
            opening,
            session,
            events_before: Cell::new(None),
            halt: watch::Sender::new(None),
            requests,
            steering,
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

    /// Stores an event, then shows it.
    pub fn record(&self, frame: &Event) -> Result<()> {
        self.store(frame).map(|()| self.show(frame))
    }

    pub fn store(&self, frame: &Event) -> Result<()> {
        self.session.as_ref().map_or(Ok(()), |session| session.events().append(&stamped(frame, self.id())))
    }

    pub fn add_message(&self, message: Message) -> Result<()> {
        self.session.as_ref().map_or(Ok(()), |session| session.add_message(self.id(), message.clone()))?;
        self.show(&Event::Message(message.into()));
        Ok(())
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
            let is_shown =
                |ticket| viewer == Viewer::Sender || viewer == Viewer::Watcher && self.requests.is_unanswered(ticket);
            let mut hidden =
                now.requests.iter().filter(|(request, ticket)| request.start >= sent && !is_shown(*ticket));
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

    /// Shows a request or a question to those who can answer it.
    pub fn ask(&self, asking: &Asking, listed: Option<InboxFile>) -> Ticket {
        let ticket = self.requests.add(asking.id(), listed);
        if self.requests.is_unanswered(ticket) {
            self.feed.send_modify(|feed| {
                let start = feed.lines.len();
                feed.lines.extend(stamped(&asking.event(), self.id()));
                feed.requests.push((start..feed.lines.len(), ticket));
            });
        }
        ticket
    }

    /// Whether the agent took the message into this run.
    pub async fn steer(&self, text: String) -> bool {
        let (taken, answer) = oneshot::channel();
        self.steering.send(Steering { text, taken }).is_ok() && answer.await.is_ok()
    }
}
