//! A prompt, as it is put together from words, piped input, files and a failure.

use std::io::Read;
use std::path::Path;

use super::explain::SEND_LESS;
use crate::abi::{Image, MAX_IMAGE_BYTES, MAX_REQUEST_BYTES};
use crate::app::{Caller, Error, Given, Place, Result, error};
use crate::failure::Redactor;
use crate::sys::file::OpenFile;
use crate::text::counted;

#[derive(Clone, Default)]
pub struct Draft {
    parts: Vec<String>,
    pub images: Vec<Image>,
    image_bytes: usize,
    /// Hide secrets in the text, by the failure log's rules.
    pub redacts: bool,
    /// It tells of tables that are lent.
    pub has_tables: bool,
}

impl Draft {
    pub fn add_text(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.parts.push(text);
        }
    }

    /// Puts the user's own words ahead of what was added.
    pub fn lead_with(mut self, words: &str) -> Self {
        self.parts.insert(0, words.to_owned());
        self
    }

    /// For the prompts after the one that took what was attached.
    pub fn emptied(&self) -> Self {
        Self { redacts: self.redacts, ..Self::default() }
    }

    pub fn has_text(&self) -> bool {
        !self.parts.is_empty()
    }

    /// An image, or else text.
    pub fn add_piped_bytes(&mut self, caller: &dyn Caller, bytes: &[u8]) -> Result<()> {
        match Image::new("piped", bytes) {
            Some(image) => self.add_image(image, bytes.len(), Place::Command),
            None => text_of(caller, "The input", bytes, Place::Command).map(|text| self.add_text(text)),
        }
    }

    /// A file, or else those that the name matches as a pattern.
    pub fn add_files(&mut self, caller: &dyn Caller, name: &Given<String>) -> Result<()> {
        let (path, cwd) = (caller.absolute(&name.item)?, caller.cwd()?);
        let pattern = match path.strip_prefix(&cwd) {
            Ok(inside) => format!("{}/{}", nu_glob::Pattern::escape(&cwd.to_string_lossy()), inside.display()),
            Err(_) => path.display().to_string(),
        };
        let options = nu_glob::MatchOptions {
            require_literal_leading_dot: true,
            recursive_match_hidden_dir: false,
            ..Default::default()
        };
        let matches = (!path.exists()).then(|| nu_glob::glob_with(&pattern, options, nu_glob::Uninterruptible).ok());
        let mut files = matches.flatten().into_iter().flatten().flatten().filter(|file| file.is_file()).peekable();
        if files.peek().is_none() {
            return self.add_file(caller, name);
        }
        files.try_for_each(|file| {
            let item = file.strip_prefix(&cwd).unwrap_or(&file).display().to_string();
            self.add_file(caller, &Given { item, place: name.place })
        })
    }

    /// An image goes as one, and text goes fenced under its name.
    fn add_file(&mut self, caller: &dyn Caller, name: &Given<String>) -> Result<()> {
        let Given { item: name, place } = name;
        let bytes = read_bounded(&caller.absolute(name)?).map_err(|problem| {
            error(
                format!("Can't read `{name}`: {problem}"),
                "nothing was sent",
                *place,
                "Give the paths of files, from here.",
            )
        })?;
        if let Some(image) = Image::new(name, &bytes) {
            return self.add_image(image, bytes.len(), *place);
        }
        self.add_text(format!("{name}:\n{}", fenced(&text_of(caller, &format!("`{name}`"), &bytes, *place)?)));
        if self.parts.iter().map(String::len).sum::<usize>() > MAX_REQUEST_BYTES {
            return Err(too_large("The text of the files", *place));
        }
        Ok(())
    }

    fn add_image(&mut self, image: Image, size: usize, place: Place) -> Result<()> {
        self.image_bytes += size;
        if self.image_bytes > MAX_IMAGE_BYTES {
            let what = format!("The images are over the limit of {} MiB for one send", MAX_IMAGE_BYTES >> 20);
            return Err(error(what, "nothing was sent", place, "Send fewer, or scale them down."));
        }
        self.images.push(image);
        Ok(())
    }

    pub fn text(&self, caller: &dyn Caller) -> Result<String> {
        let text = self.parts.join("\n\n");
        if !self.redacts {
            return Ok(text);
        }
        if text.len() > MAX_REQUEST_BYTES {
            return Err(too_large("The prompt", Place::Command));
        }
        let environment: Vec<_> = caller.exported_env()?.into_iter().collect();
        Ok(Redactor::new("", &environment).apply(&text))
    }
}

fn read_bounded(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    OpenFile::open(path)?.file.take(MAX_IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A byte that is not UTF-8 is replaced. `subject` begins the sentence of an error.
pub fn text_of(caller: &dyn Caller, subject: &str, bytes: &[u8], place: Place) -> Result<String> {
    if bytes.len() > MAX_REQUEST_BYTES {
        return Err(too_large(subject, place));
    }
    let (text, _, has_replaced) = encoding_rs::UTF_8.decode(bytes);
    if has_replaced && text.contains('\0') {
        let next_step = "Convert it first, with `decode` or `encode base64`. An image must be PNG, JPEG, GIF or WebP.";
        return Err(error(format!("{subject} is not UTF-8 text"), "nothing was sent", place, next_step));
    }
    if has_replaced {
        let count = counted(text.matches(char::REPLACEMENT_CHARACTER).count(), "character");
        caller.warn(&format!(
            "{subject} is not UTF-8, so {count} could not be read. `decode` converts it: `decode cp1251`."
        ));
    }
    Ok(text.into_owned())
}

pub fn too_large(subject: &str, place: Place) -> Error {
    error(format!("{subject} is over the 1 MiB limit of a request"), "nothing was sent", place, SEND_LESS)
}

/// In a fence that nothing inside can close.
pub fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    format!("{fence}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}
