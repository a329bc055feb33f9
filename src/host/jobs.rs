//! How many children work at a time. One that waits for the user holds no slot.

use std::cell::Cell;
use std::rc::Rc;

use tokio::sync::watch;

/// Each waiting child keeps a session open in its agent, so past this many no more are started.
const MOST_WAITING: usize = 32;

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
        self.until(|counts| counts.working < limit && counts.waiting < MOST_WAITING).await;
        self.0.send_modify(|counts| counts.working += 1);
        JobSlot { jobs: self.clone(), limit, is_waiting: Cell::new(false) }
    }

    async fn until(&self, holds: impl FnMut(&JobCounts) -> bool) {
        let _ = self.0.subscribe().wait_for(holds).await;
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
        self.jobs.until(|counts| !self.is_waiting.get() || counts.working < self.limit).await;
    }
}

impl Drop for JobSlot {
    fn drop(&mut self) {
        self.set_waiting(false);
        self.jobs.0.send_modify(|counts| counts.working -= 1);
    }
}
