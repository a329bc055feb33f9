//! Reading and replacing a project's files, without ever following a symlink.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::change_set::{FileVersion, FolderModes, Owner};
use super::path::ProjectPath;
use crate::sys::file::{OpenFile, open_regular};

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
    #[serde(default)]
    owner: Owner,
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
            owner: Owner(Some((found.uid(), found.gid()))),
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

    pub fn at(path: &Path) -> io::Result<Option<Self>> {
        match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => Ok(Some(Self::of(&found?))),
        }
    }

    pub fn has_content(&self) -> bool {
        matches!(self.kind, NodeKind::File | NodeKind::Link)
    }

    /// The stamp of some earlier version.
    pub fn outdated(self) -> Self {
        Self { changed: 1, ..self }
    }

    pub fn has_same_content(&self, other: &Self) -> bool {
        Self { changed: other.changed, ..*self } == *other
    }

    pub fn changed(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.changed.max(0).unsigned_abs())
    }

    /// The latest that it can have been written. File times come from a coarse clock.
    pub fn changed_by(&self) -> SystemTime {
        let is_coarse = self.changed % 10_000_000 == 0;
        self.changed() + if is_coarse { Duration::from_secs(2) } else { Duration::from_millis(20) }
    }

    /// Whether any write after `time` is sure to give another stamp.
    pub fn was_settled_at(&self, time: SystemTime) -> bool {
        self.changed_by() < time
    }

    /// Linux gives a file its new size at the start of a truncation, and its new time only at the end. Until then
    /// it has the time of the write before, which may be someone else's. `earlier` was its stamp at `seen`.
    pub fn is_being_cut_from(&self, earlier: &Self, seen: SystemTime) -> bool {
        (self.inode, self.changed) == (earlier.inode, earlier.changed)
            && self.size < earlier.size
            && earlier.was_settled_at(seen)
    }

    pub fn version(&self, blob: Option<String>) -> FileVersion {
        let Self { permissions, size, owner, .. } = *self;
        FileVersion { is_link: self.kind == NodeKind::Link, permissions, size, blob, owner }
    }
}

/// A file's bytes, or a symlink's target. None if it is too large or forbidden, or no longer has this stamp.
pub fn read(path: &Path, stamp: &FileStamp) -> io::Result<Option<Vec<u8>>> {
    let bytes = match stamp.kind {
        NodeKind::Link => fs::read_link(path).map(|target| target.into_os_string().into_vec()),
        _ if stamp.size > MAX_FILE_BYTES => return Ok(None),
        _ => OpenFile::open(path).and_then(|open| {
            let mut bytes = Vec::with_capacity(stamp.size as usize);
            open.file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
        }),
    };
    let is_as_stamped = || FileStamp::at(path).is_ok_and(|now| now.is_some_and(|now| now.has_same_content(stamp)));
    match bytes {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        _ if !is_as_stamped() => Ok(None),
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
    let (present, parent) = (path.symlink_metadata().ok(), path.parent().unwrap_or(path));
    let can_be_rewritten = !version.is_link && present.as_ref().is_some_and(Metadata::is_file);
    // A new file in its place would part it from its other names.
    if can_be_rewritten && present.as_ref().is_some_and(|file| file.nlink() > 1) {
        return rewrite(path, version, bytes);
    }
    let neighbour = present.map_or_else(|| parent.metadata(), Ok)?;
    let (user, group) = version.owner.0.unwrap_or((neighbour.uid(), neighbour.gid()));
    let through = |folder: &Path| {
        let folder = tempfile::Builder::new().prefix(".agent-").tempdir_in(folder)?;
        let draft = folder.path().join("draft");
        create(&draft, version, bytes)?;
        // Only root can give a file away.
        if lchown(&draft, Some(user), Some(group)).is_err() && can_be_rewritten {
            return rewrite(path, version, bytes);
        }
        if !version.is_link {
            File::open(&draft).map_or(Ok(()), |file| file.sync_all())?;
        }
        fs::rename(&draft, path)
    };
    match through(drafts) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => through(parent),
        done => done,
    }
}

/// Writes over a file's bytes, which keeps its owner and its links.
fn rewrite(path: &Path, version: &FileVersion, bytes: &[u8]) -> io::Result<()> {
    let _ = fs::set_permissions(path, Permissions::from_mode(version.permissions & 0o777 | 0o200));
    let mut file = open_regular(path, File::options().write(true))?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    // Only its owner may change its mode.
    let _ = file.set_permissions(Permissions::from_mode(version.permissions & 0o777));
    file.sync_all()
}

/// Moves a file, to another file system too.
pub fn relocate(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let draft = tempfile::Builder::new().prefix(".agent-").tempfile_in(to.parent().unwrap_or(to))?;
            fs::copy(from, draft.path())?;
            draft.as_file().sync_all()?;
            draft.persist(to)?;
            fs::remove_file(from)
        }
        moved => moved,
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
