//! Loading scheduler logs, and the record of each load.

mod entity;
mod load;
mod preview;
mod rejoining;
mod set_aside;
mod summary;
mod traces;
mod undo;

use bursar_domain::access::{Permission, Target};
use bursar_domain::{Calendar, ImportId, Instant};
use bursar_joblog::Options;
use sea_orm::{ColumnTrait, QueryFilter, QueryOrder};

pub use bursar_joblog::Log;
pub use load::{Load, Watcher};
pub(crate) use set_aside::forget;
pub use set_aside::set_aside_table;
pub use summary::Summary;
pub(crate) use traces::{accounts_awaited, note_fold, note_merges};
pub use undo::undo;

use crate::clusters::{self, Cluster};
use crate::db::from_json;
use crate::table::{Cell, Kind, Link, Table};
use crate::{Error, Read, Result, Who, row};
use entity::{Column, Entity, Model};

/// No chunk takes this long, so its process has died.
const SILENT_SECONDS: i64 = 5 * 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum State {
    Running,
    Done,
    Failed,
    Interrupted,
    Previewed,
    Undone,
}

/// How logs are to be read.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub cluster: Option<String>,
    /// The columns of sacct output that has no header.
    pub fields: Option<Vec<String>>,
    pub delimiter: Option<String>,
    pub time_zone: Option<Calendar>,
    /// Its records win, even over those with a later end or more usage.
    pub replace: bool,
    /// Nothing is charged or kept but the summary.
    pub dry_run: bool,
}

/// A request that its actor may make.
#[derive(Clone)]
pub struct Plan {
    cluster: Cluster,
    options: Options,
    replace: bool,
    is_dry_run: bool,
}

impl Request {
    pub async fn check(self, read: &Read) -> Result<Plan> {
        let mut cluster = match (read.who, self.cluster.as_deref()) {
            (Who::Scheduler(own), None) => clusters::by_id(read, own).await?,
            (Who::Scheduler(_), name) => {
                clusters::choose(read, name).await.map_err(|_| Error::no_such_page())?
            }
            (_, name) => {
                read.require_admin()?;
                clusters::choose(read, name).await?
            }
        };
        read.require(Permission::Schedule, Target::Cluster(cluster.id))?;
        cluster.log_calendar = self.time_zone.unwrap_or(cluster.log_calendar);
        let delimiter = self.delimiter.map(|delimiter| delimiter.replace("\\t", "\t"));
        let options = Options { calendar: cluster.log_calendar.clone(), fields: self.fields, delimiter };
        Ok(Plan { cluster, options, replace: self.replace, is_dry_run: self.dry_run })
    }
}

impl Plan {
    /// Reads just far enough to refuse a file that is no log.
    pub fn open(&self, source: impl std::io::Read + Send + 'static) -> Result<Log> {
        Log::open(source, &self.options).map_err(Error::invalid)
    }
}

pub struct Import {
    pub id: ImportId,
    pub name: String,
    pub cluster: String,
    pub state: State,
    pub started_at: Instant,
    pub percent: i64,
    pub summary: Summary,
    pub problem: Option<String>,
}

/// The latest first: all that the actor may see, or one of them.
pub async fn imports(read: &Read, id: Option<ImportId>) -> Result<Vec<Import>> {
    let mut clusters = clusters::all(read).await?;
    clusters.retain(|cluster| read.actor().may(Permission::Schedule, Target::Cluster(cluster.id)));
    let query = id.into_iter().fold(read.select::<Entity>(), |query, id| query.filter(Column::Id.eq(id)));
    let mut imports = Vec::new();
    for row in query.order_by_desc(Column::Id).all(read.db()).await? {
        let Some(cluster) = clusters.iter().find(|cluster| cluster.id == row.cluster_id) else { continue };
        let is_silent =
            row.state == State::Running && read.now.seconds_since(row.updated_at) > SILENT_SECONDS;
        let Model { id, name, state, started_at, percent, summary, problem, .. } = row;
        let (cluster, state) = (cluster.name.clone(), if is_silent { State::Interrupted } else { state });
        imports.push(Import {
            id,
            name,
            cluster,
            state,
            started_at,
            percent,
            summary: from_json(&summary)?,
            problem,
        });
    }
    Ok(imports)
}

pub(crate) async fn find(read: &Read, number: &str) -> Result<Import> {
    let found = imports(read, Some(ImportId(number.parse().unwrap_or(0)))).await?.pop();
    found.ok_or_else(|| Error::no_such("import", number))
}

pub async fn list(read: &Read, id: Option<ImportId>) -> Result<Table> {
    let columns = [
        ("name", "Log", Kind::Text),
        ("import", "Number", Kind::Number),
        ("cluster", "Cluster", Kind::Text),
        ("started_at", "Started", Kind::Time),
        ("state", "State", Kind::Text),
        ("percent", "% read", Kind::Number),
        ("new", "New", Kind::Number),
        ("changed", "Changed", Kind::Number),
        ("repeated", "Repeated", Kind::Number),
        ("set_aside", "Set aside", Kind::Number),
        ("charged", "Charged", Kind::Text),
        ("problem", "Problem", Kind::Prose),
    ];
    let mut table = Table::new("Imports", read.calendar(), columns);
    for Import { id, name, cluster, state, started_at, percent, summary, problem } in
        imports(read, id).await?
    {
        table.rows.push(row![
            Cell::from(name).leading_to(Link::Import(id)),
            id.0,
            cluster,
            started_at,
            if summary.is_dry_run && state != State::Running { State::Previewed } else { state }.to_string(),
            percent,
            summary.tally.new,
            summary.tally.changed,
            summary.tally.repeated,
            summary.reading.set_aside,
            summary.charges.totals().filter(|_| !summary.is_dry_run),
            problem
        ]);
    }
    Ok(table)
}
