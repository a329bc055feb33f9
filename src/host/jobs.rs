//! How many children work at a time. One that waits for the user holds no slot.

use std::cell::Cell;
use std::rc::Rc;

use tokio::sync::watch;

/// Each waiting child keeps a session open in its agent, so past this many no more are started.
const MOST_WAITING: usize = 32;

/// An answered child goes on over the limit if no slot frees for this long: the others may be waiting for its agent.
const ANSWER_PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);

/// Those of one spawn, or of all the spawns of a coding agent.
#[derive(Clone, Default)]
pub struct Jobs(Rc<watch::Sender<JobCounts>>);

#[derive(Default)]
struct JobCounts {
    working: usize,
    waiting: usize,
}

impl Jobs {
    /// Waits until fewer than `limit` are working.
    pub async fn start(&self, limit: usize) -> JobSlot {
        let _ = self.0.subscribe().wait_for(|counts| counts.working < limit && counts.waiting < MOST_WAITING).await;
        self.0.send_modify(|counts| counts.working += 1);
        JobSlot { jobs: self.clone(), limit, is_waiting: Cell::new(false) }
    }
}

pub struct JobSlot {
    jobs: Jobs,
    limit: usize,
    is_waiting: Cell<bool>,
}

impl JobSlot {
    pub fn set_waiting(&self, is_waiting: bool) {
        if self.is_waiting.replace(is_waiting) != is_waiting {
            self.jobs.0.send_modify(|JobCounts { working, waiting }| {
                let (from, to) = if is_waiting { (working, waiting) } else { (waiting, working) };
                (*from, *to) = (*from - 1, *to + 1);
            });
        }
    }

    /// Waits until it could work again within its limit.
    pub async fn room(&self) {
        let mut changes = self.jobs.0.subscribe();
        while self.is_waiting.get() && changes.borrow_and_update().working >= self.limit {
            if tokio::time::timeout(ANSWER_PATIENCE, changes.changed()).await.is_err() {
                break;
            }
        }
    }
}

impl Drop for JobSlot {
    fn drop(&mut self) {
        self.set_waiting(false);
        self.jobs.0.send_modify(|counts| counts.working -= 1);
    }
}
