//! The folders of children, and of the spawns that have some left to run.

use std::path::PathBuf;

use serde_json::json;

use super::files;
use super::run::Ending;
use super::session::StoredSession;
use crate::abi::extension::{Batch, Task};
use crate::abi::{Name, State, file};
use crate::host::fault::Result;
use crate::host::wire::timestamp;

/// A child's folder under its parent's `context/child`.
#[derive(Clone)]
pub struct StoredChild(pub PathBuf);

impl StoredChild {
    /// Makes a pending child. `extras` are files beyond the v1 ones.
    pub fn create(&self, agent: &Name, session: &Name, handoff: &str, extras: &[(&str, Option<&str>)]) -> Result<()> {
        files::publish_folder(&self.0, |folder| {
            let values = [
                (file::AGENT, agent.as_str()),
                (file::SESSION, session),
                (file::STATUS, State::Pending.as_str()),
                (file::HANDOFF, handoff),
            ];
            let extras = extras.iter().filter_map(|(name, value)| Some((*name, (*value)?)));
            for (name, value) in values.into_iter().chain(extras) {
                files::create(&folder.join(name), format!("{value}\n"))?;
            }
            files::create(&folder.join(file::RESULT), "")?;
            files::create(&folder.join(file::REFS), "")?;
            files::make_folder(&folder.join(file::ARTIFACTS))
        })
    }

    pub fn status(&self) -> Option<State> {
        State::parse(&files::value(&self.0.join(file::STATUS)))
    }

    /// One of its files that hold a single value.
    pub fn value(&self, name: &str) -> Option<String> {
        Some(files::value(&self.0.join(name))).filter(|value| !value.is_empty())
    }

    /// Makes a child that has ended pending again.
    pub fn reset(&self) -> Result<()> {
        files::set(&self.0.join(file::STATUS), State::Pending.as_str())?;
        files::replace(&self.0.join(file::RESULT), "")?;
        [file::STARTED_AT, file::FINISHED_AT, file::TOKENS, file::DENIED]
            .iter()
            .try_for_each(|name| files::remove(&self.0.join(name)))
    }

    /// Makes it pending for a follow-up, whose time and tokens add to what it has.
    pub fn reopen(&self) -> Result<()> {
        files::set(&self.0.join(file::STATUS), State::Pending.as_str())?;
        files::replace(&self.0.join(file::RESULT), "")?;
        files::remove(&self.0.join(file::FINISHED_AT))
    }

    fn add_to(&self, name: &str, count: u64) -> Result<()> {
        let earlier: u64 = files::value(&self.0.join(name)).parse().unwrap_or(0);
        files::set(&self.0.join(name), &earlier.saturating_add(count).to_string())
    }

    pub fn is_sub_agent_of(&self, run: &Name) -> bool {
        files::value(&self.0.join(file::PARENT_RUN)) == run.as_str()
    }

    pub fn handoff(&self) -> Result<String> {
        let text = files::read_verbatim(&self.0.join(file::HANDOFF))?;
        Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
    }

    pub fn start(&self) -> Result<()> {
        files::set(&self.0.join(file::STARTED_AT), &self.value(file::STARTED_AT).unwrap_or_else(timestamp))?;
        files::set(&self.0.join(file::STATUS), State::Active.as_str())
    }

    pub fn add_denied(&self, count: u64) -> Result<()> {
        if count == 0 { Ok(()) } else { self.add_to(file::DENIED, count) }
    }

    /// The status is written last, so that whoever sees it finds the result.
    pub fn finish(&self, ending: &Ending, answer: &str, tokens: Option<u64>) -> Result<()> {
        let result = if let Ending::Failed(fault) = ending { &fault.explain() } else { answer };
        let stored = (|| {
            if !result.is_empty() {
                files::replace(&self.0.join(file::RESULT), format!("{result}\n"))?;
            }
            if let Some(tokens) = tokens {
                self.add_to(file::TOKENS, tokens)?;
            }
            files::set(&self.0.join(file::FINISHED_AT), &timestamp())
        })();
        let state = if stored.is_ok() { ending.state() } else { State::Error };
        files::set_state(&self.0.join(file::STATUS), state.as_str()).and(stored)
    }
}

const SETTINGS: &str = "batch.json";

/// The record of one `spawn`, kept until its last child has ended.
///
/// Children are made in here, and move to their parent once `batch.json` is written. So a spawn
/// that is cut short leaves all of its children or none.
pub struct BatchFolder(pub PathBuf);

impl BatchFolder {
    pub fn stage(&self, batch: &Batch, name: &Name, task: &Task, cwd: &str) -> Result<()> {
        let extras =
            [(file::INPUT, task.input.as_deref()), (file::RESULT_TYPE, batch.shape.as_deref()), (file::CWD, Some(cwd))];
        StoredChild(self.staged().join(name)).create(&batch.agent, name, &task.prompt, &extras)
    }

    pub fn commit(&self, batch: &Batch) -> Result<()> {
        files::make_folder(&self.0)?;
        files::replace(&self.0.join(SETTINGS), format!("{}\n", json!(batch)))
    }

    pub fn committed(&self) -> Option<Batch> {
        serde_json::from_str(&files::value(&self.0.join(SETTINGS))).ok()
    }

    pub fn publish(&self, parent: &StoredSession) -> Result<()> {
        files::make_folder(&parent.children())?;
        let staged = self.staged();
        files::names(&staged, "").iter().try_for_each(|name| files::rename(&staged.join(name), &parent.child(name).0))
    }

    pub fn remove(&self) -> Result<()> {
        files::remove(&self.0)
    }

    fn staged(&self) -> PathBuf {
        self.0.join("child")
    }
}
