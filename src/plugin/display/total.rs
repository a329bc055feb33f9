//! The line under a table that adds up its rows as they are displayed, whatever has filtered them.

use nu_protocol::{PipelineData, PipelineMetadata, Span, Value};

use crate::cost::Dollars;

const LACKS_A_PRICE: &str = "agent_lacks_a_price";

/// For rows whose cost leaves out a model.
pub fn lacking_a_price(span: Span) -> PipelineMetadata {
    let mut metadata = PipelineMetadata::default();
    metadata.custom.insert(LACKS_A_PRICE, Value::bool(true, span));
    metadata
}

pub struct Total {
    sums: Vec<(String, Option<f64>)>,
    lacks_a_price: bool,
}

impl Total {
    pub fn of(columns: &[String], rows: &mut PipelineData) -> Self {
        let lacks_a_price = rows.metadata_mut().is_some_and(|metadata| metadata.custom.contains(LACKS_A_PRICE));
        Self { sums: columns.iter().map(|column| (column.clone(), None)).collect(), lacks_a_price }
    }

    pub fn add(&mut self, row: &Value) {
        for (column, sum) in &mut self.sums {
            if let Some(number) = row.get_data_by_key(column).and_then(|cell| cell.coerce_float().ok()) {
                *sum.get_or_insert(0.0) += number;
            }
        }
    }

    pub fn line(&self) -> Option<String> {
        let words = |(column, sum): &(String, Option<f64>)| match (column.strip_suffix("_tokens"), (*sum)?) {
            (Some(kind), tokens) => Some(format!("{tokens} {kind}")),
            (None, cost) if self.lacks_a_price => Some(format!("{} or more", Dollars(cost))),
            (None, cost) => Some(Dollars(cost).to_string()),
        };
        let parts: Vec<String> = self.sums.iter().filter_map(words).collect();
        (!parts.is_empty()).then(|| format!("Total: {}", parts.join(" · ")))
    }
}
