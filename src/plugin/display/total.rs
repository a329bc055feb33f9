//! The line under a table that adds up its rows as they are displayed, whatever has filtered them.

use nu_protocol::Value;

use crate::cost::Dollars;


pub struct Total {
    sums: Vec<(String, Option<f64>)>,
    lacks_a_cost: bool,
}

impl Total {
    pub fn of(columns: &[String]) -> Self {
        Self { sums: columns.iter().map(|column| (column.clone(), None)).collect(), lacks_a_cost: false }
    }

    pub fn add(&mut self, row: &Value) {
        for (column, sum) in &mut self.sums {
            match row.get_data_by_key(column).map(|cell| cell.coerce_float().ok()) {
                Some(Some(number)) => *sum.get_or_insert(0.0) += number,
                Some(None) => self.lacks_a_cost = true,
                None => {}
            }
        }
    }

    pub fn line(&self) -> Option<String> {
        let words = |(column, sum): &(String, Option<f64>)| match (column.strip_suffix("_tokens"), (*sum)?) {
            (Some(kind), tokens) => Some(format!("{tokens} {kind}")),
            (None, cost) if self.lacks_a_cost => Some(format!("{} without what has no price", Dollars(cost))),
            (None, cost) => Some(Dollars(cost).to_string()),
        };
        let parts: Vec<String> = self.sums.iter().filter_map(words).collect();
        (!parts.is_empty()).then(|| format!("Total: {}", parts.join(" · ")))
    }
}
