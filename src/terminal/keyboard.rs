use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use crate::sys::terminal::{KeyMode, wait_for_input};

pub const CTRL_C: u8 = 3;
pub const ESC: u8 = 0x1b;
/// How long the rest of an arrow key may take after its Escape.
const SEQUENCE_WAIT: Duration = Duration::from_millis(25);

/// The terminal's keys, unechoed and one by one, until this is dropped. Ctrl-C arrives as a byte
/// and not as a signal, because a signal during a prompt hook would stick to the next command.
pub struct Keyboard {
    /// `None` while it is released.
    mode: Option<KeyMode>,
    /// Keys that were read while watching for Ctrl-C, and that nothing has used.
    pub typed_ahead: Vec<u8>,
}

impl Keyboard {
    /// `enter_foreground` must give this process the terminal, for as long as its result is held.
    pub fn take<G: Send + 'static>(enter_foreground: impl FnOnce() -> Option<G>) -> Option<Self> {
        Some(Self { mode: Some(KeyMode::enter(enter_foreground)?), typed_ahead: Vec::new() })
    }

    /// Gives the terminal back for a while, and keeps what was typed ahead.
    pub fn release(&mut self) {
        self.mode = None;
    }

    pub fn go_on_with(&mut self, taken: Option<Self>) {
        self.mode = taken.and_then(|taken| taken.mode);
    }

    /// The bytes that are waiting, or that come within `wait`. An error means the terminal is gone.
    pub fn read(&mut self, wait: Duration) -> io::Result<Vec<u8>> {
        let terminal = &mut self.mode.as_mut().ok_or(ErrorKind::NotConnected)?.terminal;
        if !wait_for_input(&*terminal, Some(wait))? {
            return Ok(Vec::new());
        }
        let mut bytes = [0; 4096];
        match terminal.read(&mut bytes)? {
            0 => Err(ErrorKind::UnexpectedEof.into()),
            count if bytes[count - 1] == ESC => Ok([&bytes[..count], &self.read(SEQUENCE_WAIT)?].concat()),
            count => Ok(bytes[..count].to_vec()),
        }
    }

    /// Writes to the terminal, wherever standard output goes.
    pub fn write(&mut self, text: &str) {
        self.mode.iter_mut().for_each(|mode| drop(mode.terminal.write_all(text.as_bytes())));
    }
}
