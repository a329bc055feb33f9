//! The socket on which a relay or a tap hands over a command's output.
//!
//! It is in a private folder, and answers only processes of the same user that are in the terminal's session: a shell
//! in another pane or in an editor's terminal inherits the token, but is turned away.

use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::sys::process::session_of;
use crate::sys::pty::Pty;
use crate::sys::socket::own_peer;
use crate::sys::terminal::write_all;

/// How long either end waits for something that should come at once.
pub const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(50);

/// Asks for the output. After the answer, the client writes its mark to the terminal, and then says [`DONE`].
pub const TAKE: u8 = b'T';
/// Followed by a count and that many keys.
pub const KEYS: u8 = b'K';
pub const DONE: u8 = b'+';

#[derive(Deserialize, Serialize)]
pub struct RelayGreeting {
    pub is_tap: bool,
    pub terminal: PathBuf,
}

pub struct OutputService {
    session: u32,
    terminal: PathBuf,
    /// A tap has none.
    pty: Option<Arc<Pty>>,
    waiting: Mutex<Option<Sender<Vec<u8>>>>,
    is_behind: AtomicBool,
}

impl OutputService {
    pub fn start(listener: UnixListener, session: u32, terminal: PathBuf, pty: Option<Arc<Pty>>) -> Arc<Self> {
        let service = Arc::new(Self { session, terminal, pty, waiting: Mutex::default(), is_behind: false.into() });
        let accepting = service.clone();
        thread::spawn(move || {
            for client in listener.incoming() {
                let service = accepting.clone();
                // Descriptors or threads may have run out for now.
                if client.and_then(|client| thread::Builder::new().spawn(move || service.serve(client))).is_err() {
                    thread::sleep(PAUSE);
                }
            }
        });
        service
    }

    /// Answers the client whose mark has come. With no output, it is told that there is none.
    pub fn hand_over(&self, output: Option<Vec<u8>>) {
        if let Some((client, output)) = self.replace_client(None).zip(output) {
            let _ = client.send(output);
        }
    }

    /// While the terminal is slow to take output, a client's mark is held up behind it.
    pub fn set_behind(&self, is_behind: bool) {
        self.is_behind.store(is_behind, Ordering::Relaxed);
    }

    fn replace_client(&self, client: Option<Sender<Vec<u8>>>) -> Option<Sender<Vec<u8>>> {
        std::mem::replace(&mut self.waiting.lock().unwrap_or_else(PoisonError::into_inner), client)
    }

    fn serve(&self, mut client: UnixStream) -> io::Result<()> {
        if own_peer(&client).and_then(session_of) != Some(self.session) {
            return Ok(());
        }
        let greeting = RelayGreeting { is_tap: self.pty.is_none(), terminal: self.terminal.clone() };
        client.write_all((serde_json::to_string(&greeting)? + "\n").as_bytes())?;
        loop {
            match (byte_from(&client)?, &self.pty) {
                (TAKE, _) => return self.send_output(client),
                (KEYS, Some(pty)) => {
                    let mut keys = vec![0; byte_from(&client)?.into()];
                    client.read_exact(&mut keys)?;
                    write_all(&pty.master, &keys)?;
                    client.write_all(&[DONE])?;
                }
                _ => return Ok(()),
            }
        }
    }

    fn send_output(&self, mut client: UnixStream) -> io::Result<()> {
        let (sender, receiver) = mpsc::channel();
        self.replace_client(Some(sender));
        client.write_all(&[DONE])?;
        byte_from(&client)?;
        // Ctrl-C makes a terminal drop what it has not shown, and the mark with it.
        let mut idle_since = Instant::now();
        while idle_since.elapsed() < PATIENCE {
            match receiver.recv_timeout(PAUSE) {
                Ok(output) => return client.write_all(&[&[DONE], &output[..]].concat()),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) if self.is_behind.load(Ordering::Relaxed) => idle_since = Instant::now(),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Ok(())
    }
}

fn byte_from(mut client: &UnixStream) -> io::Result<u8> {
    let mut byte = [0];
    client.read_exact(&mut byte).map(|()| byte[0])
}
