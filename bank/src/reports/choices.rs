//! The known answers that a form can offer as choices.

use std::collections::BTreeMap;

use bursar_domain::{Name, Period};
use bursar_macros::use_case;
use jiff::civil::Date;
use sea_orm::ColumnTrait;

use crate::books::{locks, packs, rates};
use crate::directory::accounts::{self, Account};
use crate::directory::clusters::{self, Cluster};
use crate::directory::outcomes;
use crate::reports::stats;
use crate::store::entities::{account, department, person, queue};
use crate::{Read, Result};

/// A list that is longer than this is no help, so its field is typed instead.
const MAX_CHOICES: usize = 300;
/// Each month costs a query, and an older name can still be given in the page's address.
const MONTHS_OF_JOBS: usize = 3;

/// The queues, QOSs and states of the recent jobs that the actor may see, with the queues and QOSs that the centre
/// has listed or priced.
pub struct JobLabels {
    pub queues: Vec<String>,
    pub qoses: Vec<String>,
    pub states: Vec<String>,
    /// These include the types that the centre has installed or priced.
    pub gpu_types: Vec<String>,
}

#[use_case]
pub async fn job_labels(read: &Read) -> Result<JobLabels> {
    let mut found: [BTreeMap<String, String>; 4] = Default::default();
    let mut add = |which: usize, name: &str| {
        if !name.is_empty() && found[which].len() < MAX_CHOICES {
            found[which].entry(Name::key_of(name)).or_insert_with(|| name.to_owned());
        }
    };
    for name in read.select::<queue::Entity>().values::<String>([queue::Column::Name]).await? {
        add(packs::QUEUE, &name);
    }
    for (_, card) in rates::cards(read).await? {
        card.rates.gpu_types.0.keys().for_each(|name| add(packs::GPU_TYPE, name.as_str()));
        for factor in card.rates.factors {
            add(packs::QUEUE, &factor.queue.unwrap_or_default());
            add(packs::QOS, &factor.qos.unwrap_or_default());
        }
    }
    for cluster in clusters::all(read).await? {
        cluster.gpus_on(read.today()).types().for_each(|name| add(packs::GPU_TYPE, name.as_str()));
    }
    for (which, name) in stats::recent_labels(read, MONTHS_OF_JOBS).await? {
        add(which, &name);
    }
    let [queues, qoses, states, gpu_types] = found.map(|names| names.into_values().collect());
    Ok(JobLabels { queues, qoses, states, gpu_types })
}

/// What the centre has of the things that stay out of sight elsewhere.
#[derive(Clone, Copy)]
pub struct Features {
    pub gpus: bool,
    /// Jobs have come with figures for their use of GPUs or memory.
    pub use_figures: bool,
    pub outcomes: bool,
    /// Some department is within another.
    pub colleges: bool,
}

#[use_case]
pub async fn features(read: &Read) -> Result<Features> {
    let all = clusters::all(read).await?;
    Ok(Features {
        gpus: all.iter().any(Cluster::has_gpus),
        use_figures: all.iter().any(|each| each.has_use_figures),
        outcomes: outcomes::are_in_use(read).await?,
        colleges: read
            .select::<department::Entity>()
            .filter(department::Column::ParentId.is_not_null())
            .exists()
            .await?,
    })
}

/// Lists the accounts that the actor may see, or returns `None` if there are too many to choose from.
#[use_case]
pub async fn accounts(read: &Read) -> Result<Option<Vec<Account>>> {
    let scope = read.scope();
    let count = read.select::<account::Entity>().within(&scope, account::Column::Id).count().await?;
    if usize::try_from(count).is_ok_and(|count| count > MAX_CHOICES) {
        return Ok(None);
    }
    accounts::within(read, &scope).await.map(Some)
}

/// Lists each person's username and name for an admin. Returns `None` for anyone else, or if there are too many.
#[use_case]
pub async fn people(read: &Read) -> Result<Option<Vec<(String, Option<String>)>>> {
    let present = || read.select::<person::Entity>().where_eq(person::Column::IsRemoved, false);
    if read.require_admin().is_err()
        || usize::try_from(present().count().await?).is_ok_and(|count| count > MAX_CHOICES)
    {
        return Ok(None);
    }
    let listed = present().order_by(person::Column::NameKey);
    listed.values([person::Column::Username, person::Column::FullName]).await.map(Some)
}

#[use_case]
pub async fn last_locked_day(read: &Read) -> Result<Option<Date>> {
    read.require_admin()?;
    Ok(locks::locked_until(read).await?.map(|end| read.calendar().last_day(Period { end, ..Period::ALWAYS })))
}

/// Lists the names of all departments. Anyone who may ask for a project may name its department.
#[use_case]
pub async fn departments(read: &Read) -> Result<Vec<String>> {
    read.person().ok_or_else(crate::Error::no_such_page)?;
    let all = crate::directory::departments::accounts_of_all(read).await?.into_values();
    let mut names: Vec<String> =
        all.filter(|each| each.holder == accounts::Holder::Department).map(|each| each.name).collect();
    names.sort_by_key(|name| name.to_lowercase());
    Ok(names)
}
