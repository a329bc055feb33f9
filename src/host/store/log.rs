use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use serde::de::IgnoredAny;

use super::files;
use crate::abi::{Fields, MAX_LINE_BYTES};
use crate::host::fault::{Fault, Result};

/// A file of lines that only grows. It is opened for each use, since an editor may have replaced it.
#[derive(Clone)]
pub struct StoredLog(pub PathBuf);

impl StoredLog {
    /// Adds all of `lines` or none of them.
    pub fn append(&self, lines: &[u8]) -> Result<()> {
        let append = || {
            let mut file = files::open(&self.0, File::options().read(true).append(true).create(true))?;
            let length = file.metadata()?.len();
            let mut last = [b'\n'];
            file.read_at(&mut last, length.saturating_sub(1))?;
            let separator: &[u8] = if last == [b'\n'] { b"" } else { b"\n" };
            file.write_all(separator).and_then(|()| file.write_all(lines)).inspect_err(|_| drop(file.set_len(length)))
        };
        append().map_err(|error| Fault::file("write", &self.0, &error))
    }

    /// Moves a last line that a crash cut short to a hidden file beside this one.
    pub fn mend(&self) -> Result<()> {
        let mut start = [0; 2];
        if self.open().and_then(|file| file.read_exact_at(&mut start, 0)).is_ok()
            && matches!(start, [0xff, 0xfe] | [0xfe, 0xff])
        {
            return Err(Fault::invalid(format!("{} is UTF-16", self.0.display())).help("Save it as UTF-8."));
        }
        let is_cut_short = |line: &Vec<u8>| {
            let parsed = serde_json::from_str::<IgnoredAny>(&String::from_utf8_lossy(line));
            line.starts_with(b"{") && parsed.is_err_and(|error| error.is_eof())
        };
        let mut lines = self.backwards();
        let length = lines.unread;
        let Some(tail) = lines.next().filter(is_cut_short) else {
            return Ok(());
        };
        Self(files::hidden(&self.0, "torn")).append(&tail)?;
        files::open(&self.0, File::options().write(true))
            .and_then(|file| file.set_len(length - tail.len() as u64))
            .map_err(|error| Fault::file("write", &self.0, &error))
    }

    pub fn size(&self) -> u64 {
        self.0.metadata().map_or(0, |metadata| metadata.len())
    }

    pub fn open(&self) -> io::Result<File> {
        files::open(&self.0, File::options().read(true))
    }

    /// What lies between the newlines, last first. So the first item is empty if the file ends in one.
    pub fn backwards(&self) -> Backwards {
        Backwards { file: self.open().ok(), unread: self.size(), buffer: Vec::new() }
    }
}

pub fn trim(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// The fields of a stored line, however an editor saved it.
pub fn record(line: &[u8]) -> Option<Fields<'_>> {
    Fields::parse(trim(line)).ok()
}

pub struct Backwards {
    file: Option<File>,
    unread: u64,
    buffer: Vec<u8>,
}

impl Iterator for Backwards {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        loop {
            let file = self.file.as_ref()?;
            if let Some(newline) = memchr::memrchr(b'\n', &self.buffer) {
                let line = self.buffer.split_off(newline + 1);
                self.buffer.pop();
                return Some(line);
            }
            if self.unread == 0 {
                self.file = None;
                return Some(std::mem::take(&mut self.buffer));
            }
            if self.buffer.len() > MAX_LINE_BYTES {
                return None;
            }
            let size = self.unread.min(self.buffer.len().max(8192) as u64);
            self.unread -= size;
            let mut block = vec![0; size as usize];
            file.read_exact_at(&mut block, self.unread).ok()?;
            block.append(&mut self.buffer);
            self.buffer = block;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_last_line_is_kept_and_a_torn_one_is_set_aside() {
        let folder = tempfile::tempdir().unwrap();
        let log = StoredLog(folder.path().join("log"));
        for (before, after) in [
            ("{}\r\n{\"a\":1}", "{}\r\n{\"a\":1}\n{}\n"),
            ("{}\n{\"a\":", "{}\n{}\n"),
            ("", "{}\n"),
            ("{}\r{}", "{}\r{}\n{}\n"),
        ] {
            std::fs::write(&log.0, before).unwrap();
            log.mend().unwrap();
            log.append(b"{}\n").unwrap();
            assert_eq!(std::fs::read_to_string(&log.0).unwrap(), after);
        }
        assert_eq!(std::fs::read_to_string(folder.path().join(".log.torn")).unwrap(), "{\"a\":");
    }
}
