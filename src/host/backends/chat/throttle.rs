//! Finds the rate that a server allows, from its refusals alone.
//!
//! Requests go unpaced until one is refused. Then they are spaced at a little under the rate that was accepted, which
//! creeps up again with each answer. One at a time is the least that it comes to, apart from the pauses.

use std::cell::RefCell;
use std::time::Duration;

use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, timeout_at};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(16);
/// It outlasts a limit that is counted by the minute.
pub const PATIENCE: Duration = Duration::from_secs(130);
/// What was learnt is dropped after this long with no request.
const MEMORY: Duration = Duration::from_secs(60);
const CUT: f64 = 0.85;
/// A refusal after fewer requests than this may be the doing of other clients, and leaves the rate a guess.
const FEWEST_TO_TELL: u32 = 8;
/// How much each answer raises a rate that is only a guess.
const FAST_GROWTH: f64 = 0.03;
/// The nth answer after a cut raises the rate by n times this.
const SLOW_GROWTH: f64 = 0.000_04;

#[derive(Default)]
pub struct Throttle {
    queue: Mutex<()>,
    pace: RefCell<Pace>,
    changed: Notify,
}

struct Pace {
    /// Requests a second.
    rate: Option<f64>,
    is_guess: bool,
    last_start: Instant,
    paused_until: Instant,
    in_flight: usize,
    /// A spell lasts from one pause to the next, and only its first refusal cuts the rate.
    spell: u64,
    began: Instant,
    started: u32,
    answered: u32,
    /// How many spells in a row had their first request refused.
    strikes: u32,
    /// Since when, and how many, requests were accepted before those strikes.
    accepted: (Instant, u32),
    refusing_since: Option<Instant>,
}

impl Default for Pace {
    fn default() -> Self {
        let now = Instant::now();
        Self {
            rate: None,
            is_guess: false,
            last_start: now,
            paused_until: now,
            in_flight: 0,
            spell: 0,
            began: now,
            started: 0,
            answered: 0,
            strikes: 0,
            accepted: (now, 0),
            refusing_since: None,
        }
    }
}

impl Pace {
    fn next_start(&self) -> Instant {
        let gap = self.rate.filter(|_| self.in_flight > 0).map(|rate| Duration::from_secs_f64(1.0 / rate.max(0.01)));
        self.paused_until.max(self.last_start + gap.unwrap_or_default())
    }
}

/// One request, while it is in flight.
pub struct Admission<'a> {
    throttle: &'a Throttle,
    spell: u64,
    is_first: bool,
}

impl Throttle {
    pub async fn admit(&self) -> Admission<'_> {
        let _turn = self.queue.lock().await;
        let next_start = || self.pace.borrow().next_start();
        while next_start() > Instant::now() {
            let _ = timeout_at(next_start(), self.changed.notified()).await;
        }
        let (mut pace, now) = (self.pace.borrow_mut(), Instant::now());
        if pace.in_flight == 0 && now > pace.last_start.max(pace.paused_until) + MEMORY {
            *pace = Pace::default();
        }
        if pace.started == 0 {
            pace.began = now;
            if pace.spell > 0 && (pace.rate.is_none() || pace.strikes > 1) {
                let (since, count) = pace.accepted;
                (pace.rate, pace.is_guess) =
                    (Some(CUT * f64::from(count.max(1)) / (now - since).as_secs_f64().max(1.0)), true);
            }
        }
        (pace.last_start, pace.started, pace.in_flight) = (now, pace.started + 1, pace.in_flight + 1);
        Admission { throttle: self, spell: pace.spell, is_first: pace.started == 1 && pace.spell > 0 }
    }
}

