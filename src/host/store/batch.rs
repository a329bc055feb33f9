use std::path::PathBuf;

use serde_json::json;

use super::child::StoredChild;
use super::files;
use super::session::StoredSession;
use crate::abi::extension::{Batch, Task};
use crate::abi::{Name, file};
use crate::host::fault::Result;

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
