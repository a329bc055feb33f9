use chrono::{DateTime, FixedOffset};
use serde::Serialize;
use serde_json::Value;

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

/// The fields of a `usage` event.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Spending {
    /// All of it, cached or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_tokens: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<i64>,
    /// The part of the input that was read from a cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_tokens: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// In the agent's currency, which is US dollars for all that are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Spending {
    pub fn tokens(input: i64, cached: i64, output: i64, model: Option<String>) -> Self {
        Self { input_tokens: Some(input), cached_tokens: Some(cached), output_tokens: Some(output), model, cost: None }
    }

    pub fn in_event(event: &Value) -> Self {
        Self {
            input_tokens: event["input_tokens"].as_i64(),
            output_tokens: event["output_tokens"].as_i64(),
            cached_tokens: event["cached_tokens"].as_i64(),
            model: event["model"].as_str().map(str::to_owned),
            cost: event["cost"].as_f64(),
        }
    }

    /// Of several models, the first stands.
    pub fn add(&mut self, more: &Self) {
        let sum = |known: Option<i64>, more: Option<i64>| known.into_iter().chain(more).reduce(i64::saturating_add);
        self.input_tokens = sum(self.input_tokens, more.input_tokens);
        self.output_tokens = sum(self.output_tokens, more.output_tokens);
        self.cached_tokens = sum(self.cached_tokens, more.cached_tokens);
        self.cost = self.cost.into_iter().chain(more.cost).reduce(|known, more| known + more);
        self.model = self.model.take().or_else(|| more.model.clone());
    }
}
