//! The list prices that ship with the program, and the user's own over them.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use foldhash::fast::RandomState;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::abi::Spending;

const LISTED: &str = include_str!("prices.tsv");
/// Anthropic bills a cache entry that lasts an hour at this many times the input rate.
const HOUR_WRITE_FACTOR: f64 = 2.0;

/// US dollars a million tokens.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a record with `input` and `output`")]
struct Rates {
    /// They hold for the whole of a request with more input than this.
    #[serde(default)]
    above: i64,
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
}

#[derive(Default)]
pub struct Prices {
    own: HashMap<String, Vec<Rates>>,
    /// By the name as an agent gave it. A model with no price has no rates.
    found: Mutex<HashMap<String, Vec<Rates>, RandomState>>,
}

impl Prices {
    /// `setting` has each model's rates, or a list of them. The error names what is wrong with it.
    pub fn with(setting: Value) -> Result<Self, String> {
        let Value::Object(models) = setting else { return Err("it is no record".to_owned()) };
        let mut own = HashMap::new();
        for (model, rates) in models {
            let tiers = if rates.is_array() { rates } else { Value::Array(vec![rates]) };
            let tiers: Vec<Rates> = serde_json::from_value(tiers).map_err(|why| format!("for `{model}`, {why}"))?;
            let is_negative = |rates: &Rates| {
                [Some(rates.input), Some(rates.output), rates.cache_read, rates.cache_write]
                    .iter()
                    .flatten()
                    .any(|rate| *rate < 0.0)
            };
            if tiers.iter().any(is_negative) {
                return Err(format!("`{model}` has a price below zero"));
            }
            own.insert(model.to_lowercase(), tiers);
        }
        Ok(Self { own, found: Mutex::default() })
    }

    /// `None` for a model with no price.
    pub fn estimate(&self, spent: &Spending) -> Option<f64> {
        let count = |tokens: Option<i64>| tokens.unwrap_or(0).max(0);
        let (input, read, written) = (spent.input_tokens?, count(spent.cached_tokens), count(spent.cache_write_tokens));
        // A sum of an unknown number of requests says nothing of how long each was.
        let request_input = spent.requests.map_or(0, |requests| input / requests.max(1));
        let rates = self.rates(spent.model.as_deref()?, request_input)?;
        let for_an_hour = count(spent.cache_write_1h_tokens).min(written);
        let parts = [
            (input.saturating_sub(read).saturating_sub(written).max(0), rates.input),
            (read, rates.cache_read.unwrap_or(rates.input)),
            (written - for_an_hour, rates.cache_write.unwrap_or(rates.input)),
            (for_an_hour, rates.input * HOUR_WRITE_FACTOR),
            (count(spent.output_tokens), rates.output),
        ];
        Some(parts.iter().map(|(tokens, rate)| *tokens as f64 * rate).sum::<f64>() / 1e6)
    }

    fn rates(&self, model: &str, input: i64) -> Option<Rates> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        if !found.contains_key(model) {
            let names = spellings(model);
            let own = names.iter().find_map(|name| self.own.get(name).cloned());
            let listed = || names.iter().map(|name| listed(name)).find(|tiers| !tiers.is_empty());
            found.insert(model.to_owned(), own.or_else(listed).unwrap_or_default());
        }
        let reached = found[model].iter().filter(|rates| rates.above == 0 || rates.above < input);
        reached.max_by_key(|rates| rates.above).copied()
    }
}

fn listed(model: &str) -> Vec<Rates> {
    let rates = |line: &str| {
        let mut cells = line.strip_prefix(model)?.strip_prefix('\t')?.split('\t');
        let above = cells.next()?.parse().ok()?;
        let mut rate = || cells.next()?.parse().ok();
        Some(Rates { above, input: rate()?, output: rate()?, cache_read: rate(), cache_write: rate() })
    };
    LISTED.lines().filter_map(rates).collect()
}

/// A name as it is, then without what a provider or an agent wraps it in, and then without its date.
fn spellings(model: &str) -> [String; 3] {
    static WRAPPING: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^.*(/|anthropic\.)|\[.*\]|-v[0-9]+:[0-9]+$").ok());
    static DATE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"[-@]20[0-9]{2}-?[0-9]{2}-?[0-9]{2}").ok());
    let without = |part: &Option<Regex>, name: &str| {
        part.as_ref().map_or(name.into(), |part| part.replace_all(name, "")).into_owned()
    };
    let name = model.to_lowercase();
    let bare = without(&WRAPPING, &name).replace('@', "-");
    let undated = without(&DATE, &bare);
    [name, bare, undated]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn cost(prices: &Prices, model: &str, input: i64) -> Option<f64> {
        prices.estimate(&Spending::of_request(input, 0, 0, Some(model.to_owned())))
    }

    #[test]
    fn a_model_is_found_under_a_providers_name_and_never_by_a_part_of_its_own() {
        let prices = Prices::default();
        for name in [
            "Claude-Sonnet-4-5",
            "anthropic/claude-sonnet-4-5[1m]",
            "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "claude-sonnet-4-5@20250929",
            "claude-sonnet-4-5-20991231",
        ] {
            assert_eq!(cost(&prices, name, 100_000), Some(0.3), "{name}");
        }
        for name in ["claude-sonnet", "gpt-5-unheard-of", "qwen3-coder-plus:30b", "", "# model"] {
            assert_eq!(cost(&prices, name, 100_000), None, "{name}");
        }
    }

    #[test]
    fn each_kind_of_token_has_its_rate_and_a_long_request_its_own() {
        let rates = json!([
            {"input": 10, "output": 100, "cache_read": 1, "cache_write": 12},
            {"above": 1_000_000, "input": 30, "output": 300},
        ]);
        let prices = Prices::with(json!({"gpt-5": rates})).unwrap();
        let spent = Spending {
            cache_write_tokens: Some(300_000),
            cache_write_1h_tokens: Some(100_000),
            ..Spending::of_request(1_000_000, 600_000, 10_000, Some("gpt-5-2025-08-07".to_owned()))
        };
        assert_eq!(prices.estimate(&spent), Some(7.0));
        assert_eq!(cost(&prices, "gpt-5", 2_000_000), Some(60.0));
        let turn = Spending { requests: None, ..Spending::of_request(2_000_000, 0, 0, Some("gpt-5".to_owned())) };
        assert_eq!(prices.estimate(&turn), Some(20.0));
    }
}
