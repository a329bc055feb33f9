//! An ACP agent's process, and JSON-RPC over its standard input and output.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::HashMap;
use std::process::Stdio;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::spawn_local;
use tokio::time::timeout;

use super::framing::{Framing, Printed};
use super::guard;
use super::protocol::requests::{AUTH_REQUIRED, METHOD_NOT_FOUND, RpcError, RpcFrame, RpcMethod};
use super::protocol::updates::{FormParams, PermissionParams, SessionUpdate, UpdateParams};
use super::session::{SessionStage, SessionState};
use crate::abi::extension::Env;
use crate::host::fault::{Fault, Result};
use crate::host::wire::{clip, line, read_line};
use crate::jsonl::MAX_LINE_BYTES;
use crate::{debug_log, sys};

const STDERR_TAIL_BYTES: usize = 2000;
/// How long the rest of a frame that was cut at a line's end may take.
const REST_OF_FRAME: Duration = Duration::from_millis(500);
const INVALID_REQUEST: i64 = -32600;

/// What the agent sends about one of its sessions.
pub enum AgentMessage {
    /// With when it came, since a turn may be slow to take it.
    Update(SessionUpdate, SystemTime),
    Permission {
        request: Value,
        params: Box<PermissionParams>,
    },
    Form {
        request: Value,
        params: Box<FormParams>,
    },
    /// It no longer waits for the answer to this request.
    GaveUp(Value),
    /// Something came that could not be used.
    Lost(&'static str),
}

pub struct AgentProcess {
    program: String,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
    last_id: Cell<u64>,
    calls: RefCell<HashMap<u64, oneshot::Sender<Result<Value>>>>,
    listeners: RefCell<HashMap<String, mpsc::UnboundedSender<AgentMessage>>>,
    sessions: RefCell<HashMap<String, SessionState>>,
    /// The end of its stderr, and of any stdout that was not JSON-RPC.
    chatter: RefCell<Vec<u8>>,
    pub how_to_sign_in: String,
    /// None until it has said.
    pub is_signed_out: Cell<Option<bool>>,
    /// How many cancels it has yet to obey.
    pub open_cancels: Cell<usize>,
    stopping: Cell<bool>,
    stop: Notify,
    death: watch::Sender<Option<Fault>>,
}

impl AgentProcess {
    pub fn start(command: &[String], cwd: &str, env: &Env, how_to_sign_in: Option<String>) -> Result<Rc<Self>> {
        let program = command.first().cloned().unwrap_or_default();
        let fault = |error| Fault::new("EIO", format!("can't start {program} in {cwd}: {error}"));
        let mut child = Command::new(sys::process::own_program().map_err(fault)?)
            .arg0("nu_plugin_agent")
            .args(["host", guard::FLAG])
            .args(command)
            .current_dir(cwd)
            .env_clear()
            .envs(env)
            .env("PWD", cwd)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(fault)?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(fault(std::io::ErrorKind::BrokenPipe.into()));
        };
        let (outbox, mut outgoing) = mpsc::unbounded_channel::<Vec<u8>>();
        spawn_local(async move {
            while let Some(message) = outgoing.recv().await
                && stdin.write_all(&message).await.is_ok()
            {}
        });
        let process = Rc::new(Self {
            program,
            outbox,
            last_id: Cell::new(0),
            calls: RefCell::default(),
            listeners: RefCell::default(),
            sessions: RefCell::default(),
            chatter: RefCell::default(),
            how_to_sign_in: how_to_sign_in
                .unwrap_or("Run the agent by hand once to sign in, or set its key in this shell.".to_owned()),
            is_signed_out: Cell::new(None),
            open_cancels: Cell::new(0),
            stopping: Cell::new(false),
            stop: Notify::new(),
            death: watch::Sender::new(None),
        });
        spawn_local(process.clone().supervise(child, stdout, stderr));
        Ok(process)
    }

    pub async fn call<M: RpcMethod>(&self, params: M) -> Result<M::Answer> {
        let id = self.last_id.get() + 1;
        self.last_id.set(id);
        let (sender, answer) = oneshot::channel();
        self.calls.borrow_mut().insert(id, sender);
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": M::NAME, "params": params}));
        tokio::select! {
            biased;
            Ok(answer) = answer => Ok(serde_json::from_value(answer?).unwrap_or_default()),
            death = self.dead() => Err(death),
        }
    }

    pub fn notify<M: RpcMethod>(&self, params: M) {
        self.send(json!({"jsonrpc": "2.0", "method": M::NAME, "params": params}));
    }

    /// Answers a permission request with one of its options, or as cancelled.
    pub fn permit(&self, request: &Value, option: Option<&Value>) {
        let outcome =
            option.map_or(json!({"outcome": "cancelled"}), |id| json!({"outcome": "selected", "optionId": id}));
        self.send(json!({"jsonrpc": "2.0", "id": request, "result": {"outcome": outcome}}));
    }

    /// Answers a form. `action` is `accept`, `decline` or `cancel`.
    pub fn fill_in(&self, request: &Value, action: &str, content: Option<serde_json::Map<String, Value>>) {
        let result = content.map_or(json!({"action": action}), |content| json!({"action": action, "content": content}));
        self.send(json!({"jsonrpc": "2.0", "id": request, "result": result}));
    }

