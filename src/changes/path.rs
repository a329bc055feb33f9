use std::borrow::{Borrow, Cow};
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path from a project's root, in any encoding. It sorts as git sorts, and is empty for the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProjectPath(Vec<u8>);

impl ProjectPath {
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.to_owned())
    }

    pub fn within(root: &Path, path: &Path) -> Option<Self> {
        Some(Self::new(path.strip_prefix(root).ok()?.as_os_str().as_bytes()))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    pub fn join(&self, name: &[u8]) -> Self {
        Self(if self.0.is_empty() { name.to_owned() } else { [&self.0, name].join(&b'/') })
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        if self.0.is_empty() { root.to_owned() } else { root.join(OsStr::from_bytes(&self.0)) }
    }

    /// The folders that lead to it, outermost first, without the root.
    pub fn folders(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        memchr::memchr_iter(b'/', &self.0).map(|end| &self.0[..end])
    }

    pub fn name(&self) -> &[u8] {
        self.0.rsplit(|byte| *byte == b'/').next().unwrap_or_default()
    }

    pub fn parent(&self) -> Self {
        Self::new(self.folders().next_back().unwrap_or_default())
    }

    /// What follows the last dot of its name. A name that only starts with a dot has none.
    pub fn extension(&self) -> &[u8] {
        Path::new(OsStr::from_bytes(&self.0)).extension().unwrap_or_default().as_bytes()
    }

    /// The part of it that lies below one of its folders.
    pub fn below(&self, folder: &Self) -> &[u8] {
        if folder.0.is_empty() { &self.0 } else { &self.0[folder.0.len() + 1..] }
    }

    pub fn is_in_git_folder(&self) -> bool {
        self.0.split(|byte| *byte == b'/').any(|name| name.eq_ignore_ascii_case(b".git"))
    }

    pub fn is_inside(&self, folder: &Self) -> bool {
        self.0.strip_prefix(folder.bytes()).is_some_and(|rest| rest.starts_with(b"/"))
    }
}

impl Borrow<[u8]> for ProjectPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for ProjectPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text())
    }
}

impl Serialize for ProjectPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for ProjectPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Self::new)
    }
}
