//! What Linux does differently from macOS.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, StatxFlags, statx};

pub const NAME: &str = "Linux";

/// Where programs keep their data, under the home folder.
pub const APPLICATION_DATA: &str = ".local/share";

/// A path that starts this program, also after an upgrade has replaced its file.
pub fn own_program() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

/// A process's current directory.
pub fn directory_of(pid: u32) -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd"))
}

pub fn program_of(pid: u32) -> io::Result<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe"))
}

/// What a process was started with. Each argument and each `NAME=value` ends with a zero byte.
pub fn arguments_and_environment(pid: u32) -> io::Result<(Vec<u8>, Vec<u8>)> {
    Ok((fs::read(format!("/proc/{pid}/cmdline"))?, fs::read(format!("/proc/{pid}/environ"))?))
}

/// The user and the process at the other end. A process outside this container is 0, which rustix has no room for.
pub fn peer(stream: &UnixStream) -> io::Result<(u32, u32)> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the pointer is to a variable of the size that the call writes.
    let result = unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    if result == 0 { Ok((peer.uid, peer.pid.cast_unsigned())) } else { Err(io::Error::last_os_error()) }
}

pub fn parent_of(pid: u32) -> Option<u32> {
    status_field(pid, 1)?.try_into().ok()
}

/// When a process started, in some unit.
pub fn start_of(pid: u32) -> Option<u64> {
    status_field(pid, 19)
}

/// Counted from the one after its name.
fn status_field(pid: u32, position: usize) -> Option<u64> {
    let status = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let after_name = str::from_utf8(&status[memchr::memrchr(b')', &status)? + 1..]).ok()?;
    after_name.split_whitespace().nth(position)?.parse().ok()
}

pub fn processes() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Makes this process the parent of every descendant whose own parent exits.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// Leaves only the standard streams open after an `exec`. It allocates nothing.
pub fn close_others_on_exec() {
    // SAFETY: the call takes no pointer, and closes nothing before the `exec`.
    unsafe { libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC) };
}

/// Whether a file is regular, its size and its inode. FUSE caches a size for a second and ends reads there, unless it
/// is made to ask again.
pub fn uncached_status(file: &File) -> Option<(bool, u64, u64)> {
    let wanted = StatxFlags::TYPE | StatxFlags::SIZE | StatxFlags::INO;
    let status = statx(file, c"", AtFlags::EMPTY_PATH | AtFlags::STATX_FORCE_SYNC, wanted).ok()?;
    Some((FileType::from_raw_mode(status.stx_mode.into()).is_file(), status.stx_size, status.stx_ino))
}

/// Whether the server behind a socket holds any connection, if the kernel's table shows that server.
pub fn is_serving(socket: &Path) -> Option<bool> {
    const ACCEPTING: &str = "00010000";
    let real = socket.canonicalize().ok()?;
    let table = fs::read("/proc/net/unix").ok()?;
    let table = String::from_utf8_lossy(&table);
    // Each row is: address, references, protocol, flags, type, state, inode, path.
    let flags: Vec<&str> = (table.lines())
        .filter(|row| row.find('/').is_some_and(|path| Path::new(&row[path..]) == real))
        .filter_map(|row| row.split_whitespace().nth(3))
        .collect();
    flags.contains(&ACCEPTING).then(|| flags.iter().any(|flags| *flags != ACCEPTING))
}

/// A static binary must not load the system's name service modules, which may be made for another glibc.
pub fn prepare_process() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const libc::c_char, services: *const libc::c_char) -> libc::c_int;
        }
        for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
            // SAFETY: it is declared so in `<nss.h>`, and both strings last as long as the program.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}
