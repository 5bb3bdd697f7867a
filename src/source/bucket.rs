//! Lists a bucket and downloads what may be wanted, into memory only.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::{Semaphore, mpsc};

use super::{Cause, Content, Failure, HEAD_BYTES, Input, Origin, Version};
use crate::limits::{self, Limit};
use crate::store::{self, Bucket, Entry, Fault, Location, StoreError};

/// Downloaded and not yet scanned. One larger object at a time is still let through.
const BUDGET_KIB: u32 = 64 << 10;
/// A smaller object costs less to fetch whole than to ask about first.
const PROBE_ABOVE_BYTES: u64 = 256 << 10;
const LOCK_ENDINGS: [&str; 2] = [".tflock", ".tfstate.lock.info"];

/// Gets an origin and its key within the bucket.
pub type Admits = Box<dyn Fn(&Origin, &str) -> bool + Send>;

pub struct Audit {
    pub history: bool,
    pub concurrency: usize,
    pub admits: Admits,
    pub is_wanted: fn(&Origin, &[u8], u64) -> bool,
    pub stop: Arc<AtomicBool>,
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        let cause = match error.fault {
            Fault::Denied => Cause::Denied,
            Fault::Archived => Cause::Archived,
            Fault::CustomerKey => Cause::Encrypted,
            Fault::TooLarge => Cause::Limit,
            Fault::Missing | Fault::Conflict | Fault::Other => Cause::Unreadable,
        };
        Self::new(cause, error)
    }
}

/// The only place in a scan that starts an async runtime.
pub fn read(location: Location, audit: Audit) -> impl Iterator<Item = Input> + Send {
    let (sender, mut receiver) = mpsc::channel(audit.concurrency);
    let whole = Origin::new(location.to_string(), true);
    let mut downloader = Some(std::thread::spawn(move || {
        let stop = audit.stop.clone();
        let stopped = async move {
            while !stop.load(Ordering::Relaxed) {
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            }
            Ok(())
        };
        store::runtime()?.block_on(async {
            futures_util::future::select(std::pin::pin!(download_all(location, audit, sender)), std::pin::pin!(stopped))
                .await
                .factor_first()
                .0
        })
    }));
    std::iter::from_fn(move || {
        receiver.blocking_recv().or_else(|| {
            let outcome =
                downloader.take()?.join().unwrap_or_else(|_| Err(StoreError::new(Fault::Other, "internal error")));
            let error = outcome.err()?;
            let failure = StoreError::new(error.fault, format!("cannot list the objects: {error}")).into();
            Some(Input { origin: whole.clone(), content: Content::Failed(failure) })
        })
    })
}

async fn download_all(location: Location, audit: Audit, sender: mpsc::Sender<Input>) -> Result<(), StoreError> {
    let bucket = Arc::new(Bucket::connect(&location).await?);
    let (slots, memory) = (Arc::new(Semaphore::new(audit.concurrency)), Arc::new(Semaphore::new(BUDGET_KIB as usize)));
    let (mut continuation, mut tasks, mut outcome) = (Some(Vec::new()), tokio::task::JoinSet::new(), Ok(()));
    while let Some(query) = continuation.take() {
        let page = match bucket.list(&location.key, audit.history, query.clone()).await {
            Ok(page) if page.next.as_ref() != Some(&query) => page,
            failed => {
                outcome =
                    Err(failed.err().unwrap_or(StoreError::new(Fault::Other, "the service sends the same page again")));
                break;
            }
        };
        continuation = page.next;
        // A whole page is admitted at once, so that a progress bar knows what is ahead.
        let entries = page.entries.into_iter().map(|entry| (origin(&location, &entry), entry));
        let admitted: Vec<_> = entries.filter(|(origin, entry)| (audit.admits)(origin, &entry.key)).collect();
        for (origin, entry) in admitted {
            let (slot, bucket, memory, sender) =
                (slots.clone().acquire_owned().await, bucket.clone(), memory.clone(), sender.clone());
            let is_wanted = audit.is_wanted;
            tasks.spawn(async move {
                let content = download(&bucket, &entry, memory, |head| is_wanted(&origin, head, entry.size))
                    .await
                    .unwrap_or_else(Content::Failed);
                // The receiver goes away only when the scan is interrupted.
                _ = sender.send(Input { origin, content }).await;
                drop(slot);
            });
            while let Some(finished) = tasks.try_join_next() {
                finished.map_err(|_| StoreError::new(Fault::Other, "internal error"))?;
            }
        }
    }
    tasks.join_all().await;
    outcome
}

fn origin(location: &Location, entry: &Entry) -> Origin {
    let id = entry.version.clone().unwrap_or_else(|| entry.tag.trim_matches('"').to_owned());
    let version = Some(Arc::new(Version { time: entry.time, id, current: entry.current }));
    Origin {
        version,
        ..Origin::new(location.with_key(&entry.key).to_string(), entry.key == location.key && !entry.key.ends_with('/'))
    }
}

async fn download(
    bucket: &Bucket,
    entry: &Entry,
    memory: Arc<Semaphore>,
    is_wanted: impl Fn(&[u8]) -> bool,
) -> Result<Content, Failure> {
    if LOCK_ENDINGS.iter().any(|ending| entry.key.ends_with(ending)) {
        return Ok(Content::Unwanted);
    }
    if entry.size == 0 {
        return Ok(Content::Bytes(Vec::new(), None));
    }
    if entry.soft_deleted {
        return Err(Failure::new(Cause::Archived, "it is soft-deleted, and cannot be read until it is restored"));
    }
    let version = entry.version.as_deref();
    if entry.size > PROBE_ABOVE_BYTES && !is_wanted(&bucket.get(&entry.key, version, Some(HEAD_BYTES)).await?.0) {
        return Ok(Content::Unwanted);
    }
    if entry.size > limits::FILE_BYTES {
        return Err(Limit::FileSize.into());
    }
    let share = memory.acquire_many_owned(((entry.size >> 10) as u32).min(BUDGET_KIB)).await;
    Ok(Content::Bytes(bucket.get(&entry.key, version, None).await?.0, Some(Box::new(share.ok()))))
}
