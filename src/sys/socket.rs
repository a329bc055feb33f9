//! Unix sockets at paths of any length.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub use super::os::is_serving;

/// The longest path that fits a socket's address on macOS. Linux has room for four bytes more.
const LONGEST_PATH: usize = 103;

/// A path to a socket that is short enough to connect to, for as long as this is held.
pub struct ShortPath {
    path: PathBuf,
    _folder: Option<TempDir>,
}

impl ShortPath {
    pub fn to(socket: &Path) -> io::Result<Self> {
        if socket.as_os_str().len() <= LONGEST_PATH {
            return Ok(Self { path: socket.to_owned(), _folder: None });
        }
        let (real, folder) = (socket.canonicalize()?, private_folder()?);
        let path = folder.path().join("socket");
        std::os::unix::fs::symlink(real, &path)?;
        Ok(Self { path, _folder: Some(folder) })
    }
}

impl AsRef<Path> for ShortPath {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

/// The process at the other end, if it is this user's.
pub fn own_peer(stream: &UnixStream) -> Option<u32> {
    let (uid, pid) = super::os::peer(stream).ok()?;
    (uid == rustix::process::geteuid().as_raw()).then_some(pid)
}

/// A new folder that only this user can enter. Its path is printable ASCII, and leaves room for a socket's name.
pub fn private_folder() -> io::Result<TempDir> {
    let is_usable = |path: &PathBuf| {
        let bytes = path.as_os_str().as_encoded_bytes();
        path.is_absolute() && bytes.len() <= LONGEST_PATH - 40 && bytes.iter().all(u8::is_ascii_graphic)
    };
    let mut builder = tempfile::Builder::new();
    builder.prefix("nu_plugin_agent.").permissions(std::fs::Permissions::from_mode(0o700));
    let mut preferred =
        ["XDG_RUNTIME_DIR", "TMPDIR"].into_iter().filter_map(super::xdg::own_variable).filter(is_usable);
    preferred.find_map(|parent| builder.tempdir_in(parent).ok()).map_or_else(|| builder.tempdir_in("/tmp"), Ok)
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn a_socket_at_a_long_path_is_reached_and_nothing_is_left() {
        let folder = private_folder().unwrap();
        let (short, long) = (folder.path().join("s"), folder.path().join("s".repeat(200)));
        let _listener = UnixListener::bind(&short).unwrap();
        std::fs::rename(short, &long).unwrap();
        let path = ShortPath::to(&long).unwrap();
        UnixStream::connect(&path).unwrap();
        let link_folder = path.as_ref().parent().unwrap().to_owned();
        drop(path);
        assert!(!link_folder.exists() && long.exists());
    }
}
