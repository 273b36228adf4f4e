use std::collections::BTreeMap;

use xparq_etl::RecordKind;

use crate::catalog::Catalog;
use crate::choice::Choice;
use crate::chunks::Chunks;
use crate::findings::Findings;
use crate::findings::counts::Tally;
use crate::index::Buffer;
use crate::recording::Recording;
use crate::wrap::Wrap;

/// Everything that is known about a trace after the survey, before decoding starts.
#[derive(Clone, Copy)]
pub struct SurveyedTrace<'a> {
    pub recording: &'a Recording,
    pub buffers: &'a [Buffer],
    pub chunks: &'a Chunks,
    pub findings: &'a Findings,
    pub counts: &'a BTreeMap<RecordKind, Tally>,
    pub catalog: &'a Catalog,
    pub choice: &'a Choice,
    pub wrap: Option<Wrap>,
}
