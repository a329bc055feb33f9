//! The tokens of each request, and what Claude Code says that a run cost.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::record::{ClaudeRecord, ClaudeUsage, FORM, hash};
use crate::abi::{Spending, fnv};
use crate::history::programs::disk::LineReader;
use crate::history::programs::format::{Activities, Activity, BadRecord};

/// The steps of a response that its own counts leave out.
const STEPS_APART: [&str; 2] = ["advisor_message", "compaction"];

#[derive(Default)]
pub struct TokenCounter {
    /// Each request's id, and the tokens told so far. Every line of an answer repeats them, and the last is right.
    counted: HashMap<u64, (u64, [i64; 5]), RandomState>,
}

impl TokenCounter {
    pub fn count(&mut self, record: &ClaudeRecord, activities: &mut Activities) {
        let Some(usage) = &record.message.usage else { return };
        self.tell(record, 0, usage, record.message.model.word(), activities);
        for (step, iteration) in usage.iterations.items().into_iter().enumerate() {
            let fields = iteration.object();
            if STEPS_APART.contains(&fields.get("type").word())
                && let Ok(usage) = serde_json::from_str(iteration.json())
            {
                let is_advisor = fields.get("type").word() == STEPS_APART[0];
                let usual = if is_advisor { record.advisor_model.string() } else { record.message.model.string() };
                self.tell(record, step + 1, &usage, &fields.get("model").filled().unwrap_or(usual), activities);
            }
        }
    }

    fn tell(
        &mut self,
        record: &ClaudeRecord,
        step: usize,
        usage: &ClaudeUsage,
        model: &str,
        activities: &mut Activities,
    ) {
        let tokens = usage.tokens();
        let message = if record.message.id.exists() { &record.message.id } else { &record.uuid };
        // Gateways give no request id, and repeat their message ids.
        let request = if record.request_id.exists() { &record.request_id } else { &record.timestamp };
        let id = || fnv(&[message.word(), request.word(), &tokens[0].to_string(), &step.to_string()].join(" "));
        let (request, before) = match message.exists() {
            true => self.counted.entry(hash((message.word(), step))).or_insert_with(|| (id(), [0; 5])),
            false => &mut (id(), [0; 5]),
        };
        let before = std::mem::replace(before, tokens);
        if before != tokens {
            let rise = std::array::from_fn(|at| tokens[at] - before[at]);
            activities.tell(Activity::Spent {
                request: Some(*request),
                spent: spending(rise, usage, model, before == [0; 5]),
            });
        }
    }
}

fn spending(
    [input, cached, written, for_an_hour, output]: [i64; 5],
    usage: &ClaudeUsage,
    model: &str,
    is_new: bool,
) -> Spending {
    // Fast mode has prices of its own.
    let model = (!model.is_empty()).then(|| [model, if usage.speed.word() == "fast" { "-fast" } else { "" }].concat());
    Spending {
        cache_write_tokens: (written != 0).then_some(written),
        cache_write_1h_tokens: (for_an_hour != 0).then_some(for_an_hour),
        requests: is_new.then_some(1),
        ..Spending::of_request(input, cached, output, model)
    }
}

/// Claude Code stores a running total when it exits. Its rise is a run's cost if only that run lies between.
pub struct Bill {
    /// `None` where it includes an origin's, which is not known.
    total: Option<f64>,
    runs_billed: usize,
    is_for_one_run: bool,
    is_shared: bool,
}

impl Bill {
    pub fn new(is_copy: bool) -> Self {
        Self { total: (!is_copy).then_some(0.0), runs_billed: 0, is_for_one_run: false, is_shared: false }
    }

    /// The next total takes in a sub-agent or a compaction, which is counted apart.
    pub fn share(&mut self, runs: usize, activities: &mut Activities) {
        self.is_shared = true;
        if runs > 0 {
            activities.tell(Activity::UnsoundCost);
        }
    }

    pub fn settle(&mut self, state: &ClaudeRecord, runs: usize, activities: &mut Activities) {
        if state.has_unknown_model_cost.is_true() {
            self.share(runs, activities);
        }
        let (total, new_runs) = (state.total_cost.float(), runs - std::mem::replace(&mut self.runs_billed, runs));
        let rise = std::mem::replace(&mut self.total, total).zip(total).map(|(before, now)| now - before);
        let is_alone = !std::mem::take(&mut self.is_shared) && (new_runs == 1 || new_runs == 0 && self.is_for_one_run);
        self.is_for_one_run = is_alone && rise >= Some(0.0);
        if let Some(rise) = rise.filter(|rise| self.is_for_one_run && *rise > 0.0) {
            activities.tell(Activity::Charged(rise));
        }
    }
}

/// The log of the program's own calls, such as a compaction's. One record has the request, and a later one its tokens.
#[derive(Default)]
pub struct ModelCalls {
    model: Option<String>,
}

impl ModelCalls {
    pub const FILE: &str = "calls.jsonl.record";
}

impl LineReader for ModelCalls {
    const FORM: &str = FORM;

    fn line(&mut self, line: &str, activities: &mut Activities) -> Result<bool, BadRecord> {
        let record = ClaudeRecord::parse(line)?;
        let call = record.attachment.object();
        self.model = call.get("sent").get("model").filled().or(self.model.take());
        if let Ok(usage) = serde_json::from_str::<ClaudeUsage>(call.get("came").get("usage").json()) {
            let spent = Spending { model: self.model.clone(), ..spending(usage.tokens(), &usage, "", true) };
            activities.time = record.timestamp.time();
            activities.tell(Activity::spent_on(record.uuid.word(), spent));
        }
        Ok(true)
    }
}
