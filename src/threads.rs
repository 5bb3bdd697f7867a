//! Threads with stacks that are large enough for the deepest input that the limits allow.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A walk recurses once for each level of nesting in each layer of encoding.
pub const STACK_BYTES: usize = 64 << 20;

/// With less than this much of a text, starting a thread and filling its caches takes about as long as it saves.
const SMALLEST_SHARE_BYTES: usize = 1 << 20;

/// Shares differ in cost, so a thread that is done early takes another.
const SHARES_PER_THREAD: usize = 4;

/// How many threads can run at the same time as the calling one.
pub fn spare_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from) - 1
}

/// A pool that works beside the calling thread.
///
/// Returns `None` if `threads` is 0 or the system refuses to start them. The caller then does the work alone.
pub fn pool(threads: usize) -> Option<ThreadPool> {
    if threads == 0 {
        return None;
    }
    ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build().ok()
}

/// Cuts `0..count` into consecutive shares, and returns what `work` makes of each, in order.
///
/// `text_bytes` is the size of the text that the work is on. If that is large, all cores take shares. If not, there is one.
pub fn in_shares<T: Send>(text_bytes: usize, count: usize, work: impl Fn(Range<usize>) -> T + Sync) -> Vec<T> {
    let Some(pool) = pool_for_text(text_bytes) else { return vec![work(0..count)] };
    let length = count.div_ceil(pool.current_num_threads() * SHARES_PER_THREAD).max(1);
    let results: Vec<_> = (0..count.div_ceil(length).max(1)).map(|_| Mutex::new(None)).collect();
    run_each(&pool, results.len(), &|index| {
        let result = work(index * length..count.min((index + 1) * length));
        *results[index].lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
    });
    results.into_iter().filter_map(|result| result.into_inner().unwrap_or_else(PoisonError::into_inner)).collect()
}

/// Takes `job` as a trait object, so that rayon's machinery is compiled once and not for each caller.
fn run_each(pool: &ThreadPool, count: usize, job: &(dyn Fn(usize) + Sync)) {
    pool.install(|| (0..count).into_par_iter().for_each(job));
}

/// False if the text is too small to share out, or there is only one core.
pub fn is_worth_sharing(text_bytes: usize) -> bool {
    text_bytes >= 2 * SMALLEST_SHARE_BYTES && spare_cores() > 0
}

fn pool_for_text(bytes: usize) -> Option<ThreadPool> {
    if is_worth_sharing(bytes) { pool((bytes / SMALLEST_SHARE_BYTES).min(spare_cores() + 1)) } else { None }
}
