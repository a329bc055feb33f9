//! What tokens cost: as the agent reported, or else at the model's list prices.

mod prices;

use std::collections::BTreeSet;
use std::fmt;

pub use prices::Prices;

use crate::abi::Spending;

/// The cost of any number of requests, in US dollars.
#[derive(Clone, Debug, Default)]
pub struct Cost {
    /// Without what has no price. `None` if nothing has one.
    pub known: Option<f64>,
    pub is_estimated: bool,
    /// The models that have no price.
    pub unpriced: BTreeSet<String>,
}

impl Cost {
    /// Gives whether it had a price.
    pub fn add(&mut self, spent: &Spending, prices: &Prices) -> bool {
        if spent.cost.is_none() && spent.total().unwrap_or(0) == 0 {
            return true;
        }
        let Some(dollars) = spent.cost.or_else(|| prices.estimate(spent)) else {
            self.unpriced.insert(spent.model.clone().unwrap_or_else(|| "a model with no name".to_owned()));
            return false;
        };
        *self.known.get_or_insert(0.0) += dollars;
        self.is_estimated |= spent.cost.is_none();
        true
    }

    /// `None` if a part has no price.
    pub fn whole(&self) -> Option<f64> {
        self.known.filter(|_| self.unpriced.is_empty())
    }

    /// Such as `$0.42`, or `~$0.42` for an estimate.
    pub fn in_words(&self) -> Option<String> {
        Some(format!("{}{}", if self.is_estimated { "~" } else { "" }, Dollars(self.whole()?)))
    }
}

/// Shown to the cent, and a small sum to two figures.
pub struct Dollars(pub f64);

impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = if self.0 > 0.0 { (1.0 - self.0.log10().floor()).clamp(2.0, 8.0) as usize } else { 2 };
        write!(f, "${:.decimals$}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_sum_never_shows_as_nothing() {
        let shown = [1416.004, 0.42, 0.006716, 0.000_031, 0.0].map(|dollars| Dollars(dollars).to_string());
        assert_eq!(shown, ["$1416.00", "$0.42", "$0.0067", "$0.000031", "$0.00"]);
    }
}
