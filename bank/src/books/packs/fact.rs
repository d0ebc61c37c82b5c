//! A run as a few numbers, and the packs of those.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::{
    AccountId, Amount, Calendar, ClusterId, Currency, GpuCounts, GpuType, Instant, Period, PersonId, Run,
    RunId,
};
use bursar_macros::boxed;
use futures_util::TryStreamExt;
use jiff::ToSpan;
use jiff::civil::{Date, date};
use sea_orm::QueryResult;
use serde::{Deserialize, Serialize};

use crate::store::db::Sql;
use crate::store::entities::run::GpuRates;
use crate::store::entities::run_price;
use crate::{Error, Read, Result};

/// A run, reduced to what the stats need. Its fields are stored by position, so a change needs a migration
/// that empties the packs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub id: RunId,
    pub person: PersonId,
    pub cluster: ClusterId,
    /// The run's queue, QOS and state.
    pub labels: [Label; 3],
    pub started_at: Instant,
    /// The day of the run's start, counted from 1970 in the centre's zone.
    pub day: i64,
    pub wait: Option<i64>,
    pub wait_while_eligible: Option<i64>,
    pub elapsed: i64,
    pub limit: Option<i64>,
    pub ending: Ending,
    pub cores: i64,
    pub gpus: i64,
    pub nodes: Option<i64>,
    pub cpu_seconds: Option<i64>,
    /// The charge in SU.
    pub charged: Amount,
    /// The charge in each other currency.
    pub other_charges: Vec<(Label, Amount)>,
    /// Most runs have neither GPUs nor figures for their memory, and so stay small.
    pub details: Option<Box<Details>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Details {
    /// All the run's GPUs by type, the most numerous first.
    pub gpu_types: Vec<(Label, i64)>,
    /// With several types, this has their rates in each currency, SU first.
    pub gpu_rates: Vec<(Label, Vec<i64>)>,
    pub gpu_use_permille: Option<i64>,
    pub idle_gpus: Option<i64>,
    /// The MiB that were used at the peak, and those allocated.
    pub memory: Option<(i64, i64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ending {
    ByItself,
    AtItsLimit,
    /// A person or a fault ended the run, so its length says nothing of its limit.
    CutShort,
    /// The run is a reservation's own. It has a charge, but its cores are counted with the jobs that ran inside it.
    Reserved,
}

impl Ending {
    fn of(state: &str, elapsed: i64, limit: Option<i64>) -> Self {
        match state {
            Run::RESERVED => Self::Reserved,
            _ if state == "TIMEOUT" || limit.is_some_and(|limit| limit > 0 && elapsed >= limit) => {
                Self::AtItsLimit
            }
            "CANCELLED" | "NODE_FAIL" | "PREEMPTED" | "REQUEUED" | "BOOT_FAIL" => Self::CutShort,
            _ => Self::ByItself,
        }
    }
}

/// A position among some [`Labels`].
pub(crate) type Label = usize;
pub(crate) const QUEUE: usize = 0;
pub(crate) const QOS: usize = 1;
pub(crate) const STATE: usize = 2;
/// Lists of names put the types of GPU after a run's three labels.
pub(crate) const GPU_TYPE: usize = 3;

/// Texts that are each stored once. The empty text stands for what is unknown.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Labels(pub Vec<String>);

impl Labels {
    /// Makes labels that hold only the empty text.
    pub(crate) fn blank() -> Self {
        Self(vec![String::new()])
    }

    pub(crate) fn intern(&mut self, text: &str) -> Label {
        self.0.iter().position(|own| own == text).unwrap_or_else(|| {
            self.0.push(text.to_owned());
            self.0.len() - 1
        })
    }

    /// Adds other labels to these, and returns the position that each of them has here.
    pub(crate) fn absorb(&mut self, others: &Self) -> Vec<Label> {
        others.0.iter().map(|text| self.intern(text)).collect()
    }
}

/// Some runs of one account and month, in order of id. `FreshPacks` encodes these two fields itself.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Pack {
    pub labels: Labels,
    pub facts: Vec<Fact>,
}

/// Packs by month and account.
pub(crate) type Packs = BTreeMap<(Instant, AccountId), Pack>;

impl Pack {
    /// Merges packs. The result has only the labels in use, in order of first use, so that equal runs give equal bytes.
    pub(crate) fn merged(packs: impl IntoIterator<Item = Self>) -> Self {
        let (mut all, mut facts) = (Labels::default(), Vec::new());
        for mut pack in packs {
            let places = all.absorb(&pack.labels);
            pack.facts.iter_mut().for_each(|fact| fact.relabel(|label| places[label]));
            facts.append(&mut pack.facts);
        }
        facts.sort_by_key(|fact| fact.id);
        let mut labels = Labels::default();
        facts.iter_mut().for_each(|fact| fact.relabel(|label| labels.intern(&all.0[label])));
        Self { labels, facts }
    }
}

/// What a [`Fact`] is made from, as it is stored with the run.
pub(crate) struct Figures<'a> {
    pub id: RunId,
    pub person: PersonId,
    pub cluster: ClusterId,
    /// The run's queue, QOS and state.
    pub texts: [Option<&'a str>; 3],
    pub submitted_at: Option<Instant>,
    pub eligible_at: Option<Instant>,
    pub started_at: Instant,
    pub elapsed: i64,
    pub limit: Option<i64>,
    pub cores: i64,
    pub gpus: i64,
    /// These add up to `gpus`.
    pub gpu_types: GpuCounts,
    pub gpu_rates: Option<&'a GpuRates>,
    pub gpu_use_permille: Option<i64>,
    pub idle_gpus: Option<i64>,
    /// The MiB that were used, and those allocated.
    pub memory: Option<(i64, i64)>,
    pub nodes: Option<i64>,
    pub cpu_seconds: Option<i64>,
    pub charged: Amount,
    /// These are in order of currency.
    pub other_charges: Vec<(&'a str, Amount)>,
}

impl Details {
    fn of(run: &Figures<'_>, labels: &mut Labels) -> Option<Box<Self>> {
        let memory =
            run.memory.filter(|(_, allocated)| *allocated > 0).map(|(used, all)| (used.min(all), all));
        if run.gpus == 0 && memory.is_none() {
            return None;
        }
        let mut types = Vec::from_iter(run.gpu_types.iter().enumerate());
        types.sort_by_key(|(_, (_, count))| std::cmp::Reverse(*count));
        let label =
            |(name, count): (Option<&GpuType>, i64)| (labels.intern(name.map_or("", GpuType::as_str)), count);
        let gpu_types = types.iter().map(|(_, own)| *own).map(label).collect();
        let in_order = |(currency, rates): &(Currency, Vec<i64>)| {
            let rates = types.iter().map(|(index, _)| rates.get(*index).copied().unwrap_or(0));
            (labels.intern(currency.as_str()), rates.collect())
        };
        let gpu_rates = run.gpu_rates.iter().flat_map(|all| &all.by_currency).map(in_order).collect();
        let [gpu_use_permille, idle_gpus] =
            [run.gpu_use_permille, run.idle_gpus].map(|figure| figure.filter(|_| run.gpus > 0));
        Some(Box::new(Self { gpu_types, gpu_rates, gpu_use_permille, idle_gpus, memory }))
    }
}

impl Fact {
    /// Texts are interned in the order in which `relabel` meets them, so that an import's packs equal those made from rows.
    pub(super) fn of(run: Figures<'_>, calendar: &Calendar, labels: &mut Labels) -> Self {
        let Figures { id, person, cluster, started_at, elapsed, limit, cores, gpus, nodes, charged, .. } =
            run;
        let texts = run.texts.map(Option::unwrap_or_default);
        // A clock that was out can put the start first.
        let wait_since =
            |since: Instant| (texts[STATE] != Run::RESERVED).then(|| started_at.seconds_since(since).max(0));
        Self {
            id,
            person,
            cluster,
            ending: Ending::of(texts[STATE], elapsed, limit),
            labels: texts.map(|text| labels.intern(text)),
            started_at,
            day: day_number(calendar, started_at),
            wait: run.submitted_at.and_then(wait_since),
            wait_while_eligible: run.eligible_at.and_then(wait_since),
            elapsed,
            limit: limit
                .filter(|limit| *limit > 0)
                .map(|limit| limit.min(Run::MAX_DAYS * Instant::DAY_SECONDS)),
            cores,
            gpus,
            nodes,
            // Hardware threads can make it more than the cores' own time.
            cpu_seconds: run.cpu_seconds.map(|seconds| seconds.min(cores * elapsed)),
            charged,
            other_charges: run
                .other_charges
                .iter()
                .map(|(code, charged)| (labels.intern(code), *charged))
                .collect(),
            details: Details::of(&run, labels),
        }
    }

    fn relabel(&mut self, mut place: impl FnMut(Label) -> Label) {
        let of_gpus = self.details.iter_mut().flat_map(|details| {
            let Details { gpu_types, gpu_rates, .. } = &mut **details;
            gpu_types.iter_mut().map(|(label, _)| label).chain(gpu_rates.iter_mut().map(|(label, _)| label))
        });
        let of_charges = self.other_charges.iter_mut().map(|(label, _)| label);
        for label in self.labels.iter_mut().chain(of_charges).chain(of_gpus) {
            *label = place(*label);
        }
    }

    /// Puts the charge in another currency in the place of that in SU.
    pub(crate) fn charge_in(&mut self, currency: Option<Label>) {
        let found = self.other_charges.iter().find(|(own, _)| Some(*own) == currency);
        self.charged = found.map(|(_, charged)| *charged).unwrap_or_default();
        self.details.iter_mut().for_each(|own| own.gpu_rates.retain(|(own, _)| Some(*own) == currency));
    }

    pub(crate) fn gpu_types(&self) -> &[(Label, i64)] {
        self.details.as_ref().map_or(&[], |own| &own.gpu_types)
    }

    pub(crate) fn core_seconds(&self) -> i64 {
        if self.ending == Ending::Reserved { 0 } else { self.cores * self.elapsed }
    }

    pub(crate) fn is_well_estimated(&self) -> bool {
        self.ending == Ending::ByItself && self.limit.is_some_and(|limit| self.elapsed * 2 > limit)
    }
}

pub(super) fn encode(content: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(content).map_err(Error::internal)
}

pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|cause| Error::internal(format!("a pack of runs is damaged: {cause}")))
}

