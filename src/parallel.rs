//! Reading many files on a few threads.

use std::sync::{Mutex, PoisonError};

/// How many threads share a read. More than a few gain nothing on the page cache.
pub fn workers() -> usize {
    static WORKERS: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4)));
    *WORKERS
}

/// Maps items in order. Each thread takes `share` of them at a time, so that none waits for a slower one.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], share: usize, map: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let shares = Mutex::new(items.chunks(share).enumerate());
    let take_one = || shares.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || -> Vec<(usize, Vec<R>)> {
        std::iter::from_fn(take_one).map(|(place, share)| (place, share.iter().map(&map).collect())).collect()
    };
    let mut done = std::thread::scope(|scope| {
        let others: Vec<_> = (1..workers().min(items.len().div_ceil(share))).map(|_| scope.spawn(work)).collect();
        let mut done = work();
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(place, _)| *place);
    done.into_iter().flat_map(|(_, results)| results).collect()
}

/// As [`in_parallel`], but a batch at a time, when its results are asked for.
pub fn in_batches<T: Send + Sync, R: Send>(
    items: Vec<T>,
    batch: usize,
    share: usize,
    map: impl Fn(&T) -> R + Send + Sync,
) -> impl Iterator<Item = R> + Send {
    let mut items = items.into_iter();
    let next_batch = move || Some(Vec::from_iter(items.by_ref().take(batch))).filter(|items| !items.is_empty());
    std::iter::from_fn(next_batch).flat_map(move |items| in_parallel(&items, share, &map))
}

/// Frees a big value where nobody waits for it.
pub fn drop_later(value: impl Send + 'static) {
    // With no thread to be had, it is freed here.
    let _ = std::thread::Builder::new().spawn(move || drop(value));
}
