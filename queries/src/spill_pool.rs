//! The memory pool behind `--memory`.

use std::fmt;

use datafusion::error::Result;
use datafusion::execution::memory_pool::{FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};

/// A sort or aggregation may always hold the limit divided by this, so that it does not spill in tiny pieces.
const MIN_GRANT_DIVISOR: usize = 32;
/// However low the limit is, an operator may hold this many bytes, which is enough for a few batches.
const MIN_GRANT_BYTES: usize = 16 << 20;

/// A memory pool that refuses memory only to an operator that has something to spill. DataFusion's own pool refuses the
/// others too, so a query with several sorts fails at any limit that makes it spill.
#[derive(Debug)]
pub struct SpillPool {
    shares: FairSpillPool,
    always_granted: usize,
}

impl SpillPool {
    pub fn new(bytes: usize) -> Self {
        Self { shares: FairSpillPool::new(bytes), always_granted: (bytes / MIN_GRANT_DIVISOR).max(MIN_GRANT_BYTES) }
    }
}

impl fmt::Display for SpillPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shares.fmt(f)
    }
}

impl MemoryPool for SpillPool {
    fn name(&self) -> &str {
        "spill"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.shares.register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.shares.unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.shares.grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, shrink: usize) {
        self.shares.shrink(reservation, shrink);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        if reservation.consumer().can_spill() && reservation.size() >= self.always_granted {
            return self.shares.try_grow(reservation, additional);
        }
        self.shares.grow(reservation, additional);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.shares.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.shares.memory_limit()
    }
}
