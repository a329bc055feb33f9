//! A run's requests and questions, from when they are asked until their answers are taken.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::jobs::JobSlot;
use super::store::InboxFile;
use crate::abi::{Name, UserAnswer};

/// After this long in the inbox, a request is refused.
const PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

/// Tells a request from all others of its run. An agent's own ids may repeat.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ticket(usize);

pub struct OpenRequests {
    open: watch::Sender<Vec<OpenRequest>>,
    count: Cell<usize>,
    /// How many clients can answer: the one that sent the run, and those that watch it.
    attendants: Cell<usize>,
    /// A child's.
    slot: Option<Rc<JobSlot>>,
}

struct OpenRequest {
    ticket: Ticket,
    id: String,
    /// With one, it waits though no client is there.
    listed: Option<InboxFile>,
    expires: Option<Instant>,
    answer: Option<UserAnswer>,
}

impl OpenRequest {
    fn settle(&mut self, answer: UserAnswer) {
        self.listed = None;
        self.answer.get_or_insert(answer);
    }
}

impl OpenRequests {
    pub fn new(is_attended: bool, slot: Option<Rc<JobSlot>>) -> Self {
        Self { open: watch::Sender::default(), count: Cell::new(0), attendants: Cell::new(is_attended.into()), slot }
    }

    pub fn add(&self, id: &str, listed: Option<InboxFile>) -> Ticket {
        let ticket = Ticket(self.count.replace(self.count.get() + 1));
        let expires = listed.is_some().then(|| Instant::now() + PATIENCE);
        let answer = (listed.is_none() && self.attendants.get() == 0).then(UserAnswer::of_nobody);
        self.change(|open| open.push(OpenRequest { ticket, id: id.to_owned(), listed, expires, answer }));
        ticket
    }

    fn change(&self, change: impl FnOnce(&mut Vec<OpenRequest>)) {
        self.open.send_modify(change);
        self.slot.iter().for_each(|slot| slot.set_waiting(self.is_waiting()));
    }

    pub fn is_waiting(&self) -> bool {
        !self.open.borrow().is_empty()
    }

    /// Returns once [`Self::is_waiting`] gives this.
    pub async fn until_waiting_is(&self, is_waiting: bool) {
        let _ = self.open.subscribe().wait_for(|open| open.is_empty() != is_waiting).await;
    }

    pub fn is_unanswered(&self, ticket: Ticket) -> bool {
        self.open.borrow().iter().any(|request| request.ticket == ticket && request.answer.is_none())
    }

    /// The first answer to one of these. None is lost if the wait is dropped.
    pub async fn answered(&self, tickets: &[Ticket]) -> (Ticket, UserAnswer) {
        let is_meant = |request: &&OpenRequest| tickets.contains(&request.ticket);
        let mut changes = self.open.subscribe();
        loop {
            let found = changes
                .borrow_and_update()
                .iter()
                .filter(is_meant)
                .find_map(|request| Some((request.ticket, request.answer.clone()?)));
            if let Some((ticket, answer)) = found {
                let is_last = self.open.borrow().len() == 1;
                if let Some(slot) = self.slot.as_ref().filter(|_| is_last) {
                    slot.room().await;
                }
                self.withdraw(ticket);
                return (ticket, answer);
            }
            let first =
                self.open.borrow().iter().filter(is_meant).find_map(|request| Some((request.ticket, request.expires?)));
            match first {
                Some((ticket, expires)) if timeout_at(expires, changes.changed()).await.is_err() => {
                    self.settle(|request| request.ticket == ticket, UserAnswer::of_nobody());
                }
                Some(_) => {}
                None => drop(changes.changed().await),
            }
        }
    }

    pub fn withdraw(&self, ticket: Ticket) {
        self.change(|open| open.retain(|request| request.ticket != ticket));
    }

    fn settle(&self, is_meant: impl Fn(&OpenRequest) -> bool, answer: UserAnswer) -> bool {
        let position = self.open.borrow().iter().position(|request| request.answer.is_none() && is_meant(request));
        position.inspect(|position| self.change(|open| open[*position].settle(answer))).is_some()
    }

    /// Takes a client's answer. One that matches no request denies them all, as in the ABI, unless another client
    /// may just have been quicker.
    pub fn answer(&self, answer: Option<(&str, UserAnswer)>) {
        let has_matched = answer.is_some_and(|(id, answer)| self.settle(|request| request.id == id, answer));
        if !has_matched && self.attendants.get() <= 1 {
            self.refuse_unlisted();
        }
    }

    /// Whether the request of that id in the inbox was one of these.
    pub fn answer_listed(&self, id: &Name, answer: &UserAnswer) -> bool {
        self.settle(|request| request.listed.as_ref().is_some_and(|file| file.id == *id), answer.clone())
    }

    fn refuse_unlisted(&self) {
        while self.settle(|request| request.listed.is_none(), UserAnswer::of_nobody()) {}
    }

    pub fn add_attendant(&self) {
        self.attendants.update(|count| count + 1);
    }

    pub fn lose_attendant(&self) {
        self.attendants.update(|count| count.saturating_sub(1));
        if self.attendants.get() == 0 {
            self.refuse_unlisted();
        }
    }
}
