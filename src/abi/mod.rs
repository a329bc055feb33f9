//! The CortexFS v1 agent ABI: names, paths, requests and events. No I/O.

mod content;
mod event;
pub mod extension;

pub mod file;
mod layout;
mod name;
mod request;
mod status;

pub use content::{Content, Image, MAX_IMAGE_BYTES, ToolResult, content_text};
pub use event::{
    Approval, ApprovalResult, Asking, ChangedFile, Choice, Event, Failure, Message, Question, Spending, ToolCall,
};
pub use layout::{Layout, SessionArea, fnv};
pub use name::Name;
pub use request::{
    Decision, MAX_CONTROL_BYTES, MAX_CORTEXFS_INPUT_BYTES, MAX_REQUEST_BYTES, Request, RequestError, Scope,
    SendRequest, UserAnswer, check_cwd,
};
pub use status::{BUSY, CallStatus, READY, RunStatus, State};
