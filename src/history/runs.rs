pub use crate::abi::Spending;
use chrono::{DateTime, FixedOffset};

/// The status of a run that the user took back in the agent's own interface.
pub const REWOUND: &str = "rewound";

pub const CUT: &str = "The reply was cut short.";

/// One prompt and what came of it. `None` stands for what was not recorded.
#[derive(Clone, Debug, Default)]
pub struct RunSummary {
    pub id: String,
    pub status: Option<String>,
    pub prompt: Option<String>,
    pub started: Option<DateTime<FixedOffset>>,
    pub ended: Option<DateTime<FixedOffset>>,
    pub spent: Spending,
    pub tool_calls: Option<i64>,
    /// How many of its calls were refused.
    pub denied: Option<i64>,
}
