//! The results of the survey, from which the catalog is built and the chunks are decoded.

pub mod counts;
pub mod definitions;
pub mod edges;
pub mod file_ends;
pub mod matched_halves;
pub mod observations;
pub mod routes;
pub mod stack_keys;
pub mod user_halves;

use self::counts::RecordCounter;
use self::definitions::Definitions;
use self::edges::Edges;
use self::file_ends::FileEnds;
use self::matched_halves::MatchedHalves;
use self::observations::Observations;
use self::routes::Routes;
use self::stack_keys::KeyDefinitions;
use self::user_halves::{FirstInChunks, HalfPlace};
use crate::diagnostics::DiagnosticCounts;

/// The results of the survey. Each worker collects its own, and their sum is the same in any order.
#[derive(Default)]
pub struct Findings {
    pub counts: RecordCounter,
    pub definitions: Definitions,
    pub stack_keys: KeyDefinitions,
    pub observations: Observations,
    pub routes: Routes,
    pub edges: Edges,
    pub file_ends: FileEnds,
    pub first_user_halves: FirstInChunks<HalfPlace>,
    pub first_user_samples: FirstInChunks<()>,
    pub matched_halves: MatchedHalves,
    pub diagnostics: DiagnosticCounts,
}

impl Findings {
    pub fn absorb(mut self, other: Self) -> Self {
        self.counts.absorb(other.counts);
        self.definitions.absorb(other.definitions);
        self.stack_keys.absorb(other.stack_keys);
        self.observations.absorb(other.observations);
        self.routes.absorb(other.routes);
        self.edges.absorb(other.edges);
        self.file_ends.absorb(other.file_ends);
        self.matched_halves.absorb(other.matched_halves);
        self.diagnostics.absorb(other.diagnostics);
        self
    }
}
