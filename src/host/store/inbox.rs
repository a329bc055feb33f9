//! The requests that wait for the user, a file each. The folder is there only while one does, which is all that a
//! prompt has to look at.

use std::path::PathBuf;

use super::files;
use crate::abi::Name;
use crate::abi::extension::WaitingRequest;
use crate::host::fault::Result;
use crate::host::wire::line;

pub struct Inbox(pub PathBuf);

impl Inbox {
    pub fn add(&self, request: &WaitingRequest) -> Result<InboxFile> {
        let file = InboxFile { id: request.id.clone(), folder: self.0.clone() };
        files::make_folder(&self.0)?;
        files::replace(&self.0.join(&file.id), line(request)).map(|()| file)
    }

    /// Oldest first.
    pub fn ids(&self) -> Vec<Name> {
        files::names(&self.0, "")
    }

    pub fn has(&self, id: &Name) -> bool {
        self.0.join(id).exists()
    }

    pub fn read(&self, id: &Name) -> Option<WaitingRequest> {
        serde_json::from_str(&files::read(&self.0.join(id)).ok()?).ok()
    }

    pub fn all(&self) -> Vec<WaitingRequest> {
        self.ids().iter().filter_map(|id| self.read(id)).collect()
    }

    pub fn clear(&self) -> Result<()> {
        files::remove(&self.0)
    }
}

/// It leaves the inbox when it is dropped.
pub struct InboxFile {
    pub id: Name,
    folder: PathBuf,
}

impl Drop for InboxFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(self.folder.join(&self.id));
        // This fails while any other is left.
        let _ = std::fs::remove_dir(&self.folder);
    }
}
