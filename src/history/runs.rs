use chrono::{DateTime, FixedOffset};

/// One prompt and what came of it. `None` stands for what was not recorded.
#[derive(Clone, Debug, Default)]
pub struct RunSummary {
    pub id: String,
    pub status: Option<String>,
    pub prompt: Option<String>,
    pub started: Option<DateTime<FixedOffset>>,
    pub ended: Option<DateTime<FixedOffset>>,
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub tool_calls: Option<i64>,
}
