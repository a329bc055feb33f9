//! What macOS does differently from Linux. The `proc_` calls are those of `<libproc.h>` and `<sys/proc_info.h>`.

use std::ffi::{OsStr, c_int};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

pub const NAME: &str = "macOS";

/// Where programs keep their data, under the home folder.
pub const APPLICATION_DATA: &str = "Library/Application Support";

/// A path that starts this program, or the one that an upgrade has put in its place.
pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// A process's current directory.
pub fn directory_of(pid: u32) -> io::Result<PathBuf> {
    // SAFETY: this flavour fills in a `proc_vnodepathinfo`.
    let paths: libc::proc_vnodepathinfo = unsafe { information(pid, libc::PROC_PIDVNODEPATHINFO) }?;
    let path = paths.pvi_cdir.vip_path.as_flattened().iter().map(|byte| byte.cast_unsigned());
    Ok(OsStr::from_bytes(&path.take_while(|byte| *byte != 0).collect::<Vec<_>>()).into())
}

pub fn program_of(pid: u32) -> io::Result<PathBuf> {
    let mut path = [0_u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the buffer has as many bytes as the call is told. It gives the length of the path, or 0.
    match unsafe { libc::proc_pidpath(pid.cast_signed(), path.as_mut_ptr().cast(), path.len() as u32) } {
        length @ 1.. => Ok(OsStr::from_bytes(&path[..length as usize]).into()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// What a process was started with. Each argument and each `NAME=value` ends with a zero byte.
pub fn arguments_and_environment(pid: u32) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.cast_signed()];
    // SAFETY: the call takes no pointer.
    let mut size = usize::try_from(unsafe { libc::sysconf(libc::_SC_ARG_MAX) }).map_err(io::Error::other)?;
    let mut block = vec![0_u8; size];
    // SAFETY: the name has three parts and the buffer `size` bytes, which the call sets to the number that it wrote.
    if unsafe { libc::sysctl(name.as_mut_ptr(), 3, block.as_mut_ptr().cast(), &mut size, std::ptr::null_mut(), 0) } != 0
    {
        return Err(io::Error::last_os_error());
    }
    super::procargs::split(&block[..size]).ok_or_else(|| io::ErrorKind::InvalidData.into())
}

/// The user and the process at the other end: getpeereid(3), and `LOCAL_PEERPID` of `<sys/un.h>`.
pub fn peer(stream: &UnixStream) -> io::Result<(u32, u32)> {
    let (socket, mut uid, mut gid, mut pid, mut size) = (stream.as_raw_fd(), 0, 0, 0_u32, size_of::<u32>() as u32);
    // SAFETY: each pointer is to a variable of the size that the call writes.
    let found = unsafe {
        libc::getpeereid(socket, &mut uid, &mut gid) == 0
            && libc::getsockopt(socket, libc::SOL_LOCAL, libc::LOCAL_PEERPID, (&raw mut pid).cast(), &mut size) == 0
    };
    if found { Ok((uid, pid)) } else { Err(io::Error::last_os_error()) }
}

pub fn parent_of(pid: u32) -> Option<u32> {
    // SAFETY: this flavour fills in a `proc_bsdinfo`.
    let process: libc::proc_bsdinfo = unsafe { information(pid, libc::PROC_PIDTBSDINFO) }.ok()?;
    Some(process.pbi_ppid)
}

/// When a process started, in some unit.
pub fn start_of(pid: u32) -> Option<u64> {
    // SAFETY: this flavour fills in a `proc_bsdinfo`.
    let process: libc::proc_bsdinfo = unsafe { information(pid, libc::PROC_PIDTBSDINFO) }.ok()?;
    Some(process.pbi_start_tvsec)
}

pub fn processes() -> Vec<u32> {
    // SAFETY: with no buffer, the call only counts the processes.
    let count = unsafe { libc::proc_listallpids(std::ptr::null_mut(), 0) };
    // Others may start meanwhile.
    let mut pids = vec![0_u32; usize::try_from(count).unwrap_or(0) + 256];
    // SAFETY: the buffer has as many bytes as the call is told. It gives the number of ids that it wrote.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as c_int) };
    pids.truncate(usize::try_from(count).unwrap_or(0));
    pids
}

/// # Safety
///
/// `T` must be the structure that `flavour` fills in.
unsafe fn information<T>(pid: u32, flavour: c_int) -> io::Result<T> {
    let (mut value, size) = (MaybeUninit::<T>::zeroed(), size_of::<T>() as c_int);
    // SAFETY: the buffer has `size` bytes. The call gives the number that it wrote.
    if unsafe { libc::proc_pidinfo(pid.cast_signed(), flavour, 0, value.as_mut_ptr().cast(), size) } != size {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the whole structure was written.
    Ok(unsafe { value.assume_init() })
}

/// Every orphan goes to launchd.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// Leaves only the standard streams open after an `exec`. It allocates nothing.
pub fn close_others_on_exec() {
    // OPEN_MAX of <sys/syslimits.h>. The process's own limit can be too high to count up to.
    for descriptor in 3..10_240 {
        // SAFETY: the call takes no pointer, and fails harmlessly on a descriptor that is not open.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

/// Only CortexFS's mount needs this, and CortexFS runs on Linux alone.
pub fn uncached_status(_file: &File) -> Option<(bool, u64, u64)> {
    None
}

/// Only CortexFS is asked this, and it runs on Linux alone.
pub fn is_serving(_socket: &Path) -> Option<bool> {
    None
}

pub fn prepare_process() {}
