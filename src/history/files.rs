//! File access that is safe on a FIFO and exact through the FUSE mount.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, OFlags};
use serde_json::Value;

use super::TreeError;
use crate::abi::{MAX_CONTROL_BYTES, MAX_LINE_BYTES, Name, parse_json};

pub(super) const BOM: &[u8] = b"\xef\xbb\xbf";

/// An open regular file, as it was when it was opened.
pub(super) struct Opened {
    pub file: File,
    pub size: u64,
    pub inode: u64,
}

/// Opens a regular file. A missing one is `None`.
pub(super) fn open(path: &Path) -> Result<Option<Opened>, TreeError> {
    match open_at(CWD, path) {
        Ok(opened) => Ok(Some(opened)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(TreeError::unreadable(path, error)),
    }
}

fn open_at(folder: BorrowedFd, path: &Path) -> io::Result<Opened> {
    // Without NONBLOCK, opening a FIFO waits for a writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::openat(folder, path, flags, Mode::empty())?);
    let (kind, size, inode) = fresh_stat(&file)?;
    if kind != FileType::RegularFile {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(Opened { file, size, inode })
}

/// FUSE caches a size for a second and ends reads there, unless it is made to ask again.
fn fresh_stat(file: &File) -> io::Result<(FileType, u64, u64)> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, StatxFlags, statx};
        let wanted = StatxFlags::TYPE | StatxFlags::SIZE | StatxFlags::INO;
        if let Ok(stat) = statx(file, c"", AtFlags::EMPTY_PATH | AtFlags::STATX_FORCE_SYNC, wanted) {
            return Ok((FileType::from_raw_mode(stat.stx_mode.into()), stat.stx_size, stat.stx_ino));
        }
    }
    let stat = rustix::fs::fstat(file)?;
    Ok((FileType::from_raw_mode(stat.st_mode), stat.st_size as u64, stat.st_ino))
}

impl Opened {
    /// The text as if it had been saved with no BOM and with Unix line ends.
    fn text(self, limit: usize) -> io::Result<String> {
        if self.size > limit as u64 {
            return Err(io::Error::other(format!("it is larger than {} KiB", limit >> 10)));
        }
        let mut bytes = Vec::with_capacity(self.size as usize);
        self.file.take(self.size).read_to_end(&mut bytes)?;
        let text = match bytes.as_slice() {
            [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
            bytes => String::from_utf8_lossy(bytes.strip_prefix(BOM).unwrap_or(bytes)).into_owned(),
        };
        Ok(if text.contains('\r') { text.replace("\r\n", "\n") } else { text })
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
}

/// A text file of up to 16 MiB. A missing one is `None`.
pub fn text(path: &Path) -> Result<Option<String>, TreeError> {
    let read = |opened: Opened| opened.text(MAX_LINE_BYTES).map_err(|error| TreeError::unreadable(path, error));
    open(path)?.map(read).transpose()
}

/// A control file's value. One that is unset, missing or unreadable is `None`.
pub fn control(path: &Path) -> Option<String> {
    control_at(CWD, path)
}

fn control_at(folder: BorrowedFd, path: &Path) -> Option<String> {
    let text = open_at(folder, path).ok()?.text(MAX_CONTROL_BYTES).ok()?;
    Some(text.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn control_json(path: &Path) -> Option<Value> {
    parse_json(control(path)?.as_bytes()).ok()
}

/// The size of a regular file.
pub fn size(path: &Path) -> Option<u64> {
    open_at(CWD, path).ok().map(|opened| opened.size)
}

/// An open folder. Reading many small files through it saves resolving the whole path for each.
pub(super) struct Folder(OwnedFd);

impl Folder {
    pub fn open(path: &Path) -> Option<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        rustix::fs::open(path, flags, Mode::empty()).ok().map(Self)
    }

    pub fn control(&self, path: &str) -> Option<String> {
        control_at(self.0.as_fd(), Path::new(path))
    }

    pub fn text(&self, path: &str) -> io::Result<String> {
        match open_at(self.0.as_fd(), Path::new(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            opened => opened?.text(MAX_LINE_BYTES),
        }
    }
}

/// A folder's entries, sorted by name. A missing folder has none, and dot files are skipped.
pub(super) fn entries(folder: &Path) -> Result<Vec<(String, std::fs::DirEntry)>, TreeError> {
    let listing = match std::fs::read_dir(folder) {
        Ok(listing) => listing,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Vec::new()),
        Err(error) => return Err(TreeError::unreadable(folder, error)),
    };
    let mut entries: Vec<_> = (listing.flatten())
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry)))
        .filter(|(name, _)| !name.starts_with('.'))
        .collect();
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

/// The subfolders that have valid names, sorted.
pub fn folders(folder: &Path) -> Result<Vec<Name>, TreeError> {
    let is_folder = |entry: &std::fs::DirEntry| {
        entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir())
    };
    let named = entries(folder)?.into_iter().filter(|(_, entry)| is_folder(entry));
    Ok(named.filter_map(|(name, _)| Name::new(&name).ok()).collect())
}
