//! A sandbox with a local host in it, and the ways to look at one.

mod model;

use std::io::{BufRead, BufReader, Write};
use std::ops::{Deref, DerefMut};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command};

pub use model::{Exchange, Model};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{PATIENCE, PLUGIN, Sandbox, wait_until};

/// The host exits by itself once the sandbox is deleted.
pub struct Rig(pub Sandbox);

impl Rig {
    /// A sandbox with the chat agent `helper`.
    pub fn chat(model: &Model) -> Self {
        Self::chat_with(model, "")
    }

    pub fn chat_with(model: &Model, flags: &str) -> Self {
        let rig = Self(Sandbox::new());
        rig.nu(&format!("agent add helper --url '{}' --model tiny {flags}", model.url)).success();
        rig
    }

    /// A sandbox whose agent `helper` runs the `$ ` lines of its prompt, in a repository with one commit.
    pub fn scripted() -> Self {
        let rig = Self(Sandbox::new());
        rig.write("work/kept.txt", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
        rig.write("work/old.txt", "old\n");
        rig.write("work/.gitignore", "ignored*\n");
        rig.nu("git init -q; git add .; git -c user.name=test -c user.email=test@example.org commit -qm first")
            .success();
        rig.nu(&format!("agent add helper --acp [python3 '{}']", crate::support::data("script_agent.py").display()))
            .success();
        rig
    }

    /// Starts a host as a user might by hand, and waits until it listens.
    pub fn start_host(&self, flags: &[&str]) -> HostProcess {
        self.start_host_with(self.command(PLUGIN).arg("host").args(flags))
    }

    pub fn start_host_with(&self, command: &mut Command) -> HostProcess {
        let host = HostProcess(command.spawn().unwrap());
        wait_until("the host listens", || UnixStream::connect(self.local_root().join(".host/control.sock")).is_ok());
        host
    }

    pub fn host_pid(&self) -> Option<i32> {
        std::fs::read_to_string(self.local_root().join(".host/pid")).ok()?.trim().parse().ok()
    }

    pub fn kill_host(&self) {
        let pid = self.host_pid().unwrap();
        kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
        wait_until("the host is gone", || !is_running(pid));
    }

    /// A path in the folder of `helper`'s sessions.
    pub fn stored(&self, path: &str) -> PathBuf {
        self.local_root().join(format!("home/{}/agent/helper/session", rustix::process::getuid().as_raw())).join(path)
    }

    #[track_caller]
    pub fn value(&self, path: &str) -> String {
        std::fs::read_to_string(self.stored(path)).unwrap().trim().to_owned()
    }

    #[track_caller]
    pub fn records(&self, path: &str) -> Vec<Value> {
        self.value(path).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Sends a request to `helper`'s socket.
    #[track_caller]
    pub fn request(&self, request: Value) -> Stream {
        let stream = UnixStream::connect(self.local_root().join("agent/helper.sock")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut stream = Stream(BufReader::new(stream));
        stream.write(request);
        stream
    }

    #[track_caller]
    pub fn send(&self, id: &str, session: &str, input: &str) -> Stream {
        self.request(json!({"op": "send", "id": id, "session": session, "input": input, "cwd": self.path("work")}))
    }
}

impl Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.0
    }
}

pub struct HostProcess(pub Child);

impl Drop for HostProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The frames of one connection.
pub struct Stream(pub BufReader<UnixStream>);

impl Stream {
    pub fn write(&mut self, request: Value) {
        let _ = self.0.get_mut().write_all(format!("{request}\n").as_bytes());
    }

    #[track_caller]
    pub fn until(&mut self, kind: &str) -> Value {
        let mut skipped = Vec::new();
        let found = self.by_ref().inspect(|frame| skipped.push(frame.clone())).find(|frame| frame["type"] == kind);
        found.unwrap_or_else(|| panic!("no {kind} frame in {skipped:#?}"))
    }

    pub fn rest(self) -> Vec<Value> {
        self.collect()
    }
}

impl Iterator for Stream {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let mut line = String::new();
        match self.0.read_line(&mut line) {
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => panic!("the host went silent"),
            _ => line.ends_with('\n').then(|| serde_json::from_str(&line).unwrap()),
        }
    }
}

/// The frames' types, with each `done` as its status and each run of deltas as one.
pub fn outline(frames: &[Value]) -> String {
    let mut words: Vec<_> =
        frames.iter().map(|frame| frame["status"].as_str().or(frame["type"].as_str()).unwrap()).collect();
    words.dedup_by(|next, last| next == last && last.ends_with("delta"));
    words.join(" ")
}

/// The answer that the frames' deltas add up to.
pub fn text(frames: &[Value]) -> String {
    frames.iter().filter(|frame| frame["type"] == "delta").map(|frame| frame["text"].as_str().unwrap()).collect()
}

/// A zombie does not count, since a container may have no process that collects them.
pub fn is_running(pid: i32) -> bool {
    // A process keeps its files open until its last thread has gone.
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().count();
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    threads > 1 || state.first().is_some_and(|state| *state != b'Z')
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    let unwrapped = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    for part in parts {
        assert!(unwrapped.contains(&part.to_lowercase()), "no `{part}` in:\n{text}");
    }
}
