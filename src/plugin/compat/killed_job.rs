//! Notices that the background job which made a call has been killed.
//!
//! `job kill` tells a plugin nothing. It drops a stream, but a call that is working out a value would run on.
//!
//! Tested by `job_kill_ends_a_typed_send` in `tests/e2e/host/checked.rs`.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use nu_plugin::{EngineInterface, EvaluatedCall};
use nu_protocol::{PipelineData, Span, Value};

use super::builtin;

/// A call that is quicker than this asks nothing.
const INTERVAL: Duration = Duration::from_millis(250);

/// When to look next. It is `None` once the call is known to be in no job.
pub struct JobWatch(Mutex<Option<Instant>>);

impl JobWatch {
    pub fn start() -> Self {
        Self(Mutex::new(Some(Instant::now() + INTERVAL)))
    }

    pub fn is_killed(&self, engine: &EngineInterface, head: Span) -> bool {
        let mut next_look = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if next_look.take_if(|time| *time <= Instant::now()).is_none() {
            return false;
        }
        let Some(id) = background_job(engine, head) else { return false };
        *next_look = Some(Instant::now() + INTERVAL);
        let is_ours = |job: &Value| {
            job.get_data_by_key("id").is_some_and(|listed| listed.as_int().is_ok_and(|listed| listed == id))
        };
        ask(engine, "job list", head).is_some_and(|jobs| jobs.as_list().is_ok_and(|jobs| !jobs.iter().any(is_ours)))
    }
}

/// The id of the job that made the call, unless that is the shell's own thread.
pub fn background_job(engine: &EngineInterface, head: Span) -> Option<i64> {
    ask(engine, "job id", head)?.as_int().ok().filter(|id| *id != 0)
}

fn ask(engine: &EngineInterface, command: &str, head: Span) -> Option<Value> {
    builtin::call(engine, command, EvaluatedCall::new(head), PipelineData::empty()).ok()?.into_value(head).ok()
}
