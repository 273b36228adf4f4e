use tokio_util::sync::CancellationToken;

/// Lets one thread stop the work of others. Clones share one state, and a cancellation cannot be undone.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(CancellationToken);

impl Cancellation {
    /// Makes the work that was given this value fail soon, with [`crate::ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.0.cancel();
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Blocks until `future` is done. Returns `None` as soon as the work is cancelled.
    #[doc(hidden)]
    pub fn wait_for<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        futures::executor::block_on(self.0.run_until_cancelled(future))
    }
}