    fn send(&self, message: Value) {
        let line = line(&message);
        debug_log::record("→", &self.program, &line);
        let _ = self.outbox.send(line);
    }

    /// What comes for a session from now on. With no receiver, it is dropped.
    pub fn listen(&self, session: &str) -> mpsc::UnboundedReceiver<AgentMessage> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut listeners = self.listeners.borrow_mut();
        listeners.retain(|_, listener| !listener.is_closed());
        listeners.insert(session.to_owned(), sender);
        receiver
    }

    pub fn session(&self, id: &str) -> RefMut<'_, SessionState> {
        RefMut::map(self.sessions.borrow_mut(), |sessions| sessions.entry(id.to_owned()).or_default())
    }

    pub fn is_usable(&self) -> bool {
        !self.stopping.get()
    }

    /// One that has not obeyed a cancel yet may be hung, and is then stopped with all its sessions.
    pub fn is_responsive(&self) -> bool {
        self.is_usable() && self.open_cancels.get() == 0
    }

    pub fn has_open_calls(&self) -> bool {
        !self.calls.borrow().is_empty()
    }

    pub fn stop(&self) {
        self.stopping.set(true);
        self.stop.notify_one();
    }

    /// Waits until it and everything that it started have exited, and gives the reason.
    pub async fn dead(&self) -> Fault {
        let mut death = self.death.subscribe();
        let fault = death.wait_for(Option::is_some).await.ok().and_then(|death| death.clone());
        fault.unwrap_or_else(|| self.fault("is gone"))
    }

    pub fn is_dead(&self) -> bool {
        self.death.borrow().is_some()
    }

    /// An error about the process, with the end of its stderr.
    pub fn fault(&self, what: &str) -> Fault {
        let chatter = String::from_utf8_lossy(&self.chatter.borrow()).trim().to_owned();
        let tail = if chatter.is_empty() { chatter } else { format!(". Its last output:\n{chatter}") };
        Fault::new("EHOSTDOWN", format!("the agent ({}) {what}{tail}", self.program))
            .help("The next send starts it again. If this repeats, run its command by hand to see what it needs.")
    }

    async fn supervise(self: Rc<Self>, mut child: Child, stdout: ChildStdout, stderr: ChildStderr) {
        let stderr = spawn_local(self.clone().read_stderr(stderr));
        let mut stdout = spawn_local(self.clone().read_stdout(stdout));
        let mut problem = tokio::select! {
            problem = &mut stdout => problem.ok().flatten(),
            () = self.stop.notified() => Some("was stopped"),
            _ = child.wait() => timeout(Duration::from_secs(1), &mut stdout).await.ok().and_then(|read| read.ok()?),
        };
        self.stopping.set(true);
        if problem.is_none() && timeout(Duration::from_secs(2), child.wait()).await.is_err() {
            problem = Some("closed its output");
        }
        if let Some(pid) = child.id() {
            sys::process::send_signal(pid, sys::process::SIGTERM);
        }
        let exit = match child.wait().await.ok().and_then(|status| status.code()) {
            Some(code @ 129..160) => format!("was killed by signal {}", code - 128),
            Some(code) => format!("exited with code {code}"),
            None => "was killed".to_owned(),
        };
        stdout.abort();
        let _ = timeout(Duration::from_millis(200), stderr).await;
        self.death.send_replace(Some(self.fault(problem.unwrap_or(&exit))));
    }

    async fn read_stderr(self: Rc<Self>, mut stderr: ChildStderr) {
        let mut buffer = vec![0; 8192];
        while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
            debug_log::record("!", &self.program, &buffer[..count]);
            self.keep_chatter(&buffer[..count]);
        }
    }

    fn keep_chatter(&self, bytes: &[u8]) {
        let mut chatter = self.chatter.borrow_mut();
        chatter.extend(bytes);
        let excess = chatter.len().saturating_sub(STDERR_TAIL_BYTES);
        chatter.drain(..excess);
    }

    async fn read_stdout(self: Rc<Self>, stdout: ChildStdout) -> Option<&'static str> {
        let (mut stdout, mut framing) = (BufReader::new(stdout), Framing::default());
        loop {
            if framing.is_holding() && timeout(REST_OF_FRAME, stdout.fill_buf()).await.is_err() {
                self.take(framing.give_up());
            }
            let Ok(next) = read_line(&mut stdout, MAX_LINE_BYTES).await else {
                return Some("sent a message longer than 16 MiB");
            };
            let Some(next) = next else {
                self.take(framing.give_up());
                return None;
            };
            debug_log::record("←", &self.program, &next);
            framing.take(&next).into_iter().for_each(|printed| self.take(printed));
            // Turns take each message before the next is read, so a flood can't pile up in memory.
            tokio::task::yield_now().await;
        }
    }

    fn take(&self, printed: Printed) {
        match printed {
            Printed::Frame(frame) => self.dispatch(serde_json::from_value(frame).unwrap_or_default()),
            Printed::Chatter(bytes) => self.keep_chatter(&bytes),
            Printed::Spoiled { id, has_method: false } => {
                let fault =
                    Fault::new("EIO", format!("the agent ({}) sent an answer that is not valid JSON", self.program));
                self.answer(&id.unwrap_or_default(), Err(fault.help("Try again. What it said before that is kept.")));
            }
            Printed::Spoiled { id, has_method: true } => {
                id.iter().for_each(|id| self.decline(id, INVALID_REQUEST, "Not valid JSON"));
                self.tell_all("a message that is not valid JSON");
            }
        }
    }

    fn dispatch(&self, RpcFrame { id, method, params, result, error }: RpcFrame) {
        match method.as_deref() {
            Some("session/update") => self.update(serde_json::from_value(params).unwrap_or_default()),
            Some("session/request_permission") => {
                let params: Box<PermissionParams> = serde_json::from_value(params).unwrap_or_default();
                match self.asked_turn(&params.session_id) {
                    Some(turn) => drop(turn.send(AgentMessage::Permission { request: id, params })),
                    None => self.permit(&id, None),
                }
            }
            Some("elicitation/create") => {
                let params: Box<FormParams> = serde_json::from_value(params).unwrap_or_default();
                match self.asked_turn(&params.session_id) {
                    Some(turn) => drop(turn.send(AgentMessage::Form { request: id, params })),
                    None => self.fill_in(&id, "cancel", None),
                }
            }
            Some("$/cancel_request") => {
                self.listeners
                    .borrow()
                    .values()
                    .for_each(|turn| drop(turn.send(AgentMessage::GaveUp(params["requestId"].clone()))));
            }
            Some("_auth/status_update") => self.is_signed_out.set(Some(params["authStatus"]["kind"] == "none")),
            Some(_) if id.is_null() => {}
            Some(_) => self.decline(&id, METHOD_NOT_FOUND, "Method not found"),
            None if error.is_null() => self.answer(&id, Ok(result)),
            None => {
                let bare = RpcError { message: error.as_str().map(str::to_owned), ..RpcError::default() };
                self.answer(&id, Err(self.refusal(&serde_json::from_value(error).unwrap_or(bare))));
            }
        }
    }

    fn update(&self, UpdateParams { session_id, update }: UpdateParams) {
        let mut session = self.session(&session_id);
        session.note(&update);
        match if session_id.is_empty() { self.only_listener() } else { self.listener(&session_id) } {
            Some(turn) => drop(turn.send(AgentMessage::Update(update, SystemTime::now()))),
            None if session.stage == SessionStage::Foreign && matches!(update, SessionUpdate::AgentMessageChunk(_)) => {
                self.tell_all("text for a session that it was never asked to open");
            }
            None => session.note_stray(&update),
        }
    }

    /// An answer with no id can only be for the one request that is open.
    fn answer(&self, id: &Value, answer: Result<Value>) {
        let mut calls = self.calls.borrow_mut();
        if id.is_null() {
            calls.retain(|_, caller| !caller.is_closed());
        }
        let only = calls.keys().next().copied().filter(|_| id.is_null() && calls.len() == 1);
        let number = id.as_f64().map(|number| number as u64).or_else(|| id.as_str()?.parse().ok()).or(only);
        if let Some(caller) = number.and_then(|number| calls.remove(&number)) {
            drop(caller.send(answer));
        } else if id.is_null() {
            self.tell_all("an answer that names no request");
        }
    }

    fn decline(&self, request: &Value, code: i64, message: &str) {
        self.send(json!({"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": message}}));
    }

    fn listener(&self, session: &str) -> Option<mpsc::UnboundedSender<AgentMessage>> {
        self.listeners.borrow().get(session).filter(|turn| !turn.is_closed()).cloned()
    }

    /// A sub-agent may ask under a session id of its own.
    fn asked_turn(&self, session: &str) -> Option<mpsc::UnboundedSender<AgentMessage>> {
        let is_foreign = self.session(session).stage == SessionStage::Foreign;
        if is_foreign { self.only_listener() } else { self.listener(session) }
    }

    fn only_listener(&self) -> Option<mpsc::UnboundedSender<AgentMessage>> {
        let listeners = self.listeners.borrow();
        let mut open = listeners.values().filter(|turn| !turn.is_closed());
        open.next().filter(|_| open.next().is_none()).cloned()
    }

    fn tell_all(&self, lost: &'static str) {
        self.listeners.borrow().values().for_each(|turn| drop(turn.send(AgentMessage::Lost(lost))));
    }

    fn refusal(&self, error: &RpcError) -> Fault {
        let message = format!("the agent ({}) answered: {}", self.program, clip(&error.reason(), 2000));
        if error.code == AUTH_REQUIRED || self.is_signed_out.get() == Some(true) {
            self.is_signed_out.set(Some(true));
            Fault::new("EACCES", format!("the agent ({}) is signed out: {}", self.program, clip(&error.reason(), 2000)))
                .help(&self.how_to_sign_in)
        } else {
            Fault::new("EIO", message).help("Check the agent's own settings, such as its model and key.")
        }
    }
}
