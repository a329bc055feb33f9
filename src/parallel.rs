//! Reading many files on a few threads.

/// How many threads share a read. More than a few gain nothing on the page cache.
pub fn workers() -> usize {
    static WORKERS: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4)));
    *WORKERS
}

/// Maps items in order, on several threads if each would get at least `least` of them.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], least: usize, map: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let map_all = |share: &[T]| share.iter().map(&map).collect::<Vec<R>>();
    let mut shares = items.chunks(items.len().div_ceil(workers()).max(least));
    let first = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| map_all(share))).collect();
        let mut results = map_all(first);
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}

/// As [`in_parallel`], but a batch at a time, when its results are asked for.
pub fn in_batches<T: Send + Sync, R: Send>(
    items: Vec<T>,
    batch: usize,
    least: usize,
    map: impl Fn(&T) -> R + Send + Sync,
) -> impl Iterator<Item = R> + Send {
    let mut items = items.into_iter();
    let next_batch = move || Some(Vec::from_iter(items.by_ref().take(batch))).filter(|items| !items.is_empty());
    std::iter::from_fn(next_batch).flat_map(move |items| in_parallel(&items, least, &map))
}
