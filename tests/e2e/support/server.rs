use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Sandbox, data};

/// A scripted stand-in for a CortexFS agent's socket.
pub struct Server {
    socket: PathBuf,
    requests: Arc<Mutex<Vec<Value>>>,
    stopped: Arc<AtomicBool>,
}

/// One connection to a [`Server`], after its request.
pub struct Peer {
    pub request: Value,
    stream: BufReader<UnixStream>,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Sandbox {
    /// A sandbox whose `ctx` is a copy of the recorded CortexFS tree, with `coder` and `reviewer`.
    pub fn with_tree() -> Self {
        let mut sandbox = Self::new();
        assert!(sandbox.command("cp").arg("-R").arg(data("tree")).arg(sandbox.path("ctx")).status().unwrap().success());
        sandbox.set_env("CTX_ROOT", sandbox.path("ctx"));
        sandbox.set_env("CTX_HOME", sandbox.path("ctx/home/1000"));
        sandbox
    }

    /// Serves an agent of `with_tree`. The script gets every request but `ping` and `cancel`.
    pub fn serve(&self, agent: &str, script: impl Fn(&mut Peer) + Send + Sync + 'static) -> Server {
        self.serve_all(agent, move |peer| match peer.request["op"].as_str() {
            Some("ping") => peer.write("{\"type\":\"pong\"}\n"),
            Some("cancel") => peer.done("cancelled"),
            _ => script(peer),
        })
    }

    pub fn serve_all(&self, agent: &str, script: impl Fn(&mut Peer) + Send + Sync + 'static) -> Server {
        let socket = self.path(&format!("ctx/agent/{agent}.sock"));
        let _ = std::fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket).unwrap();
        let server = Server { socket, requests: Arc::default(), stopped: Arc::default() };
        let (requests, stopped, script) = (server.requests.clone(), server.stopped.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !stopped.load(Ordering::SeqCst)).flatten() {
                let mut peer =
                    Peer { request: Value::Null, stream: BufReader::new(stream), requests: requests.clone() };
                let script = script.clone();
                std::thread::spawn(move || {
                    peer.request = peer.read()?;
                    script(&mut peer);
                    Some(())
                });
            }
        });
        server
    }

    /// Serves an agent that answers every prompt with this text.
    pub fn serve_answer(&self, agent: &str, answer: &str) -> Server {
        let answer = answer.to_owned();
        self.serve(agent, move |peer| peer.answer(&answer))
    }
}

impl Server {
    /// The requests with this `op` that have come so far.
    pub fn requests(&self, op: &str) -> Vec<Value> {
        self.requests.lock().unwrap().iter().filter(|request| request["op"] == op).cloned().collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = UnixStream::connect(&self.socket);
    }
}

impl Peer {
    pub fn input(&self) -> &str {
        self.request["input"].as_str().unwrap_or_default()
    }

    /// The client's next line, or `None` once it has disconnected.
    pub fn read(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.stream.read_line(&mut line).ok()?;
        let request: Value = serde_json::from_str(&line).ok()?;
        self.requests.lock().unwrap().push(request.clone());
        Some(request)
    }

    /// Stays silent until the client has gone, and then records a request with the op `hangup`.
    pub fn stall(&mut self) {
        while self.read().is_some() {}
        self.requests.lock().unwrap().push(json!({"op": "hangup"}));
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.try_write(bytes);
    }

    pub fn try_write(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        self.stream.get_mut().write_all(bytes.as_ref()).is_ok()
    }

    /// Writes a frame, with the run's id added.
    pub fn frame(&mut self, mut frame: Value) {
        frame["run"] = self.request["id"].clone();
        self.write(format!("{frame}\n"));
    }

    pub fn start(&mut self) {
        self.frame(json!({"type": "start", "id": self.request["id"]}));
    }

    pub fn delta(&mut self, text: &str) {
        self.frame(json!({"type": "delta", "text": text}));
    }

    pub fn done(&mut self, status: &str) {
        self.frame(json!({"type": "done", "status": status}));
    }

    pub fn answer(&mut self, text: &str) {
        self.start();
        self.delta(text);
        self.done("ok");
    }
}
