use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::common::spawn_buffered;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::{DFParser, Statement};
use tokio::runtime::Runtime;
use xparq_schema::Table;

use crate::error::{Error, Result};
use crate::join_check::joins_across_traces;
use crate::lake_table::{LakeTable, OnlyFolders, Readers};
use crate::local_files::MOST_SHARED_FILES;
use crate::report::names;
use crate::rows::Part;
use crate::selection::select;
use crate::spill_pool::SpillPool;
use crate::sql_text::comment_hides_a_line;
use crate::{BoundReport, Rows, Trace, ordinals, session, views};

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
    /// If there are any, a trace must also have the tags of one of these, each read as `tags` is.
    pub groups: Vec<Vec<(String, String)>>,
    /// A Ballista scheduler, as in `df://host:50050`, to run the queries. It takes the feature `cluster`.
    pub cluster: Option<String>,
    /// Goes on, with a warning, past a chosen trace that cannot be read, unless `traces` names it.
    pub skips_unreadable: bool,
}

/// The chosen traces of a lake, as SQL tables.
pub struct Lake {
    traces: Vec<Trace>,
    warnings: Vec<String>,
    context: SessionContext,
    readers: Readers,
    pub(crate) runtime: Runtime,
}

pub(crate) fn new_runtime(threads: Option<NonZeroUsize>) -> Result<Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(thread_count(threads)).thread_stack_size(64 << 20).enable_all().build().map_err(Error::new)
}

fn thread_count(threads: Option<NonZeroUsize>) -> usize {
    threads.map_or_else(xparq_storage::cpu_count, NonZeroUsize::get)
}

fn local_context(options: &LakeOptions, readers: Readers) -> Result<SessionContext> {
    let (threads, mut environment) = (thread_count(options.threads), session::environment());
    let mut config = SessionConfig::new().with_information_schema(true).with_target_partitions(threads);
    config = config.with_repartition_file_scans(readers == Readers::Sharing);
    if let Some(bytes) = options.memory_bytes {
        environment = environment.with_memory_pool(Arc::new(SpillPool::new(bytes)));
        // By default each sort sets 10 MB aside, whatever the limit.
        config = config.with_sort_spill_reservation_bytes(bytes / threads / 64);
    }
    if let Some(folder) = &options.temp_dir {
        environment = environment.with_temp_file_path(folder);
    }
    Ok(SessionContext::new_with_state(session::state(config, environment)?))
}

impl Lake {
    /// `path` is a folder, or an `s3://`, `az://` or `gs://` URL. Only each trace's description is
    /// read; event files are opened by the queries that need them.
    pub fn open(path: &Path, options: &LakeOptions) -> Result<Self> {
        let runtime = new_runtime(options.threads)?;
        let (traces, warnings) = select(path, options)?;
        let readers = if traces.len() <= MOST_SHARED_FILES { Readers::Sharing } else { Readers::OneEach };
        let (context, readers) = match &options.cluster {
            None => (local_context(options, readers)?, readers),
            #[cfg(feature = "cluster")]
            Some(url) => {
                (runtime.block_on(crate::cluster::connect(url, thread_count(options.threads)))?, Readers::Executors)
            }
            #[cfg(not(feature = "cluster"))]
            Some(_) => {
                return Err(Error::usage(
                    "this xparq was built without clusters; install it with `--features cluster`",
                ));
            }
        };
        for table in xparq_schema::TABLES {
            let having = traces.iter().filter(|trace| trace.recipe.has_file_of(table));
            context.register_table(
                table.name,
                Arc::new(LakeTable::new(table, having.map(|trace| trace.storage.clone()).collect(), readers)),
            )?;
        }
        Ok(Self { traces, warnings, context, readers, runtime })
    }

    /// Oldest first.
    pub fn traces(&self) -> &[Trace] {
        &self.traces
    }

