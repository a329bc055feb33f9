//! Lets a command that streams text learn that it is displayed, when no wrapper is there to say so.
//!
//! `config.nu` is parsed before the module is loaded, so an alias or a `def` there reaches the plugin's own command.
//! Such a call returns a stream with a ticket at once. If the stream goes straight to the terminal, the display hook
//! claims the ticket, and only then does the command run.
//!
//! Tested by `tests/e2e/display/aliases.rs`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::app::Error;

/// A claim takes about a millisecond. A piped call waits this long for none.
const PATIENCE: Duration = Duration::from_millis(60);

/// Takes a claimed command's error to the display. In a stream to a plugin, Nushell would make it a bare "I/O error".
pub type FailureLine = Sender<Error>;

static UNCLAIMED: Mutex<BTreeMap<u64, Sender<FailureLine>>> = Mutex::new(BTreeMap::new());

fn unclaimed() -> MutexGuard<'static, BTreeMap<u64, Sender<FailureLine>>> {
    UNCLAIMED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Ticket {
    pub number: u64,
    claims: Receiver<FailureLine>,
}

impl Ticket {
    pub fn issue() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let (number, (claim, claims)) = (NEXT.fetch_add(1, Ordering::Relaxed), mpsc::channel());
        unclaimed().insert(number, claim);
        Self { number, claims }
    }

    /// Waits for the display. After this, a claim is too late.
    pub fn await_claim(&self) -> Option<FailureLine> {
        let claim = self.claims.recv_timeout(PATIENCE).ok();
        unclaimed().remove(&self.number);
        claim.or_else(|| self.claims.try_recv().ok())
    }
}

/// Gives where the command's error would come, or `None` if it has gone ahead as if it were piped.
pub fn claim(number: u64) -> Option<Receiver<Error>> {
    let (line, failure) = mpsc::channel();
    // The lock is held until the claim is sent, so that both sides agree on whether it came in time.
    let mut tickets = unclaimed();
    tickets.remove(&number)?.send(line).ok().map(|()| failure)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_sides_agree_on_who_shows_the_text() {
        let early = Ticket::issue();
        assert!(claim(early.number).is_some() && early.await_claim().is_some());
        let late = Ticket::issue();
        assert!(late.await_claim().is_none() && claim(late.number).is_none());
    }
}
