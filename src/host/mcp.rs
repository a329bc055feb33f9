//! Lent tools over MCP. An agent starts this binary as its server, which only passes bytes to and from the host.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitCode;
use std::rc::{Rc, Weak};

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, watch};
use tokio::task::spawn_local;

use super::fault::{Fault, Result};
use super::lending::{Lending, Tool};
use super::requests::Client;
use super::wire::{line, read_line};
use crate::abi::Name;
use crate::abi::extension::Control;
use crate::jsonl::MAX_LINE_BYTES;
use crate::lend::{QUERY, SERVER};
use crate::sys::socket::ShortPath;

/// Selects this role: `nu_plugin_agent host --lent SOCKET`
pub const FLAG: &str = "--lent";
const TOKEN_VARIABLE: &str = "NU_AGENT_LENT";
/// The newest that it knows. Its tools are the same in all before it.
const PROTOCOL_VERSION: &str = "2025-11-25";

thread_local! {
    static SERVERS: RefCell<HashMap<String, Weak<McpServer>>> = RefCell::default();
}

pub fn main(socket: &Path) -> ExitCode {
    let relay = || {
        let mut host = UnixStream::connect(ShortPath::to(socket)?)?;
        host.write_all(&line(&Control::Lent { token: std::env::var(TOKEN_VARIABLE).unwrap_or_default() }))?;
        let mut to_host = host.try_clone()?;
        std::thread::spawn(move || {
            (std::io::copy(&mut std::io::stdin(), &mut to_host), to_host.shutdown(std::net::Shutdown::Write))
        });
        std::io::copy(&mut host, &mut std::io::stdout())
    };
    relay().map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS)
}

/// It answers one run, and only until [`Self::close`].
pub struct McpServer {
    pub lending: Rc<Lending>,
    token: String,
    pub has_listed: watch::Sender<bool>,
    is_closed: watch::Sender<bool>,
}

impl McpServer {
    pub fn open(lending: Rc<Lending>) -> Result<Rc<Self>> {
        let random = ring::rand::generate::<[u8; 16]>(&ring::rand::SystemRandom::new())
            .map_err(|_| Fault::new("EIO", "the system gave no random bytes"))?;
        let token = format!("{:032x}", u128::from_le_bytes(random.expose()));
        let server = Rc::new(Self {
            lending,
            token,
            has_listed: watch::Sender::new(false),
            is_closed: watch::Sender::new(false),
        });
        SERVERS.with_borrow_mut(|servers| servers.insert(server.token.clone(), Rc::downgrade(&server)));
        Ok(server)
    }

    /// How an ACP agent starts it.
    pub fn launch(&self, socket: &Path) -> Result<Value> {
        let program = crate::sys::process::installed_program()
            .map_err(|error| Fault::new("EIO", format!("can't find this program: {error}")))?;
        Ok(
            json!({"name": SERVER, "command": program, "args": ["host", FLAG, socket], "env": [{"name": TOKEN_VARIABLE, "value": self.token}]}),
        )
    }

    pub fn close(&self) {
        SERVERS.with_borrow_mut(|servers| servers.remove(&self.token));
        self.is_closed.send_replace(true);
    }

    fn result(&self, method: &str, params: &Value) -> Option<Value> {
        let tools = self.lending.tools();
        Some(match method {
            "initialize" => {
                let version = params["protocolVersion"]
                    .as_str()
                    .filter(|version| *version <= PROTOCOL_VERSION)
                    .unwrap_or(PROTOCOL_VERSION);
                // Codex shows a model no tool until that has searched for it.
                let listing: String = tools
                    .iter()
                    .map(|tool| format!("\n- {}: {}", tool.name, crate::text::one_line(&tool.description, 200)))
                    .collect();
                json!({
                    "protocolVersion": version,
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": SERVER, "version": env!("CARGO_PKG_VERSION")},
                    "instructions": format!("The user lends you these tools from their shell:{listing}"),
                })
            }
            "ping" => json!({}),
            "tools/list" => {
                self.has_listed.send_replace(true);
                let listed = |Tool { name, description, schema }| {
                    let annotations = json!({"readOnlyHint": name == QUERY});
                    json!({"name": name, "description": description, "inputSchema": schema, "annotations": annotations, "_meta": {"anthropic/alwaysLoad": true}})
                };
                json!({"tools": Value::from_iter(tools.into_iter().map(listed))})
            }
            _ => return None,
        })
    }
}

pub async fn serve(token: &str, Client { reader, writer, .. }: &mut Client) -> Result<()> {
    let server = SERVERS
        .with_borrow(|servers| servers.get(token)?.upgrade())
        .ok_or_else(|| Fault::new("EACCES", "the run that lent these tools has ended"))?;
    let ((replies, mut outgoing), mut calls) = (mpsc::unbounded_channel(), HashMap::new());
    let reading = async {
        while let Ok(Some(request)) = read_line(reader, MAX_LINE_BYTES).await {
            let Value::Object(mut request) = serde_json::from_slice(&request).unwrap_or_default() else { continue };
            let [id, method, params] =
                ["id", "method", "params"].map(|field| request.remove(field).unwrap_or_default());
            match method.as_str().unwrap_or_default() {
                "notifications/cancelled" => calls
                    .get(&params["requestId"].to_string())
                    .into_iter()
                    .for_each(|call| server.lending.abandon(Some(call))),
                _ if id.is_null() || method.is_null() => {}
                "tools/call" => {
                    let (lending, replies, call) = (server.lending.clone(), replies.clone(), Name::fresh_call());
                    calls.insert(id.to_string(), call.clone());
                    spawn_local(async move {
                        let result = lending
                            .call(call, params["name"].as_str().unwrap_or_default(), params["arguments"].clone())
                            .await;
                        let result =
                            json!({"content": [{"type": "text", "text": result.text}], "isError": result.failed});
                        replies.send(json!({"jsonrpc": "2.0", "id": id, "result": result}))
                    });
                    // So that a cancel on the next line finds it.
                    tokio::task::yield_now().await;
                }
                method => drop(replies.send(match server.result(method, &params) {
                    Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                    None => {
                        json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
                    }
                })),
            }
        }
    };
    let writing = async {
        while let Some(reply) = outgoing.recv().await
            && writer.write_all(&line(&reply)).await.is_ok()
        {}
    };
    let mut is_closed = server.is_closed.subscribe();
    tokio::select! {
        () = reading => {}
        () = writing => {}
        _ = is_closed.wait_for(|is_closed| *is_closed) => {}
    }
    calls.values().for_each(|call| server.lending.abandon(Some(call)));
    Ok(())
}
