//! What macOS does differently from Linux. The `proc_` calls are those of `<libproc.h>` and `<sys/proc_info.h>`.

use std::ffi::{OsStr, c_int};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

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

pub fn processes_and_parents() -> Vec<(u32, u32)> {
    // SAFETY: with no buffer, the call only counts the processes.
    let count = unsafe { libc::proc_listallpids(std::ptr::null_mut(), 0) };
    // Others may start meanwhile.
    let mut pids = vec![0_u32; usize::try_from(count).unwrap_or(0) + 256];
    // SAFETY: the buffer has as many bytes as the call is told. It gives the number of ids that it wrote.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as c_int) };
    pids.truncate(usize::try_from(count).unwrap_or(0));
    let with_parent = |pid| {
        // SAFETY: this flavour fills in a `proc_bsdinfo`.
        let process: libc::proc_bsdinfo = unsafe { information(pid, libc::PROC_PIDTBSDINFO) }.ok()?;
        Some((pid, process.pbi_ppid))
    };
    pids.into_iter().filter_map(with_parent).collect()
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
