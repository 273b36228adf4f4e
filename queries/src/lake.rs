use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::{DFParser, Statement};
use tokio::runtime::Runtime;

use crate::error::{Error, Result};
use crate::join_check::joins_across_traces;
use crate::kept_steps::kept_steps;
use crate::lake_table::LakeTable;
use crate::ready_overlaps::ready_overlaps;
use crate::selection::select;
use crate::spill_pool::SpillPool;
use crate::{Rows, Trace, views};

/// Which traces to open, and with what resources. Start from the default: all traces, all CPUs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LakeOptions {
    /// Names, ids or starts of ids. A trace must match one.
    pub traces: Vec<String>,
    /// A trace must have each key, with one of the values given for it.
    pub tags: Vec<(String, String)>,
    /// The earliest start, in microseconds since 1970.
    pub since_us: Option<i64>,
    /// Of the traces that match, only so many that started last.
    pub last: Option<usize>,
    pub threads: Option<NonZeroUsize>,
    /// Beyond this many bytes, sorts and aggregations spill to disk.
    pub memory_bytes: Option<usize>,
    /// Where they spill; by default the system's temporary folder.
    pub temp_dir: Option<PathBuf>,
}

/// The chosen traces of a lake, as SQL tables.
pub struct Lake {
    traces: Vec<Trace>,
    context: SessionContext,
    runtime: Runtime,
}

impl Lake {
    /// Reads only each trace's description; event files are opened by the queries that need them.
    pub fn open(path: &Path, options: &LakeOptions) -> Result<Self> {
        let traces = select(path, options)?;
        let threads =
            options.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let mut config = SessionConfig::new().with_information_schema(true).with_target_partitions(threads);
        let mut environment = RuntimeEnvBuilder::new();
        if let Some(bytes) = options.memory_bytes {
            environment = environment.with_memory_pool(Arc::new(SpillPool::new(bytes)));
            // By default each sort sets 10 MB aside, whatever the limit.
            config = config.with_sort_spill_reservation_bytes(bytes / threads / 64);
        }
        if let Some(folder) = &options.temp_dir {
            environment = environment.with_temp_file_path(folder);
        }
        let context = SessionContext::new_with_config_rt(config, environment.build_arc()?);
        context.register_udf(ready_overlaps());
        context.register_udwf(kept_steps());
        for table in xparq_schema::TABLES {
            context.register_table(table.name, Arc::new(LakeTable::new(table, &traces)))?;
        }
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(threads).thread_stack_size(16 << 20).build();
        Ok(Self { traces, context, runtime: runtime.map_err(Error::new)? })
    }

    /// Oldest first.
    pub fn traces(&self) -> &[Trace] {
        &self.traces
    }

    /// Runs statements separated by semicolons, and gives the rows of the last. Those before it can
    /// create views or change settings, but cannot be queries, whose rows would be lost.
    pub fn query(&self, sql: &str) -> Result<Rows<'_>> {
        self.runtime.block_on(async {
            let mut statements = DFParser::parse_sql(sql)?;
            let last = statements.pop_back().ok_or_else(|| Error::usage("the query is empty"))?;
            for statement in statements {
                let plan = self.plan(statement).await?;
                if !matches!(
                    plan,
                    LogicalPlan::Ddl(_) | LogicalPlan::Dml(_) | LogicalPlan::Copy(_) | LogicalPlan::Statement(_)
                ) {
                    return Err(Error::usage("only the last statement can be a query; run the others one at a time"));
                }
                self.context.execute_logical_plan(plan).await?.collect().await?;
            }
            let (state, plan) = self.context.execute_logical_plan(self.plan(last).await?).await?.into_parts();
            let plan = state.optimize(&plan)?;
            let warnings = if self.traces.len() > 1 { joins_across_traces(&plan)? } else { Vec::new() };
            let physical = state.query_planner().create_physical_plan(&plan, &state).await?;
            Ok(Rows { runtime: &self.runtime, stream: execute_stream(physical, state.task_ctx())?, warnings })
        })
    }

    /// Views are planned when a statement first names them, because that takes milliseconds each.
    async fn plan(&self, statement: Statement) -> Result<LogicalPlan> {
        let state = self.context.state();
        let named = state.resolve_table_references(&statement)?;
        let lists_tables = named.iter().any(|name| name.schema() == Some("information_schema"));
        for view in views().filter(|view| lists_tables || named.iter().any(|name| name.table() == view.name)) {
            if !self.context.table_exist(view.name)? {
                for definition in DFParser::parse_sql(&format!("CREATE VIEW {} AS {}", view.name, view.sql))? {
                    self.context.execute_logical_plan(Box::pin(self.plan(definition)).await?).await?;
                }
            }
        }
        Ok(state.statement_to_plan(statement).await?)
    }
}
