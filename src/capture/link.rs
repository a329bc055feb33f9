//! The plugin's end of the socket on which a relay, or a tap on a tmux pane, hands over a command's output.

use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use memchr::memmem;

use super::interactive::last_exchange;
use super::service::{DONE, KEYS, PATIENCE, RelayGreeting, TAKE};
use super::tracker::Mark;
use crate::sys::socket::own_peer;
use crate::sys::terminal;

/// A connection to the relay or the tap that sees this process's terminal.
pub struct RelayLink {
    stream: BufReader<UnixStream>,
    token: String,
    greeting: RelayGreeting,
}

impl RelayLink {
    /// Gives nothing if the relay is gone, or runs another terminal.
    pub fn open(token: &str) -> Option<Self> {
        let stream = UnixStream::connect(socket_of(token)).ok()?;
        own_peer(&stream)?;
        stream.set_read_timeout(Some(PATIENCE)).ok()?;
        let (mut stream, mut greeting) = (BufReader::new(stream), String::new());
        stream.read_line(&mut greeting).ok()?;
        Some(Self { stream, token: token.to_owned(), greeting: serde_json::from_str(&greeting).ok()? })
    }

    /// Whether it reads a copy of a tmux pane's output, and runs no pty.
    pub fn is_tap(&self) -> bool {
        self.greeting.is_tap
    }

    /// The terminal that the user looks at.
    pub fn outer_terminal(&self) -> &Path {
        &self.greeting.terminal
    }

    /// The output of the command that has just ended, as the terminal received it. It waits for a slow terminal.
    pub fn take_output(mut self) -> Option<String> {
        self.ask(&[TAKE])?;
        // On macOS this fails once the other end has closed.
        self.stream.get_ref().set_read_timeout(None).ok()?;
        terminal::open().ok()?.write_all(Mark::Take.sequence(&self.token).as_bytes()).ok()?;
        self.ask(&[DONE])?;
        let mut output = Vec::new();
        self.stream.read_to_end(&mut output).ok()?;
        Some(last_exchange(&String::from_utf8_lossy(without_other_hooks(&output))).to_owned())
    }

    /// Gives the shell these keys as if they were typed. A tap can't.
    pub fn type_keys(mut self, keys: &[u8]) -> bool {
        keys.chunks(u8::MAX.into()).all(|keys| self.ask(&[&[KEYS, keys.len() as u8], keys].concat()).is_some())
    }

    fn ask(&mut self, request: &[u8]) -> Option<()> {
        self.stream.get_ref().write_all(request).ok()?;
        self.stream.read_exact(&mut [0]).ok()
    }
}

/// Where Nushell marks the end of a command itself, what follows was printed by hooks that ran before ours.
fn without_other_hooks(output: &[u8]) -> &[u8] {
    let end = memmem::rfind(output, b"\x1b]133;D").max(memmem::rfind(output, b"\x1b]633;D"));
    &output[..end.unwrap_or(output.len())]
}

/// Holds the token in a relayed shell. Programs in other terminals inherit it, so it proves nothing.
pub const RELAY_VARIABLE: &str = "NU_AGENT_RELAY";
/// Holds the id of a shell that is known to be relayed, which Nushell can check without starting a process.
pub const SHELL_VARIABLE: &str = "NU_AGENT_RELAY_SHELL";

const SECRET_DIGITS: usize = 32;

pub fn new(folder: &Path) -> io::Result<String> {
    let mut secret = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut secret)?;
    Ok(format!("{:0SECRET_DIGITS$x}{}", u128::from_ne_bytes(secret), folder.join("relay").display()))
}

pub fn socket_of(token: &str) -> &Path {
    Path::new(token.get(SECRET_DIGITS..).unwrap_or_default())
}
