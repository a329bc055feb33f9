//! The names of a tree's files. Those under "local host" are its additions to v1.

// In the root.
pub const FORMAT: &str = "format";
pub const SHARED: &str = "shared";
pub const TOOLS: &str = "tool";

// In an agent's or a tool's control folder. Sessions and children have some of these too.
pub const META: &str = "meta.json";
pub const STATUS: &str = "status";
pub const MODEL: &str = "model";
pub const SYSTEM: &str = "system.md";
pub const OWNER: &str = "owner";
pub const UID: &str = "uid";
pub const GID: &str = "gid";
pub const PATH: &str = "path";
pub const PARENT: &str = "parent";
pub const CWD: &str = "cwd";
pub const NAME: &str = "name";
pub const DESCRIPTION: &str = "description";
pub const SCHEMA: &str = "schema";

// Beside an agent's sessions.
pub const INDEX: &str = "index";
pub const INDEX_CURRENT: &str = "index/current";
pub const INDEX_LIST: &str = "index/list";
pub const INDEX_BY_CWD: &str = "index/by-cwd";

// In a session.
pub const MESSAGES: &str = "messages.jsonl";
pub const EVENTS: &str = "events.jsonl";
pub const LATEST: &str = "latest.md";
pub const STATE: &str = "state";
pub const CREATED_AT: &str = "created_at";
pub const UPDATED_AT: &str = "updated_at";
pub const CURRENT_RUN: &str = "current_run";
pub const CONTEXT: &str = "context";
pub const PACK_MD: &str = "context/pack.md";
pub const PACK_JSON: &str = "context/pack.json";
pub const BUDGET: &str = "context/budget";
pub const SUMMARY: &str = "context/summary.md";
pub const TODO: &str = "context/todo.md";
pub const CHILDREN: &str = "context/child";
/// The rest of a v1 session, which only other clients read.
pub const UNUSED_FOLDERS: [&str; 3] = ["context/pinned", "context/swap", "context/dedup"];
pub const UNUSED_FILES: [&str; 5] = [
    "context/facts.jsonl",
    "context/decisions.jsonl",
    "context/refs.jsonl",
    "context/swap/index.jsonl",
    "context/dedup/index.jsonl",
];

// In a child. The first two also name the folders of agents and of sessions.
pub const AGENT: &str = "agent";
pub const SESSION: &str = "session";
pub const HANDOFF: &str = "handoff.md";
pub const RESULT: &str = "result.md";
pub const REFS: &str = "refs.jsonl";
pub const ARTIFACTS: &str = "artifact";

// Local host: beside an agent's sessions.
/// A line for each request: its id, its session and a hash of its input.
pub const INDEX_RUNS: &str = "index/runs";
/// The current session of each project, in a file named by the hash of its root.
pub const INDEX_BY_PROJECT: &str = "index/by-project";

/// The session that each open shell last used, in a file named by the shell and the project.
pub const INDEX_BY_SHELL: &str = "index/by-shell";

// Local host: in a session.
/// The advice that was stored here, and that an ACP agent's own session lacks.
pub const UNHEARD: &str = ".unheard";
/// An ACP agent's own session id for each directory.
pub const ACP_SESSIONS: &str = "acp.json";
pub const ACP_COSTS: &str = "acp-costs.json";
/// What an ACP agent calls the session.
pub const TITLE: &str = "title";
/// What the children of each spawn have in common, for a retry.
pub const SPAWNS: &str = ".spawns";
/// The prompts of the runs that wait for their turn.
pub const QUEUE: &str = ".queue";

// Local host: in a child.
pub const STARTED_AT: &str = "started_at";
pub const FINISHED_AT: &str = "finished_at";
pub const TOKENS: &str = "tokens";
/// How many of its requests were refused.
pub const DENIED: &str = "denied";
/// The row that the child was made from, as NUON.
pub const INPUT: &str = "input.nuon";
/// The type that its result was checked against.
pub const RESULT_TYPE: &str = "result_type";
/// For an ACP agent's sub-agent, the run that it is part of.
pub const PARENT_RUN: &str = "parent_run";
