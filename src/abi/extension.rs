//! What the local host adds to v1. An agent announces it in its `meta.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::Image;
use super::event::{Asking, Failure, Spending};
use super::name::Name;
use super::request::UserAnswer;

/// Raised when a field changes its meaning. Added fields and requests keep the number.
pub const VERSION: u32 = 1;
/// Raised when a request gains a field that must not be passed over.
pub const REVISION: u32 = 2;
/// The most children of one `spawn` that run at a time. Each one holds a connection to its model.
pub const MAX_JOBS: usize = 256;
pub const DEFAULT_JOBS: usize = 4;
/// The longest `Task` line. It holds its row twice, one of them escaped twice.
pub const MAX_TASK_BYTES: usize = 4 << 20;

/// Variables from the caller's shell. They may be secret, so nothing that holds them has `Debug`.
pub type Env = BTreeMap<String, String>;

/// An ACP agent's config options, or fields of a chat server's request.
pub type Choices = serde_json::Map<String, Value>;
/// The options that mean the same for every agent.
pub const MODEL: &str = "model";
pub const MODE: &str = "mode";

/// The kinds of tool that ACP defines. They serve as names: every agent has the same ones, and a
/// permission request often carries no other.
pub const TOOL_KINDS: [(&str, &str); 7] = [
    ("read", "Reads files"),
    ("edit", "Creates and changes files"),
    ("delete", "Deletes files"),
    ("move", "Moves and renames files"),
    ("search", "Searches files"),
    ("execute", "Runs commands"),
    ("fetch", "Fetches from the network"),
];

/// The `nu_plugin_agent` field of an agent's `meta.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Announcement {
    pub extension: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preset: Option<String>,
    /// It has a current session for each project.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub per_project: bool,
    #[serde(default, skip_serializing_if = "Choices::is_empty")]
    pub options: Choices,
}

impl Announcement {
    pub const FIELD: &str = "nu_plugin_agent";

    /// A damaged one still says whose the agent is. The host names the damage at the next send.
    pub fn from_meta(meta: &Value) -> Option<Self> {
        let own = meta.get(Self::FIELD).filter(|own| own.is_object())?;
        Some(Self::deserialize(own).unwrap_or_default())
    }
}

/// The `ext` field of a `send`. It holds secrets, so it has no `Debug` and is never stored.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SendOptions {
    /// The host closes the connection after `start`. The run goes on, and its requests wait in the inbox.
    pub detach: bool,
    /// The client answers `question` frames.
    pub takes_questions: bool,
    /// The user's commands that this run may call. Its client runs them.
    pub commands: Vec<LentCommand>,
    /// The name of the lent tables, if it is not the session's.
    pub tables: Option<Name>,
    /// The prompt has only a few rows of its tables, so an answer that has queried none is a guess.
    pub must_query: bool,
    /// What a new session begins as a copy of.
    pub fork: Option<Fork>,
    /// It is one of many, so it keeps to the server's rate limit and waits its turn there.
    pub is_one_of_many: bool,
    /// No run is expected to follow, so the agent can free the session.
    pub is_last: bool,
    /// A JSON Schema for the reply. Its root is an object.
    pub schema: Option<Value>,
    /// Tools that are allowed without asking, for a run that no client attends.
    pub approve: Vec<String>,
    pub approve_all: bool,
    /// A list was given, even if it is empty, so a refusal is what the user meant.
    pub expects_refusals: bool,
    pub access: Access,
    /// The run is cancelled if its client goes away.
    pub ends_with_client: bool,
    /// The most that the run may take, in milliseconds.
    pub max_ms: Option<u64>,
    /// The shell that sent it, which keeps to this session.
    pub shell: Option<Name>,
    /// For this run alone, in place of the agent's own.
    pub choices: Choices,
    /// Each one's base64 follows the request, on a line of its own.
    pub images: Vec<Image>,
    /// The id of a session that the agent's program made by itself, to go on with.
    pub resume: Option<String>,
    /// Shared by the runs of one send, which an undo takes back together.
    pub work: Option<Name>,
    /// The variables that the back end needs from the caller's shell.
    pub env: Env,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fork {
    pub session: Name,
    /// The coding agent's own id for it.
    pub native_id: Option<String>,
    /// Its latest turns, for a coding agent that can't copy it.
    pub recap: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LentCommand {
    pub name: String,
    pub description: String,
    pub parameters: Vec<LentParameter>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LentParameter {
    pub name: String,
    pub role: ParameterRole,
    /// It takes a value of any of these, in the syntax of `--as`.
    pub types: Vec<String>,
    pub is_required: bool,
    pub description: String,
    /// As NUON.
    pub default: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParameterRole {
    Input,
    Positional,
    Rest,
    Named,
    Switch,
}

/// A line that follows a `rows` request.
#[derive(Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum RowRequest {
    Ask {
        number: usize,
        prompt: String,
        is_typed: bool,
    },
    /// Has the job put on record. A client that leaves without this has cancelled it.
    Finish {
        has_failed: bool,
    },
}

#[derive(Default, Serialize, Deserialize)]
pub struct RowAnswer {
    pub number: usize,
    pub text: String,
    pub failure: Option<Failure>,
    pub spent: Spending,
}

/// A request of a child or a detached run. It is a file in the inbox for as long as it waits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WaitingRequest {
    pub id: Name,
    pub agent: Name,
    pub session: Name,
    pub run: Name,
    pub cwd: String,
    pub since: String,
    pub asking: Asking,
}

/// What a run can do, whatever the agent's own settings allow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    #[default]
    Full,
    /// It gives advice, and can only read.
    Reading,
    /// It has no tools, and is told of no earlier turn.
    TextOnly,
}

