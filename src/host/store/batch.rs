use std::path::PathBuf;

use serde_json::json;

use super::{Child, Session, files};
use crate::abi::Name;
use crate::abi::extension::{Batch, Task};
use crate::host::fault::Result;

/// The record of one `spawn`, kept until its last child has ended.
///
/// Children are made in here, and move to their parent once `batch.json` is written. So a spawn
/// that is cut short leaves all of its children or none.
pub struct BatchFolder(pub PathBuf);

impl BatchFolder {
    pub fn stage(&self, batch: &Batch, name: &Name, task: &Task) -> Result<()> {
        let extras = [(Child::INPUT, task.input.as_deref()), (Child::SHAPE, batch.shape.as_deref())];
        Child(self.staged().join(name)).create(&batch.agent, name, &task.prompt, &extras)
    }

    pub fn commit(&self, batch: &Batch) -> Result<()> {
        files::replace(&self.0.join("batch.json"), format!("{}\n", json!(batch)))
    }

    pub fn committed(&self) -> Option<Batch> {
        serde_json::from_str(&files::value(&self.0.join("batch.json"))).ok()
    }

    pub fn publish(&self, parent: &Session) -> Result<()> {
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