pub(crate) fn day_number(calendar: &Calendar, at: Instant) -> i64 {
    (at.unix() + calendar.offset_seconds(at)).div_euclid(Instant::DAY_SECONDS)
}

pub(crate) fn date_of(day_number: i64) -> Date {
    date(1970, 1, 1).saturating_add(day_number.days())
}

/// Reads the runs that meet a condition from their own rows. The query is SQL text so that the rows can be streamed.
#[boxed]
pub(crate) async fn load_facts(read: &Read, condition: Sql) -> Result<Packs> {
    let (centre, calendar, mut packs) =
        (read.centre.id, read.calendar(), foldhash::HashMap::<_, Pack>::default());
    let query = "SELECT id, account_id, person_id, cluster_id, queue, qos, state, submitted_at, eligible_at, started_at,
        elapsed_seconds, time_limit_seconds, cores, gpus, nodes, cpu_seconds, charged,
        gpu_types, queue_gpu_type, gpu_use_permille, idle_gpus, memory_used_mib, memory_mib, gpu_rates FROM runs WHERE centre_id = ?";
    let (mut rows, mut month) =
        (Box::pin(sql!(query, centre).then(condition).stream(read.db()).await?), None);
    while let Some(row) = rows.try_next().await? {
        let started_at: Instant = row.try_get_by_index(9)?;
        month = month.filter(|month: &Period| month.contains(started_at));
        let month = month.get_or_insert_with(|| calendar.month(calendar.month_of(started_at)));
        let pack = packs.entry((month.start, row.try_get_by_index(1)?)).or_default();
        let fact = fact_of(&row, calendar, &mut pack.labels)?;
        pack.facts.push(fact);
    }
    drop(rows);
    let mut packs: Packs = packs.into_iter().collect();
    add_other_charges(read, &mut packs).await.map(|()| packs)
}

