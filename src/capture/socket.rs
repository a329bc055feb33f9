//! Both ends of the socket on which the relay hands over a command's output.
//!
//! The socket is in a private folder. It answers only processes of the same user that are in the relayed terminal's
//! session: a shell in tmux or in an editor's terminal inherits the token, but is turned away.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use memchr::memmem;

use super::token::socket_of;
use super::tracker::Mark;
use crate::sys::process::session_of;
use crate::sys::socket::own_peer;
use crate::sys::terminal;

const PATIENCE: Duration = Duration::from_secs(3);

/// The clients that wait for output.
pub struct Clients(Receiver<UnixStream>);

impl Clients {
    /// Gives the clients, and the loop that admits them.
    pub fn admit(listener: UnixListener, session: u32, outer_terminal: PathBuf) -> (Self, impl FnOnce()) {
        let (waiting, clients) = mpsc::channel();
        let greeting = format!("{}\n", outer_terminal.display());
        let admit = move || {
            for client in listener.incoming().map_while(Result::ok) {
                let is_ours = own_peer(&client).and_then(session_of) == Some(session);
                // It is queued before the greeting, because the client sends its mark as soon as it is greeted.
                if is_ours && client.try_clone().is_ok_and(|queued| waiting.send(queued).is_ok()) {
                    let _ = (&client).write_all(greeting.as_bytes());
                }
            }
        };
        (Self(clients), admit)
    }

    /// Also lets go of clients that only wanted the greeting.
    pub fn answer(&self, output: &[u8]) {
        for mut client in self.0.try_iter() {
            let _ = client.set_write_timeout(Some(PATIENCE)).and_then(|()| client.write_all(output));
        }
    }
}

/// A connection to the relay that runs this process's terminal.
pub struct RelayLink {
    stream: BufReader<UnixStream>,
    token: String,
    outer_terminal: PathBuf,
}

impl RelayLink {
    /// Gives nothing if the relay is gone, or runs another terminal.
    pub fn open(token: &str) -> Option<Self> {
        let stream = UnixStream::connect(socket_of(token)).ok()?;
        own_peer(&stream)?;
        stream.set_read_timeout(Some(PATIENCE)).ok()?;
        let (mut stream, mut greeting) = (BufReader::new(stream), String::new());
        stream.read_line(&mut greeting).ok()?;
        Some(Self { stream, token: token.to_owned(), outer_terminal: greeting.strip_suffix('\n')?.into() })
    }

    /// The terminal that the relay itself runs in.
    pub fn outer_terminal(&self) -> &Path {
        &self.outer_terminal
    }

    /// The output of the command that has just ended, as the terminal received it.
    pub fn take_output(mut self) -> Option<String> {
        terminal::open().ok()?.write_all(Mark::Take.sequence(&self.token).as_bytes()).ok()?;
        let mut output = Vec::new();
        self.stream.read_to_end(&mut output).ok()?;
        Some(String::from_utf8_lossy(without_other_hooks(&output)).into_owned())
    }
}

/// Where Nushell marks the end of a command itself, what follows was printed by hooks that ran before ours.
fn without_other_hooks(output: &[u8]) -> &[u8] {
    let end = memmem::rfind(output, b"\x1b]133;D").max(memmem::rfind(output, b"\x1b]633;D"));
    &output[..end.unwrap_or(output.len())]
}