/// What an agent lets its user choose.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Offer {
    pub options: Vec<AgentOption>,
    pub commands: Vec<SlashCommand>,
    /// If the agent says that it is signed out, how to sign in.
    #[serde(default)]
    pub sign_in: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentOption {
    pub option: String,
    pub value: Value,
    pub choices: Vec<Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
}

/// A choice as the user would type it.
pub fn spelled(choice: &Value) -> String {
    choice.as_str().map_or_else(|| choice.to_string(), str::to_owned)
}

/// A request on the host's own socket. It gets one `ControlReply`, or an `error` frame.
#[derive(Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Control {
    /// Has the host listen for every agent there is, or make way for a newer binary.
    Hello {
        build: Build,
    },
    /// Gives children that outlived a host the variables that it held in memory.
    Supply {
        agent: Name,
        env: Env,
    },
    /// Followed by one `Task` line for each child.
    Spawn {
        batch: Box<Batch>,
        env: Env,
    },
    CancelChildren {
        names: Vec<Name>,
    },
    /// Runs children of one session again, with these approvals added to those of their spawn.
    Retry {
        parent_agent: Name,
        parent_session: Name,
        names: Vec<Name>,
        approve: Option<Vec<String>>,
        approve_all: bool,
        /// With a prompt, a child that is done goes on too.
        #[serde(default)]
        follow_up: Option<String>,
        env: Env,
    },
    /// The rest of the connection is MCP, for the run that has this token.
    Lent {
        token: String,
    },
    /// To a request in the inbox.
    Answer {
        id: Name,
        answer: UserAnswer,
    },
    Offer {
        agent: Name,
        cwd: String,
        env: Env,
    },
    /// Ends a session's runs, and deletes it.
    RemoveSession {
        agent: Name,
        session: Name,
    },
    /// Ends one session's runs, one agent's runs and processes, or the whole host.
    Stop {
        agent: Option<Name>,
        session: Option<Name>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ControlReply {
    Ready {
        /// The agents whose pending children wait for a `Supply`.
        waiting: Vec<Name>,
        /// An earlier host would pass over the fields that it does not know.
        #[serde(default)]
        revision: u32,
    },
    Offered(Offer),
    Retiring,
    Accepted,
    /// The request no longer waits.
    Gone,
    Stopped {
        /// How many runs and pending children were cancelled.
        cancelled: usize,
    },
}

/// Which binary a process was started from. The greater one is newer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Build {
    pub version: [u32; 3],
    /// When its file was written, in Unix seconds.
    pub modified: i64,
}

/// What the children of one `spawn` have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub id: Name,
    pub count: usize,
    pub agent: Name,
    pub parent_agent: Name,
    pub parent_session: Name,
    pub cwd: String,
    pub jobs: usize,
    /// The type of each result, in Nushell's syntax.
    pub shape: Option<String>,
    pub approve: Vec<String>,
    pub approve_all: bool,
    #[serde(default)]
    pub choices: Choices,
    /// The snapshot that each child gets a checkout of.
    #[serde(default)]
    pub base: Option<Name>,
    /// The children, if they are those of an earlier spawn.
    #[serde(default)]
    pub retried: Vec<Name>,
    #[serde(default)]
    pub expects_refusals: bool,
    /// The most that each child may take, in milliseconds.
    #[serde(default)]
    pub max_ms: Option<u64>,
    #[serde(default)]
    pub fork: Option<Fork>,
    /// As in [`SendOptions`].
    #[serde(default)]
    pub must_query: bool,
    /// What the retried children are sent, in place of their tasks.
    #[serde(default)]
    pub follow_up: Option<String>,
}

impl Batch {
    /// The children's names, which sort in input order. Each also names the child's session and first run.
    pub fn children(&self) -> impl Iterator<Item = Name> {
        let width = self.count.to_string().len();
        let new = (1..=self.count).filter_map(move |number| Name::new(&format!("{}-{number:0width$}", self.id)).ok());
        new.chain(self.retried.iter().cloned())
    }

    /// The id of the spawn that made a child.
    pub fn id_of(child: &Name) -> &str {
        child.rsplit_once('-').map_or(child, |(id, _)| id)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Task {
    pub prompt: String,
    /// The row that the child was made from, as NUON.
    pub input: Option<String>,
}