    /// The folders that were left out, each with the reason: copies, strangers' folders and damaged traces.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Runs statements separated by semicolons, and gives the rows of the last. Those before it can
    /// create views or change settings, but cannot be queries, whose rows would be lost.
    pub fn query(&self, sql: &str) -> Result<Rows<'_>> {
        self.query_only(sql, None)
    }

    /// The rows of the report's `sql`. Over many traces it takes far less memory than that query.
    /// Their warnings add to the report's own.
    pub fn query_report(&self, report: &BoundReport) -> Result<Rows<'_>> {
        let rows = match report.parts.split_first().filter(|_| self.readers != Readers::Executors) {
            Some((first, rest)) => Rows { later_parts: rest.iter().cloned().collect(), ..self.query_part(first)? },
            None => self.query(&report.sql)?,
        };
        let members: Vec<&Trace> = self.traces.iter().filter(|trace| report.trace_ids.contains(&trace.id)).collect();
        let gaps = rows.tables.iter().filter_map(|table| gap_in(table, &members));
        Ok(Rows { warnings: gaps.filter(|gap| !report.warnings.contains(gap)).collect(), ..rows })
    }

    /// It starts to run at once, before its rows are read.
    pub(crate) fn query_part(&self, part: &Part) -> Result<Rows<'_>> {
        let (rows, _within) = (self.query_only(&part.sql, Some(part.folders.clone()))?, self.runtime.enter());
        Ok(Rows { stream: spawn_buffered(rows.stream, 1), ..rows })
    }

    fn query_only(&self, sql: &str, folders: Option<Arc<OnlyFolders>>) -> Result<Rows<'_>> {
        if comment_hides_a_line(sql) {
            return Err(Error::usage("a comment's line ends in CR alone; save the query with LF or CRLF line ends"));
        }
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
            let (mut state, plan) = self.context.execute_logical_plan(self.plan(last).await?).await?.into_parts();
            folders.into_iter().for_each(|folders| state.config_mut().set_extension(folders));
            let plan = state.optimize(&plan)?;
            let tables = tables_in(&plan)?;
            let mut warnings = if self.traces.len() > 1 { joins_across_traces(&plan)? } else { Vec::new() };
            warnings.extend(tables.iter().filter_map(|table| gap_in(table, &self.traces.iter().collect::<Vec<_>>())));
            let physical = state.query_planner().create_physical_plan(&plan, &state).await?;
            Ok(Rows {
                lake: self,
                stream: execute_stream(physical, state.task_ctx())?,
                tables,
                warnings,
                is_done: false,
                later_parts: Default::default(),
                next_part: None,
            })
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
        match state.statement_to_plan(statement.clone()).await {
            Err(error) if ordinals::can_be_the_cause(&error) => {
                Ok(state.statement_to_plan(ordinals::name_ordered_columns(statement)).await?)
            }
            Err(error) if error.to_string().contains("table 'datafusion.public.") => {
                let cause = error.strip_backtrace().replace("datafusion.public.", "");
                Err(Error::new(format!("{cause}; `xparq schema` lists the tables")))
            }
            plan => Ok(plan?),
        }
    }
}

/// A warning if the table lacks rows that the .etl file of one of these traces may have.
pub(crate) fn gap_in(table: &Table, traces: &[&Trace]) -> Option<String> {
    let reason = |trace: &Trace| {
        let is_filtered = ["events", "regions"].contains(&table.name) && trace.recipe.providers_kept.is_some();
        trace.recipe.lacks(table).or(is_filtered.then_some("--providers chose only some"))
    };
    let lacking: Vec<&Trace> = traces.iter().copied().filter(|trace| reason(trace).is_some()).collect();
    let reason = reason(lacking.first()?)?;
    Some(format!("{} is not complete for {}: {reason}; ingest again to fill it", table.name, names(&lacking)))
}

fn tables_in(plan: &LogicalPlan) -> Result<Vec<&'static Table>> {
    let mut tables: Vec<&Table> = Vec::new();
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            tables.extend(xparq_schema::table(scan.table_name.table()));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    tables.sort_by_key(|table| table.name);
    tables.dedup_by_key(|table| table.name);
    Ok(tables)
}
