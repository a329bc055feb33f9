//! A model over the rows of a table.

mod cache;
mod channel;
mod job;
mod reduce;
mod round;

pub use cache::AnswerCache;
pub use job::{Forecast, JobLimits, RowJob};
pub use reduce::{forecast_reduce, reduce};
pub use round::{Round, RowOutcome};
