//! The memory pool behind `--memory`.

use std::fmt;

use datafusion::error::Result;
use datafusion::execution::memory_pool::{FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};

/// A sort or aggregation may always hold this fraction of the limit, so that its runs are not tiny.
const SMALLEST_SHARE: usize = 32;
const FEW_BATCHES_BYTES: usize = 16 << 20;

/// Refuses memory only to an operator that has something to spill. DataFusion's own pool refuses
/// the others too, which fails a query with several sorts at any limit that makes it spill.
#[derive(Debug)]
pub struct SpillPool {
    shares: FairSpillPool,
    always_granted: usize,
}

impl SpillPool {
    pub fn new(bytes: usize) -> Self {
        Self { shares: FairSpillPool::new(bytes), always_granted: (bytes / SMALLEST_SHARE).max(FEW_BATCHES_BYTES) }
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