/// The columns are those of [`load_facts`]. Finding them by name would double its time.
fn fact_of(row: &QueryResult, calendar: &Calendar, labels: &mut Labels) -> Result<Fact> {
    let text = |column| row.try_get_by_index::<Option<String>>(column);
    let texts = [text(4)?, text(5)?, text(6)?];
    let (gpus, mut gpu_types, mut gpu_figures) = (row.try_get_by_index(13)?, GpuCounts::default(), [None; 2]);
    let gpu_rates: Option<GpuRates> = if gpus > 1 { row.try_get_by_index(23)? } else { None };
    if gpus > 0 {
        let of_queue: Option<GpuType> = row.try_get_by_index(18)?;
        gpu_types = row.try_get_by_index::<GpuCounts>(17)?.completed(gpus, of_queue.as_ref());
        gpu_figures = [row.try_get_by_index(19)?, row.try_get_by_index(20)?];
    }
    let figures = Figures {
        id: row.try_get_by_index(0)?,
        person: row.try_get_by_index(2)?,
        cluster: row.try_get_by_index(3)?,
        texts: texts.each_ref().map(Option::as_deref),
        submitted_at: row.try_get_by_index(7)?,
        eligible_at: row.try_get_by_index(8)?,
        started_at: row.try_get_by_index(9)?,
        elapsed: row.try_get_by_index(10)?,
        limit: row.try_get_by_index(11)?,
        cores: row.try_get_by_index(12)?,
        gpus,
        gpu_types,
        gpu_rates: gpu_rates.as_ref(),
        gpu_use_permille: gpu_figures[0],
        idle_gpus: gpu_figures[1],
        memory: match row.try_get_by_index::<Option<i64>>(21)? {
            None => None,
            used => used.zip(row.try_get_by_index(22)?),
        },
        nodes: row.try_get_by_index(14)?,
        cpu_seconds: row.try_get_by_index(15)?,
        charged: row.try_get_by_index(16)?,
        other_charges: Vec::new(),
    };
    Ok(Fact::of(figures, calendar, labels))
}

async fn add_other_charges(read: &Read, packs: &mut Packs) -> Result<()> {
    if packs.is_empty() || !read.select::<run_price::Entity>().exists().await? {
        return Ok(());
    }
    let ids: Vec<RunId> = packs.values().flat_map(|pack| &pack.facts).map(|fact| fact.id).collect();
    let prices = read
        .select::<run_price::Entity>()
        .where_in(run_price::Column::RunId, ids)
        .order_by(run_price::Column::RunId)
        .order_by(run_price::Column::Currency);
    let mut others: HashMap<RunId, Vec<(String, Amount)>> = HashMap::new();
    for price in prices.all().await? {
        others.entry(price.run_id).or_default().push((price.currency.as_str().to_owned(), price.charged));
    }
    for Pack { labels, facts } in packs.values_mut() {
        for fact in facts {
            let own = others.remove(&fact.id).into_iter().flatten();
            fact.other_charges = own.map(|(code, charged)| (labels.intern(&code), charged)).collect();
        }
    }
    Ok(())
}
