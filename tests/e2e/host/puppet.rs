//! An ACP agent whose every message comes from the test.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::rig::Rig;
use crate::support::{PATIENCE, Sandbox, data, wait_until};

/// Joins the agent's input and output to two FIFOs, and leaves a process behind as a careless tool might.
const SCRIPT: &str = r#"
mkdir "$1.new" && mkfifo "$1.new/in" "$1.new/out"
(setsid sleep 600 >/dev/null 2>&1 & echo $! >"$1.new/orphan")
echo $$ >"$1.new/pid"; pwd >"$1.new/cwd"; echo "$MARK" >"$1.new/mark"
mv "$1.new" "$1"
exec 3<&0
cat <&3 >"$1/in" &
cat "$1/out"
echo 'fatal: out of cheese' >&2
exit 7
"#;

pub struct Puppet {
    folder: PathBuf,
    received: Receiver<Value>,
    output: File,
}

impl Rig {
    /// A sandbox whose agent `helper` is a puppet.
    pub fn acp() -> Self {
        let rig = Self(Sandbox::new());
        let script = rig.write("puppet.sh", SCRIPT);
        rig.nu(&format!("agent add helper --acp [sh {} {}]", script.display(), rig.path("puppet").display())).success();
        rig
    }
}

impl Puppet {
    /// Takes hold of the next process that the host starts.
    pub fn attach(rig: &Rig) -> Self {
        let folder = rig.path("puppet");
        wait_until("the agent is started", || folder.exists());
        let input = BufReader::new(File::open(folder.join("in")).unwrap());
        let output = File::options().write(true).open(folder.join("out")).unwrap();
        let taken = rig.path(&format!("puppet-{}", std::fs::read_to_string(folder.join("pid")).unwrap().trim()));
        std::fs::rename(folder, &taken).unwrap();
        let (sender, received) = mpsc::channel();
        let mut messages = input.lines().map_while(Result::ok).map(|line| serde_json::from_str(&line).unwrap());
        std::thread::spawn(move || messages.try_for_each(|message| sender.send(message)));
        Self { folder: taken, received, output }
    }

    /// Attaches, answers `initialize`, and opens the session `s1`.
    pub fn ready(rig: &Rig) -> Self {
        let puppet = Self::attach(rig);
        puppet.answer("initialize", json!({"protocolVersion": 1}));
        puppet.answer("session/new", json!({"sessionId": "s1"}));
        puppet
    }

    /// `pid`, `orphan`, `cwd`, or `mark` for its `$MARK`.
    pub fn fact(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.join(name)).unwrap().trim().to_owned()
    }

    pub fn processes(&self) -> [i32; 2] {
        ["pid", "orphan"].map(|name| self.fact(name).parse().unwrap())
    }

    #[track_caller]
    pub fn next(&self) -> Value {
        self.received.recv_timeout(PATIENCE).expect("the host sent the agent nothing")
    }

    #[track_caller]
    pub fn expect(&self, method: &str) -> Value {
        let message = self.next();
        assert_eq!(message["method"], method, "{message}");
        message
    }

    pub fn write(&self, message: Value) {
        self.write_line(&message.to_string());
    }

    pub fn write_line(&self, line: &str) {
        (&self.output).write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn update(&self, prompt: &Value, update: Value) {
        self.write(json!({"method": "session/update", "params": {"sessionId": prompt["params"]["sessionId"], "update": update}}));
    }

    /// Answers the next request, and gives its parameters.
    #[track_caller]
    pub fn answer(&self, method: &str, result: Value) -> Value {
        let request = self.expect(method);
        self.write(json!({"id": request["id"], "result": result}));
        request["params"].clone()
    }

    pub fn say(&self, prompt: &Value, text: &str) {
        self.update(prompt, json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}));
    }

    pub fn end(&self, prompt: &Value, reason: &str) {
        self.write(json!({"id": prompt["id"], "result": {"stopReason": reason}}));
    }

    /// Asks to run a command, with the options that real agents offer.
    pub fn ask(&self, prompt: &Value, command: &str) {
        let options = ["allow_always", "allow_once", "reject_once"].map(|kind| json!({"optionId": kind, "kind": kind}));
        let call = json!({"toolCallId": "c1", "kind": "execute", "rawInput": {"command": command}});
        let params = json!({"sessionId": prompt["params"]["sessionId"], "toolCall": call, "options": options});
        self.write(json!({"id": 0, "method": "session/request_permission", "params": params}));
    }

    /// Plays the agent's side of a recording, from one note to another, and checks that the host
    /// says what the recorded client did.
    pub fn replay(&self, recording: &str, from: &str, to: &str) {
        let lines = std::fs::read_to_string(data(&format!("backends/acp-{recording}.jsonl"))).unwrap();
        let entries = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let is_note = |entry: &Value, start: &str| entry["msg"].as_str().is_some_and(|note| note.starts_with(start));
        let mut request = Value::Null;
        for entry in entries.skip_while(|entry| !is_note(entry, from)).take_while(|entry| !is_note(entry, to)) {
            let mut message = entry["msg"].clone();
            match (entry["dir"].as_str().unwrap(), message["method"].as_str()) {
                ("client", Some(method)) => {
                    request = Some(self.expect(method)).filter(|sent| !sent["id"].is_null()).unwrap_or(request)
                }
                ("client", None) => assert_eq!(self.next(), message),
                ("agent", method) => {
                    if method.is_none() {
                        message["id"] = request["id"].clone();
                    } else {
                        message["params"]["sessionId"] = request["params"]["sessionId"].clone();
                    }
                    self.write(message);
                }
                _ => {}
            }
        }
    }
}
