//! Reading and replacing a project's files, without ever following a symlink.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::change_set::{FileVersion, FolderModes};
use super::path::ProjectPath;
use crate::sys::file::OpenFile;

/// A larger file is seen to change, but is not kept.
pub const MAX_FILE_BYTES: u64 = 50_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NodeKind {
    File,
    Link,
    Folder,
    /// A socket, a FIFO or a device.
    Special,
}

/// What the file system says of a path. While it stays the same, so does the content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStamp {
    pub kind: NodeKind,
    pub permissions: u32,
    pub size: u64,
    pub inode: u64,
    modified: i64,
    /// Unlike `modified`, no program can set it back.
    changed: i64,
}

impl FileStamp {
    pub fn of(found: &Metadata) -> Self {
        let kind = match found.file_type() {
            kind if kind.is_file() => NodeKind::File,
            kind if kind.is_symlink() => NodeKind::Link,
            kind if kind.is_dir() => NodeKind::Folder,
            _ => NodeKind::Special,
        };
        let nanoseconds = |seconds: i64, rest: i64| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
        Self {
            kind,
            permissions: if kind == NodeKind::Link { 0 } else { found.mode() & 0o7777 },
            size: found.len(),
            inode: found.ino(),
            modified: nanoseconds(found.mtime(), found.mtime_nsec()),
            changed: nanoseconds(found.ctime(), found.ctime_nsec()),
        }
    }

    /// None if nothing is there, or if a file or a symlink stands where one of its folders should.
    pub fn find(root: &Path, path: &ProjectPath) -> io::Result<Option<Self>> {
        for folder in path.folders() {
            if !Self::at(&ProjectPath::new(folder).under(root))?.is_some_and(|found| found.kind == NodeKind::Folder) {
                return Ok(None);
            }
        }
        Self::at(&path.under(root))
    }

    fn at(path: &Path) -> io::Result<Option<Self>> {
        match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => Ok(Some(Self::of(&found?))),
        }
    }

    pub fn has_content(&self) -> bool {
        matches!(self.kind, NodeKind::File | NodeKind::Link)
    }

    pub fn has_same_content(&self, other: &Self) -> bool {
        Self { changed: other.changed, ..*self } == *other
    }

    pub fn changed(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.changed.max(0).unsigned_abs())
    }

    /// Whether any write after `time` is sure to give another stamp. File times come from a coarse clock.
    pub fn was_settled_at(&self, time: SystemTime) -> bool {
        let tick = if self.changed % 10_000_000 == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        self.changed() + tick < time
    }

    pub fn version(&self, blob: Option<String>) -> FileVersion {
        FileVersion { is_link: self.kind == NodeKind::Link, permissions: self.permissions, size: self.size, blob }
    }
}

/// A file's bytes, or a symlink's target. None if it is too large, forbidden or gone.
pub fn read(path: &Path, stamp: &FileStamp) -> io::Result<Option<Vec<u8>>> {
    let bytes = match stamp.kind {
        NodeKind::Link => fs::read_link(path).map(|target| target.into_os_string().into_vec()),
        _ if stamp.size > MAX_FILE_BYTES => return Ok(None),
        _ => OpenFile::open(path).and_then(|open| {
            let mut bytes = Vec::with_capacity(stamp.size as usize);
            open.file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
        }),
    };
    match bytes {
        Err(error) if error.kind() == ErrorKind::PermissionDenied || FileStamp::at(path)? != Some(*stamp) => Ok(None),
        bytes => Ok(Some(bytes?).filter(|bytes| bytes.len() as u64 <= MAX_FILE_BYTES)),
    }
}

/// Makes a file or a symlink where there is nothing.
pub fn create(path: &Path, version: &FileVersion, bytes: &[u8]) -> io::Result<()> {
    if version.is_link {
        return symlink(OsStr::from_bytes(bytes), path);
    }
    let mut file = File::create_new(path)?;
    file.set_permissions(Permissions::from_mode(version.permissions & 0o777))?;
    file.write_all(bytes)
}

/// Puts a file in place in one step. Its draft is in `drafts` if that is on the same file system,
/// so that a kill leaves nothing in the project.
pub fn replace(path: &Path, version: &FileVersion, bytes: &[u8], drafts: &Path) -> io::Result<()> {
    let through = |folder: &Path| {
        let draft =
            tempfile::Builder::new().prefix(".agent-").make_in(folder, |draft| create(draft, version, bytes))?;
        draft.persist(path).map_err(|failure| failure.error)
    };
    match through(drafts) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => through(path.parent().unwrap_or(path)),
        done => done,
    }
}

/// Makes the folders that lead to `path`, and notes in `made` those that were not there.
pub fn make_way(root: &Path, path: &ProjectPath, modes: &FolderModes, made: &mut FolderModes) -> io::Result<()> {
    for folder in path.folders().map(ProjectPath::new) {
        let place = folder.under(root);
        match FileStamp::at(&place)? {
            Some(found) if found.kind == NodeKind::Folder => {}
            Some(_) => return Err(io::Error::other(format!("{folder} is no longer a folder"))),
            None => {
                fs::create_dir(&place)?;
                if let Some(mode) = modes.get(&folder) {
                    fs::set_permissions(&place, Permissions::from_mode(mode | 0o700))?;
                }
                made.insert(folder, place.metadata()?.mode() & 0o7777);
            }
        }
    }
    Ok(())
}