impl Admission<'_> {
    pub fn answered(self) {
        let mut pace = self.throttle.pace.borrow_mut();
        pace.refusing_since = None;
        if self.spell == pace.spell {
            pace.answered += 1;
            let growth =
                if pace.is_guess { FAST_GROWTH } else { (SLOW_GROWTH * f64::from(pace.answered)).min(FAST_GROWTH) };
            // One at a time may be going faster than the rate, and has then shown it to be too low.
            let reached = f64::from(pace.answered - 1) / pace.began.elapsed().as_secs_f64().max(1.0);
            pace.rate = pace.rate.map(|rate| (rate.max(reached) * (1.0 + growth)).min(1e6));
        }
    }

    /// Gives how long all requests now wait, or `None` once the server has refused them all for too long.
    pub fn refused(self, retry_after: Option<Duration>) -> Option<Duration> {
        let (mut pace, now) = (self.throttle.pace.borrow_mut(), Instant::now());
        let mut pause = retry_after.unwrap_or_default();
        // While others are in flight, it may only be full.
        let since = if pace.in_flight > 1 { now } else { *pace.refusing_since.get_or_insert(now) };
        if now - since + pause > PATIENCE {
            return None;
        }
        if self.spell == pace.spell {
            pace.strikes = if self.is_first { pace.strikes + 1 } else { 0 };
            if pace.strikes == 0 {
                let average = f64::from(pace.started) / (now - pace.began).as_secs_f64().max(0.001);
                pace.accepted = (pace.began, pace.started - 1);
                pace.is_guess &= pace.started < FEWEST_TO_TELL;
                pace.rate = pace.rate.map(|rate| CUT * rate.min(average));
            }
            pause = retry_after
                .unwrap_or((FIRST_PAUSE * (1 << pace.strikes.min(8))).min(LONGEST_PAUSE))
                .max(FIRST_PAUSE / 4);
            (pace.spell, pace.started, pace.answered) = (pace.spell + 1, 0, 0);
        } else {
            pace.accepted.1 = pace.accepted.1.saturating_sub(1);
        }
        pace.paused_until = pace.paused_until.max(now + pause);
        Some(pace.paused_until - now)
    }
}

impl Drop for Admission<'_> {
    fn drop(&mut self) {
        self.throttle.pace.borrow_mut().in_flight -= 1;
        self.throttle.changed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::rc::Rc;

    use super::*;

    /// Has 64 clients make 500 requests of 200 ms, on a clock that is not real. It gives the refusals and the seconds.
    fn simulate(retry_after: Option<Duration>, accepts: impl Fn(f64, &[f64]) -> bool + 'static) -> (u32, f64) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        tokio::task::LocalSet::new().block_on(&runtime, async {
            let shared =
                Rc::new((Throttle::default(), Cell::new(500), Cell::new(0), RefCell::new(Vec::new()), accepts));
            let (began, mut clients) = (Instant::now(), tokio::task::JoinSet::new());
            for shared in std::iter::repeat_n(shared.clone(), 64) {
                clients.spawn_local(async move {
                    let (throttle, left, refused, accepted, accepts) = &*shared;
                    while left.replace(left.get() - 1) > 0 {
                        loop {
                            let (admission, now) = (throttle.admit().await, began.elapsed().as_secs_f64() + 0.3);
                            let is_accepted = accepts(now, &accepted.borrow());
                            accepted.borrow_mut().extend(is_accepted.then_some(now));
                            tokio::time::sleep(Duration::from_millis(if is_accepted { 200 } else { 20 })).await;
                            if is_accepted {
                                break admission.answered();
                            }
                            refused.update(|count| count + 1);
                            admission.refused(retry_after).unwrap();
                        }
                    }
                });
            }
            clients.join_all().await;
            (shared.2.get(), began.elapsed().as_secs_f64())
        })
    }

    #[test]
    fn each_kind_of_limit_is_found_with_few_refusals() {
        let within = |span: f64, most: usize| {
            move |now: f64, accepted: &[f64]| accepted.iter().filter(|time| now - **time < span).count() < most
        };
        let by_the_clock =
            |now: f64, accepted: &[f64]| accepted.iter().filter(|time| time.floor() == now.floor()).count() < 50;
        for retry_after in [None, Some(Duration::from_secs(1))] {
            for (limit, (refused, seconds), most_refused, most_seconds) in [
                ("50 in any second", simulate(retry_after, within(1.0, 50)), 60, 20.0),
                ("50 each second", simulate(retry_after, by_the_clock), 60, 20.0),
                (
                    "used up at first",
                    simulate(retry_after, move |now, past| now > 1.3 && by_the_clock(now, past)),
                    85,
                    35.0,
                ),
                ("8 at a time", simulate(retry_after, within(0.2, 8)), 85, 35.0),
                ("100 a minute", simulate(retry_after.map(|_| Duration::from_secs(20)), within(60.0, 100)), 85, 360.0),
            ] {
                assert!(
                    refused <= most_refused && seconds < most_seconds,
                    "{limit}, {retry_after:?}: {refused} in {seconds}"
                );
            }
        }
    }
}
