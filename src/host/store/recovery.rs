//! Closing the runs that a crash or a full disk left open.

use super::files;

use super::run::{Ending, Opening};
use super::session::StoredSession;
use crate::abi::{Event, Failure, Name, RunStatus, Spending, State, file};
use crate::host::fault::{Fault, Result};
use crate::jsonl::Fields;

impl StoredSession {
    /// Fails every run that a dead host left unfinished here, and keeps their prompts.
    pub fn recover(&self, interruption: Ending) -> Result<()> {
        if self.is_active() {
            self.close_broken_run(interruption)?;
        }
        let mut queued = files::names(&self.queue(), "");
        queued.sort_by_cached_key(|run| self.queue().join(run).metadata().and_then(|file| file.modified()).ok());
        for run in queued {
            let opening = serde_json::from_str::<Opening>(&files::read(&self.queue().join(&run))?);
            match opening {
                Ok(opening) if self.last_event(&run).is_none() => {
                    self.begin(&opening)?;
                    self.finish(&run, "", "", Ending::interrupted());
                }
                // The host died in the middle of `begin`.
                Ok(opening) if self.current_run().as_ref() == Some(&run) && !self.ends_in_message_of(&run) => {
                    self.add_prompt(&opening)?;
                }
                _ => {}
            }
            self.dequeue(&run)?;
        }
        Ok(())
    }

    /// Gives the latest run its `done`, if it has none.
    pub(super) fn close_broken_run(&self, interruption: Ending) -> Result<()> {
        self.messages().mend()?;
        self.events().mend()?;
        let state = match self.current_run().and_then(|run| Some((self.last_event(&run)?, run))) {
            None => State::Idle,
            Some((Event::Done { status }, _)) => RunStatus::parse(&status).map_or(State::Error, RunStatus::state),
            Some((_, run)) => {
                let unstored = Ending::Failed(Fault::new("EIO", "the end of this run could not be stored"));
                let ending = if self.is_active() { interruption } else { unstored };
                for child in files::names(&self.children(), "").iter().map(|name| self.child(name)) {
                    if child.is_sub_agent_of(&run) && child.status() == Some(State::Active) {
                        child.finish(&ending, "", None)?;
                    }
                }
                self.events().append(&ending.lines(&run))?;
                ending.state()
            }
        };
        if self.is_active() { self.set_state(state) } else { Ok(()) }
    }

    /// How the latest run ended, with its answer and its tokens, if its end is on record.
    pub fn last_outcome(&self) -> Option<(Ending, String, Option<u64>)> {
        let run = self.current_run()?;
        let (mut status, mut fault, mut has_answer, mut spent) = (None, None, false, Spending::default());
        for event in self.typed_events_of(&run) {
            match event {
                Event::Done { status: word } => status = status.or(RunStatus::parse(&word)),
                Event::Error(failure) => {
                    let Failure { code, message, help, .. } = *failure;
                    fault.get_or_insert(Fault { code: code.unwrap_or_default(), message, help });
                }
                Event::Message(message) => has_answer |= message.role() == "assistant",
                Event::Usage(more) => spent.add(&more),
                _ => {}
            }
        }
        let ending = match (status?, fault) {
            (RunStatus::Ok, _) => Ending::Ok,
            (_, Some(fault)) => Ending::Failed(fault),
            (RunStatus::Cancelled, None) => Ending::Cancelled,
            (RunStatus::Error, None) => Ending::interrupted(),
        };

        let latest =
            files::read_verbatim(&self.path.join(file::LATEST)).ok().filter(|_| has_answer).unwrap_or_default();

        Some((ending, latest.strip_suffix('\n').unwrap_or(&latest).to_owned(), spent.total()))
    }

    fn is_active(&self) -> bool {
        files::value(&self.path.join(file::STATE)) == State::Active.as_str()
    }

    fn current_run(&self) -> Option<Name> {
        Name::new(&files::value(&self.path.join(file::CURRENT_RUN))).ok()
    }

    fn ends_in_message_of(&self, run: &Name) -> bool {
        let is_of_run = |line: String| Some(Fields::parse(&line).ok()?.string("run").as_deref() == Some(run));
        self.messages().backwards().flatten().find_map(is_of_run).unwrap_or(false)
    }
}
