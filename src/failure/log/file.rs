//! Opening and reading the log's files.

use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use crate::sys::file::open_regular;

pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let file = open_regular(path, options.read(true).create(true).mode(0o600))?;
    if file.metadata()?.permissions().mode() & 0o777 != 0o600 {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    Ok(file)
}

pub fn tail(file: &File, max_bytes: usize) -> io::Result<Vec<u8>> {
    let (mut reader, mut bytes) = (file, Vec::new());
    reader.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(max_bytes as u64)))?;
    reader.take(max_bytes as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
