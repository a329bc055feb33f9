//! File access that is safe on a FIFO and exact through a FUSE mount.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, RenameFlags, renameat_with};

/// Opens a regular file. A FIFO in its place is an error, not a wait.
pub fn open_regular(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let file = options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(not_regular()) }
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

/// A regular file that is open for reading, as it was when it was opened.
pub struct OpenFile {
    pub file: File,
    pub size: u64,
    pub inode: u64,
}

impl OpenFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::open_at(CWD, path)
    }

    fn open_at(folder: BorrowedFd, path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::openat(folder, path, flags, Mode::empty())?);
        let (is_regular, size, inode) = match super::os::uncached_status(&file) {
            Some(status) => status,
            None => file.metadata().map(|status| (status.is_file(), status.len(), status.ino()))?,
        };
        if is_regular { Ok(Self { file, size, inode }) } else { Err(not_regular()) }
    }
}

/// An open folder. Reading many small files through it saves resolving the whole path for each.
pub struct OpenFolder(OwnedFd);

impl OpenFolder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?))
    }

    pub fn file(&self, path: &Path) -> io::Result<OpenFile> {
        OpenFile::open_at(self.0.as_fd(), path)
    }
}

/// Puts `draft` in the place of `path`, in one step.
///
/// Renaming over a file makes ext4 start writing to the disk, which is slow. Exchanging the two names does not.
pub fn swap_in(draft: &Path, path: &Path) -> io::Result<()> {
    if path.is_file() && renameat_with(CWD, draft, CWD, path, RenameFlags::EXCHANGE).is_ok() {
        return fs::remove_file(draft);
    }
    fs::rename(draft, path)
}

fn not_regular() -> io::Error {
    io::Error::other("it is not a regular file")
}

pub fn make_fifo(path: &Path) -> io::Result<()> {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the path ends with a zero byte, and outlives the call.
    if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// `None` while it has no reader. Writes to it wait for room.
pub fn open_fifo_for_writing(path: &Path) -> io::Result<Option<File>> {
    match File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path) {
        Err(error) if error.raw_os_error() == Some(libc::ENXIO) => Ok(None),
        opened => {
            let pipe = opened?;
            rustix::fs::fcntl_setfl(&pipe, OFlags::empty())?;
            Ok(Some(pipe))
        }
    }
}

/// The first program of that name in these folders.
pub fn find_program(name: &str, folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    folders.into_iter().map(|folder| folder.join(name)).find(|path| is_executable(path))
}
