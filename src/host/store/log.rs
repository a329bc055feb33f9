use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use serde::de::IgnoredAny;

use super::files;
use crate::host::fault::{Fault, Result};
use crate::jsonl::{Backward, LineError, check_encoding};
use crate::text::decode;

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
        let Ok(file) = self.open() else { return Ok(()) };
        check_encoding(&file).map_err(|error| Fault::file("add to", &self.0, &error))?;
        let is_cut_short = |line: &Vec<u8>| {
            let parsed = serde_json::from_str::<IgnoredAny>(&decode(line));
            line.starts_with(b"{") && parsed.is_err_and(|error| error.is_eof())
        };
        let last = Backward::new(file, self.size()).next().and_then(Result::ok);
        let Some((offset, tail)) = last.and_then(|(offset, line)| Some((offset, line.ok().filter(is_cut_short)?)))
        else {
            return Ok(());
        };
        Self(files::hidden(&self.0, "torn")).append(&tail)?;
        files::open(&self.0, File::options().write(true))
            .and_then(|file| file.set_len(offset))
            .map_err(|error| Fault::file("write", &self.0, &error))
    }

    pub fn size(&self) -> u64 {
        self.0.metadata().map_or(0, |metadata| metadata.len())
    }

    pub fn open(&self) -> io::Result<File> {
        files::open(&self.0, File::options().read(true))
    }

    /// What lies between the newlines, last first. So the first item is empty if the file ends in one.
    pub fn backwards(&self) -> impl Iterator<Item = Result<String, LineError>> + use<> {
        let size = self.size();
        let lines = self.open().into_iter().flat_map(move |file| Backward::new(file, size));
        lines.map_while(Result::ok).map(|(_, line)| Ok(decode(line?.trim_ascii()).into_owned()))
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
