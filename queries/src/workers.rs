//! The threads that plan and run queries.

use std::num::NonZeroUsize;
use std::pin::pin;
use std::task::Poll;

use tokio::runtime::{Handle, Runtime};
use xparq_lake::{Cancellation, ErrorKind, catch_panic};

use crate::error::{Error, Result};

/// The stack size of each worker. Planning recurses deeply, so it never runs on the caller's thread, whose stack may be
/// small.
const STACK_BYTES: usize = 64 << 20;

pub fn thread_count(threads: Option<NonZeroUsize>) -> usize {
    threads.map_or_else(xparq_lake::cpu_count, NonZeroUsize::get)
}

pub fn new_runtime(threads: Option<NonZeroUsize>) -> Result<Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(thread_count(threads)).thread_stack_size(STACK_BYTES).enable_all();
    builder.build().map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start threads: {cause}")))
}

pub struct Workers {
    handle: Handle,
    /// It is `None` only while it is being dropped.
    runtime: Option<Runtime>,
}

impl Workers {
    pub fn new(threads: Option<NonZeroUsize>) -> Result<Self> {
        let runtime = new_runtime(threads)?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    /// Runs `job` on the workers and waits for it. Returns `None` if it panics, as Parquet's decoders can on a
    /// damaged page.
    pub fn try_run<T: Send + 'static>(
        &self,
        cancellation: &Cancellation,
        job: impl Future<Output = T> + Send + 'static,
    ) -> Result<Option<T>> {
        let mut task = self.handle.spawn(async move {
            let mut job = pin!(job);
            let poll = |context: &mut std::task::Context| {
                catch_panic(|| job.as_mut().poll(context)).map_or(Poll::Ready(None), |poll| poll.map(Some))
            };
            std::future::poll_fn(poll).await
        });
        let Some(finished) = cancellation.wait_for(&mut task) else {
            // Dropping the job drops its streams, which stops the tasks that they started.
            task.abort();
            return Err(Error::new(ErrorKind::Cancelled, "the query was cancelled"));
        };
        Ok(finished.ok().flatten())
    }

    /// Runs `job` as `try_run` does, but turns a panic into an error. Use it for jobs that decode no Parquet pages,
    /// where a panic cannot mean a damaged file.
    pub fn run<T: Send + 'static>(
        &self,
        cancellation: &Cancellation,
        job: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.try_run(cancellation, job)?.unwrap_or_else(|| Err(panic_error()))
    }
}

/// The error for a panic that no damaged file explains.
pub fn panic_error() -> Error {
    Error::new(ErrorKind::Sql, "the query failed with an internal error")
}

impl Drop for Workers {
    fn drop(&mut self) {
        // Waiting would block on a cancelled query's last step, and panics inside another runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
