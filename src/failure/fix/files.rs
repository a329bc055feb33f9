//! Reads names out of files, within bounds, as the user is waiting for a prompt.

use std::fs;
use std::fs::OpenOptions;
use std::io::Read;
use std::path::Path;

use memchr::memmem;

use super::attempt::Facts;
use crate::sys::file::open_regular;

const MAX_ENTRIES: usize = 50_000;
const MAX_TEXT_BYTES: u64 = 500_000;
const MAX_PROGRAM_BYTES: u64 = 5_000_000;

pub struct FolderEntry {
    pub name: String,
    /// Or a link, which may lead to one.
    pub is_folder: bool,
}

pub fn entries(folder: &Path) -> Vec<FolderEntry> {
    let listed = fs::read_dir(folder).into_iter().flatten().map_while(Result::ok).take(MAX_ENTRIES);
    let entries = listed.filter_map(|entry| {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_symlink());
        Some(FolderEntry { name: entry.file_name().into_string().ok()?, is_folder })
    });
    entries.collect()
}

/// The start of a file, or nothing if it cannot be read.
pub fn start_of(path: &Path, most_bytes: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Ok(file) = open_regular(path, OpenOptions::new().read(true)) {
        let _ = file.take(most_bytes).read_to_end(&mut bytes);
    }
    bytes
}

pub fn text_of(path: &Path) -> String {
    crate::text::decode(&start_of(path, MAX_TEXT_BYTES)).into_owned()
}

/// A program's file holds its help text, so its flags can be known without running it.
pub fn flags_in_program(facts: &dyn Facts, name: &str) -> Vec<String> {
    let path = if name.contains('/') { facts.absolute(name) } else { facts.program(name) };
    path.map(|path| long_flags(&start_of(&path, MAX_PROGRAM_BYTES))).unwrap_or_default()
}

/// Every `--flag` in a text. Git writes `--[no-]flag`.
pub fn long_flags(text: &[u8]) -> Vec<String> {
    let flags = memmem::find_iter(text, "--").filter_map(|at| {
        let rest = text[at + 2..].strip_prefix(b"[no-]").unwrap_or(&text[at + 2..]);
        let length = rest.iter().take(40).take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'-').count();
        (length >= 2 && rest[0].is_ascii_lowercase()).then(|| format!("--{}", String::from_utf8_lossy(&rest[..length])))
    });
    flags.collect()
}

/// As an argument of a program: bare if nothing in it means anything to Nushell.
pub fn argument(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-+=:,@%".contains(c));
    // Nushell reads `...` in a path as `../..`.
    if is_plain && !text.is_empty() && !text.contains("...") && text != "=" { text.to_owned() } else { quoted(text) }
}

/// As an argument of one of Nushell's commands, where a bare word may also be read as a number or a flag.
pub fn string(text: &str) -> String {
    let is_value =
        ["true", "false", "null", "inf", "infinity", "nan"].iter().any(|word| word.eq_ignore_ascii_case(text));
    let mut start = text.trim_start_matches('.').chars();
    let is_word = start.next().is_none_or(|c| c.is_alphabetic() || c == '/' || c == '_');
    if is_word && !is_value { argument(text) } else { quoted(text) }
}

/// A path in which a leading `~` means the home folder. None if that would need quotes, which turn it off.
pub fn path(text: &str) -> Option<String> {
    match text.strip_prefix("~/") {
        Some(rest) => (argument(rest) == rest).then(|| text.to_owned()),
        None => (!text.starts_with(['-', '~'])).then(|| string(text)),
    }
}

pub fn quoted(text: &str) -> String {
    let needs_escapes = text.contains(['"', '\\']);
    if needs_escapes && !text.contains(['\'', '\n', '\t']) {
        format!("'{text}'")
    } else {
        format!("\"{}\"", escaped(text))
    }
}

/// For use between double quotes.
pub fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t")
}

/// A raw string, which leaves every character as it is.
pub fn raw(text: &str) -> String {
    let mut hashes = "#".to_owned();
    // Nushell takes the opening quote for a closing one, if hashes follow it.
    while text.contains(&format!("'{hashes}")) || text.starts_with(&hashes) {
        hashes.push('#');
    }
    format!("r{hashes}'{text}'{hashes}")
}
