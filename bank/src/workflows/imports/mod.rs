//! Loading scheduler logs, and the record of each load.

mod load;
mod pacing;
mod set_aside;
mod summary;

use bursar_domain::access::{Permission, Target};
use bursar_domain::{Calendar, ImportId, Instant};
use bursar_joblog::{Log, Options};
use bursar_macros::{boxed, use_case};
use sea_orm::ColumnTrait;

pub use bursar_joblog::NO_HEADER;
pub use load::{Load, Watcher};
pub use summary::Summary;

use crate::directory::clusters::{self, Cluster};
use crate::store::db::from_json;
use crate::store::entities::import;
use crate::{Error, ImportState, Read, Result, Who};

/// No chunk takes this long, so an import that has been silent for longer has died.
const SILENT_SECONDS: i64 = 5 * 60;

/// How logs are to be read.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub cluster: Option<String>,
    /// The columns of sacct output that has no header.
    pub fields: Option<Vec<String>>,
    pub delimiter: Option<String>,
    pub time_zone: Option<Calendar>,
    /// The log's records replace known ones, even those with a later end or more usage.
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
    #[use_case]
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
    pub state: ImportState,
    pub started_at: Instant,
    pub percent: i64,
    pub summary: summary::Summary,
    pub problem: Option<String>,
}

/// Returns all the imports that the actor may see, the latest first, or only the one with the id.
#[use_case]
pub async fn imports(read: &Read, id: Option<ImportId>) -> Result<Vec<Import>> {
    let mut clusters = clusters::all(read).await?;
    clusters.retain(|cluster| read.actor().may(Permission::Schedule, Target::Cluster(cluster.id)));
    let query = read.select::<import::Entity>().filter_some(id.map(|id| import::Column::Id.eq(id)));
    let mut imports = Vec::new();
    for row in query.order_by_desc(import::Column::Id).all().await? {
        let Some(cluster) = clusters.iter().find(|cluster| cluster.id == row.cluster_id) else { continue };
        let is_silent =
            row.state == ImportState::Running && read.now.seconds_since(row.updated_at) > SILENT_SECONDS;
        let import::Model { id, name, state, started_at, percent, summary, problem, .. } = row;
        let (cluster, state) =
            (cluster.name.clone(), if is_silent { ImportState::Interrupted } else { state });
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

#[boxed]
pub(crate) async fn find(read: &Read, number: &str) -> Result<Import> {
    let found = imports(read, Some(ImportId(number.parse().unwrap_or(0)))).await?.pop();
    found.ok_or_else(|| Error::no_such("import", number))
}
