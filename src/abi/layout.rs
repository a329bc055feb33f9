use std::path::{Path, PathBuf};

use super::file;
use super::name::Name;

/// Where things are in a CTX tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// `CTX_ROOT`
    pub root: PathBuf,
    /// `CTX_HOME`
    pub home: PathBuf,
}

/// Which of an agent's session trees is meant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum SessionArea {
    #[default]
    Own,
    Shared(Name),
    Archived,
}

impl Layout {
    /// Where CortexFS is mounted. Its control files use this prefix wherever the tree really is.
    pub const MOUNT: &str = "/ctx";

    pub fn new(root: PathBuf, uid: u32) -> Self {
        let home = root.join("home").join(uid.to_string());
        Self { root, home }
    }

    pub fn agents(&self) -> PathBuf {
        self.root.join(file::AGENT)
    }

    pub fn controls(&self, agent: &Name) -> PathBuf {
        self.agents().join(format!("{agent}.d"))
    }

    pub fn socket(&self, agent: &Name) -> PathBuf {
        self.agents().join(format!("{agent}.sock"))
    }

    /// The folder with one entry for each agent that has sessions on `area`.
    pub fn area(&self, area: &SessionArea) -> PathBuf {
        match area {
            SessionArea::Own => self.home.join(file::AGENT),
            SessionArea::Shared(space) => self.root.join(file::SHARED).join(space).join(file::AGENT),
            SessionArea::Archived => self.home.join("archived_sessions"),
        }
    }

    /// The folder that holds an agent's sessions and their `index`.
    pub fn sessions(&self, area: &SessionArea, agent: &Name) -> PathBuf {
        let folder = self.area(area).join(agent);
        if *area == SessionArea::Archived { folder } else { folder.join(file::SESSION) }
    }

    /// The default `CTX_PATH`.
    pub fn tool_tiers(&self) -> Vec<PathBuf> {
        vec![self.root.join(file::TOOLS), self.home.join(file::TOOLS)]
    }

    /// Maps a path under `/ctx` to the same place in this tree.
    pub fn rebase(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(Self::MOUNT) {
            Ok(inside) if !path.starts_with(&self.root) => self.root.join(inside),
            _ => path.to_owned(),
        }
    }
}

/// 64-bit FNV-1a, the hash of the ABI's indexes.
pub fn fnv(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[cfg(test)]
mod tests {
    #[test]
    fn hashes_a_directory_as_cortexfs_does() {
        assert_eq!(super::fnv("/workspace"), 0x990e_10b3_394a_ddcf);
    }
}
