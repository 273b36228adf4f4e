//! The `registry` table.

use xparq_etl::kernel::registry::RegistryOperation;
use xparq_etl::{Record, TraceClock};
use xparq_etl::{hooks, non_empty};
use xparq_schema::{REGISTRY, Table};

use super::decoder::{ColumnLookups, RowContext, RowInput, TableDecoder};
use crate::catalog::Catalog;
use crate::ids::Id;
use crate::store::Columns;

struct RegistryRow {
    context: RowContext,
    hook: u16,
    start_ns: Option<i64>,
    status: u32,
    index: u32,
    key_path: Option<String>,
    name: Option<String>,
    names_a_value: bool,
}

impl RegistryRow {
    fn new(context: RowContext, mut operation: RegistryOperation, catalog: &Catalog) -> Self {
        let name = non_empty(operation.name.wide_text());
        let names_a_value = operation.names_a_value();
        let RegistryOperation { hook, start_ns, status, index, key_block, .. } = operation;
        let block = catalog.registry_keys.path_during(key_block, start_ns.unwrap_or(context.ts_ns), context.ts_ns);
        let key_path = match (
            block.map(|path| &catalog.registry_keys.paths[path.index()]),
            name.as_ref().filter(|_| !names_a_value),
        ) {
            (_, Some(absolute)) if key_block == 0 => Some(absolute.clone()),
            (Some(block), Some(below)) => Some(format!("{block}\\{}", below.trim_start_matches('\\'))),
            (block, _) => block.cloned(),
        };
        Self { context, hook, start_ns, status, index, key_path, name, names_a_value }
    }
}

#[derive(Default)]
pub struct RegistryRows(Vec<RegistryRow>);

impl TableDecoder for RegistryRows {
    const TABLE: &'static Table = &REGISTRY;
    type Payload<'a> = RegistryOperation<'a>;
    type Carried = ();

    fn parse<'a>(record: &Record<'a>, clock: &TraceClock) -> Option<Self::Payload<'a>> {
        RegistryOperation::parse(record, clock)
    }

    fn add(&mut self, operation: RegistryOperation, input: RowInput) {
        self.0.push(RegistryRow::new(input.context, operation, input.catalog));
    }

    fn columns(&self, lookups: &ColumnLookups) -> Columns {
        Columns::of(&self.0)
            .int64("start_ns", |row| row.start_ns)
            .int64("duration_ns", |row| Some(row.context.ts_ns - row.start_ns?))
            .interned("operation", |row| hooks::event_name(row.hook))
            .interned("key_path", |row| row.key_path.as_deref())
            .interned("value_name", |row| row.name.as_deref().filter(|_| row.names_a_value))
            .interned("relative_path", |row| row.name.as_deref().filter(|_| !row.names_a_value))
            .int64("status", |row| Some(row.status.into()))
            .int64("index", |row| Some(row.index.into()))
            .finish()
            .and(lookups.context_columns(&self.0, |row| &row.context))
    }
}
