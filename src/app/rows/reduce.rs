//! Folds any number of rows into one answer: notes on each part of them, then notes on those notes, until one request holds all.

use super::job::{Forecast, RowJob};
use super::round::Round;
use crate::app::{Place, Result, error};
use crate::shape::{Shape, Typed};

/// Numbers and names take more tokens than prose, and the answer needs room too.
const BYTES_PER_TOKEN: f64 = 1.5;
/// For all that a prompt has beside its task, its type and its rows.
const WORDING_BYTES: usize = 600;
const SMALLEST_PART: usize = 200;

struct Fold<'a> {
    task: &'a str,
    shape: Option<&'a Shape>,
    /// The most bytes of rows in one request.
    room: usize,
    rows: usize,
}

impl<'a> Fold<'a> {
    fn new(job: &RowJob, task: &'a str, shape: Option<&'a Shape>, rows: usize) -> Result<Self> {
        let wording = WORDING_BYTES + task.len() + shape.map_or(0, |shape| shape.instruction().len());
        let room = ((job.context as f64 * BYTES_PER_TOKEN) as usize).saturating_sub(wording);
        if room < SMALLEST_PART {
            return Err(error(
                "The agent's context has no room for rows",
                "nothing was sent",
                Place::Command,
                "Shorten the prompt, or add the agent with a larger --context.",
            ));
        }
        Ok(Self { task, shape, room, rows })
    }

    fn round(&self, job: &mut RowJob, parts: Vec<String>, is_of_rows: bool, is_last: bool) -> Result<Round> {
        let subject =
            if is_of_rows { "The rows are" } else { "Notes on the rows, each made from a different part of them, are" };
        if is_last {
            return job.round(
                &format!("{}\n\nThere are {} rows.", self.task, self.rows),
                self.shape.cloned(),
                subject,
                parts,
            );
        }
        let task = format!(
            "A task is to be done over many rows, and you see only a part of them. The task: {}\n\nWrite notes of at most {} words with all from \
             this part that the task needs. Keep exact counts, sums and names, as the notes of all parts will be combined.",
            self.task,
            (self.room / 40).clamp(10, 600)
        );
        job.round(&task, None, subject, parts)
    }

    /// Items in order, with `gap` between them. One that is too long by itself is cut into several.
    fn parts(&self, items: &[String], gap: &str) -> Vec<String> {
        let mut parts: Vec<String> = Vec::new();
        for mut rest in items.iter().map(String::as_str) {
            match parts.last_mut().filter(|part| part.len() + gap.len() + rest.len() <= self.room) {
                Some(part) => part.extend([gap, rest]),
                None => loop {
                    let (piece, after) = rest.split_at(rest.floor_char_boundary(self.room));
                    parts.push(piece.to_owned());
                    if std::mem::replace(&mut rest, after) == piece {
                        break;
                    }
                },
            }
        }
        parts
    }
}

/// Later rounds are counted as one request, since the length of the notes is not known.
pub fn forecast_reduce(job: &mut RowJob, task: &str, shape: Option<&Shape>, rows: &[String]) -> Result<Forecast> {
    let fold = Fold::new(job, task, shape, rows.len())?;
    let parts = fold.parts(rows, "\n");
    let count = parts.len();
    let round = fold.round(job, parts, true, count == 1)?;
    let first = job.forecast(&round);
    let requests = first.requests + usize::from(count > 1 && first.requests > 0);
    Ok(Forecast { rows: rows.len(), requests, cached: rows.len() * first.cached / count.max(1), ..first })
}

pub fn reduce(job: &mut RowJob, task: &str, shape: Option<&Shape>, rows: &[String]) -> Result<Typed> {
    let (mut fold, mut last_round) = (Fold::new(job, task, shape, rows.len())?, None);
    let folded = fold_all(job, &mut fold, rows, &mut last_round);
    last_round.iter_mut().for_each(|round| job.finish(round, folded.is_err()));
    folded
}

fn fold_all(job: &mut RowJob, fold: &mut Fold, rows: &[String], current: &mut Option<Round>) -> Result<Typed> {
    let (mut parts, mut is_of_rows, mut notes) = (fold.parts(rows, "\n"), true, Vec::new());
    let mut size: usize = parts.iter().map(String::len).sum();
    loop {
        let is_last = parts.len() == 1 && notes.is_empty();
        let round = current.insert(fold.round(job, parts.clone(), is_of_rows, is_last)?);
        job.begin(round, fold.rows)?;
        let answers = (0..parts.len()).map(|part| job.answer(round, part, None)).collect::<Result<Vec<_>>>()?;
        let mut too_long = Vec::new();
        for ((part, answer), number) in parts.iter().zip(answers).zip(1..) {
            match answer {
                Ok(answer) if is_last => return Ok(answer),
                Ok(Typed::Json(serde_json::Value::String(note))) => notes.push(note),
                Ok(_) => {}
                Err(failure) if failure.is_too_long && part.len() > 2 * SMALLEST_PART => too_long.push(part),
                Err(failure) => return Err(job.failed(&format!("Part {number} of {}", parts.len()), &failure)),
            }
        }
        // The model's context is smaller than was thought, so these go again in halves.
        if let Some(shortest) = too_long.iter().map(|part| part.len()).min() {
            fold.room = fold.room.min(shortest) / 2;
            parts = fold.parts(&Vec::from_iter(too_long.iter().flat_map(|part| part.lines()).map(str::to_owned)), "\n");
            job.forget_failures();
            continue;
        }
        let noted: usize = notes.iter().map(String::len).sum();
        (parts, is_of_rows) = (fold.parts(&std::mem::take(&mut notes), "\n---\n"), false);
        if parts.len() > 1 && noted > std::mem::replace(&mut size, noted) / 10 * 9 {
            let next_step =
                "Ask for something that a summary can hold, or use `agent insert` for an answer to each row.";
            return Err(error("The notes on the rows do not get shorter", "no result", Place::Command, next_step));
        }
    }
}
