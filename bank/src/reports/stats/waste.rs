//! How much jobs used of the GPUs and memory that they were allocated.

use bursar_domain::{Currency, Share, counted, grouped, long_day};
use bursar_macros::use_case;

use super::query::period_of;
use super::{By, Chart, Filter, Selection, Shape, ratio, totals};
use crate::books::packs::{Measure, Tally};
use crate::tables::table::{Kind, Link};
use crate::tables::{Cells, Hundredths, Linked, Report, Row};
use crate::{Read, Result, key};

const MEASURES: [Measure; 3] = [Measure::GpuUse, Measure::IdleGpuHours, Measure::MemoryUse];

/// What one group's jobs used of their GPUs and memory. A figure is null if it is known for none of them.
#[derive(Row)]
pub struct UnusedRow {
    #[row("Group")]
    pub group: Linked,
    /// The GPU-hours of the jobs whose GPU use is known.
    #[row("GPU-hours measured")]
    pub measured_gpu_hours: Option<Hundredths>,
    /// How busy those GPUs were on average.
    #[row("GPU use")]
    pub gpu_use_percent: Option<Share>,
    /// The hours of the GPUs that are known never to have been used by their jobs.
    #[row("GPU-hours never used")]
    pub idle_gpu_hours: Option<Hundredths>,
    /// The memory that was allocated to the jobs whose peak is known.
    #[row("GiB-hours measured")]
    pub measured_gib_hours: Option<Hundredths>,
    /// The peak of each job, as a share of its allocated memory. Larger and longer jobs count for more.
    #[row("Memory use")]
    pub memory_use_percent: Option<Share>,
}

pub struct Waste {
    pub by: By,
    pub finding: String,
    pub report: Report<UnusedRow>,
}

impl Waste {
    pub fn chart(self) -> Chart {
        Chart::new("waste", Shape::Table, "", self.finding, self.report.table())
    }
}

/// Lists the groups, the one that left most GPU-hours unused first. The period and the groups default as in the query form.
#[use_case]
pub async fn waste(read: &Read, selection: &Selection, by: Option<By>) -> Result<Waste> {
    let by = by.unwrap_or(By::suiting(selection));
    let selection = by.narrowed(selection.clone());
    let (calendar, filter) = (read.calendar(), Filter::of(read, &selection).await?);
    let period = period_of(read, &filter).await?;
    let (from, through) = (calendar.day_of(period.start), calendar.last_day(period));
    let mut groups =
        totals(read, filter.of_whole_last_month(read, period), by, &MEASURES, &Currency::su()).await?;
    let unused = |tally: &Tally| i128::from(tally.weight) - tally.sum;
    groups.sort_by_key(|group| {
        let [gpu, idle, memory] = [0, 1, 2].map(|which| group.tallies[which]);
        std::cmp::Reverse(((unused(&gpu) / 1_000).max(idle.sum), unused(&memory)))
    });
    let has_gpus = groups.iter().any(|group| group.tallies[..2].iter().any(|tally| !tally.is_empty()));
    let caption = if has_gpus { "Use of GPUs and memory" } else { "Use of memory" };
    let (mut report, mut all) = (Report::new(caption, calendar), [Tally::default(); 3]);
    report.set_title(key!(UnusedRow: group), by.title());
    if by == By::User {
        report.set_kind(key!(UnusedRow: group), Kind::Person);
    }
    for group in groups {
        let jobs = selection.clone().with("from", from).with("through", through);
        let link = by
            .filter()
            .zip(group.filter_value)
            .map(|(key, value)| Link::Search(jobs.with(key, value).pairs()));
        all.iter_mut().zip(&group.tallies).for_each(|(sum, more)| sum.add(*more));
        report.rows.push(row(Linked { value: group.name, link }, &group.tallies));
    }
    let total = row(Linked { value: "Total".into(), link: None }, &all);
    let finding = finding(&total, all, format!("from {} to {}", long_day(from), long_day(through)));
    report.footer.extend((report.rows.len() > 1).then(|| total.cells()));
    Ok(Waste { by, finding, report })
}

fn row(group: Linked, tallies: &[Tally]) -> UnusedRow {
    let [gpu, idle, memory] = [0, 1, 2].map(|which| Some(tallies[which]).filter(|tally| !tally.is_empty()));
    let share = |tally: Tally| Share::of(tally.sum.try_into().ok()?, tally.weight);
    UnusedRow {
        group,
        measured_gpu_hours: gpu.and_then(|tally| ratio(tally.weight.into(), 1_000 * 3_600)),
        gpu_use_percent: gpu.and_then(share),
        idle_gpu_hours: idle.and_then(|tally| ratio(tally.sum, 3_600)),
        measured_gib_hours: memory.and_then(|tally| ratio(tally.weight.into(), 1_024 * 60)),
        memory_use_percent: memory.and_then(share),
    }
}

fn finding(total: &UnusedRow, [gpu, idle, memory]: [Tally; 3], when: String) -> String {
    let sentences = [
        total.gpu_use_percent.map(|share| {
            format!(
                "GPUs were {}% busy in the {} for which that is known.",
                share.percent(0),
                counted(gpu.runs, "job")
            )
        }),
        total.idle_gpu_hours.as_ref().filter(|_| idle.sum > 0).map(|Hundredths(hours)| {
            format!("{} GPU-hours went to GPUs that were never used.", grouped(hours.round_dp(1).normalize()))
        }),
        total.memory_use_percent.map(|share| {
            format!(
                "At their peak, {} used {}% of their memory.",
                counted(memory.runs, "job"),
                share.percent(0)
            )
        }),
    ];
    match Vec::from_iter(sentences.into_iter().flatten()).join(" ") {
        none if none.is_empty() => {
            format!("The logs do not have these figures for any job that started {when}.")
        }
        known => format!("{known} This covers the jobs that started {when}."),
    }
}
