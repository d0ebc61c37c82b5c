//! The query form and the workload study.

use bursar_bank::books::packs::SIZES;
use bursar_bank::reports::people::PreferencesRow;
use bursar_bank::reports::stats::{AdviceRow, Query, SavedViewRow, Selection, TotalRow, UnusedRow};
use bursar_bank::reports::workload::WorkloadAnalysis;
use bursar_bank::tables::paging::Window;
use bursar_bank::tables::table::Table;
use bursar_bank::{Read, Result, reports};

use super::{ACCOUNT, CLUSTER, CURRENCY, FROM, Listing, THROUGH, USER, rows};
use crate::ui::form::{Control, Field, Form, Options};
use crate::ui::table::PAGE_ROWS;

pub(super) static ALL: &[&Listing] = &[&TOTALS, &SERIES, &UNUSED, &WORKLOAD, &ADVICE, &VIEWS, &PREFERENCES];

const SIZE_CHOICES: [(&str, &str); SIZES.len() + 1] = {
    let (mut choices, mut index) = ([("", "Any"); SIZES.len() + 1], 0);
    while index < SIZES.len() {
        choices[index + 1] = (SIZES[index].1, SIZES[index].2);
        index += 1;
    }
    choices
};

/// The filters of a [`Selection`], with its days first and its costs last.
pub(crate) const FILTERS: [Field; 15] = [
    FROM,
    THROUGH,
    Field::new("project", "Project", Control::Text).menu("Any", Options::Projects),
    USER,
    CLUSTER,
    Field::new("queue", "Queue", Control::Text).menu("Any", Options::Queues),
    Field::new("department", "Department", Control::Text).menu("Any", Options::Departments),
    Field::new("field", "Field of science", Control::Text).menu("Any", Options::ScienceFilters),
    ACCOUNT,
    Field::new("qos", "QOS", Control::Text).menu("Any", Options::Qoses),
    Field::new("state", "State", Control::Text).menu("Any", Options::JobStates),
    Field::new("size", "Size", Control::OneOf(&SIZE_CHOICES)),
    Field::new("gpu_type", "GPU type", Control::Text).menu("Any, or no GPUs", Options::GpuFilters).for_gpus(),
    Field::new("min_cost", "Used at least, in SU", Control::Amount),
    Field::new("max_cost", "Used at most, in SU", Control::Amount),
];

/// Returns some other fields followed by the filters. `ALL` must be the number of both together.
pub(crate) const fn with_filters<const ALL: usize>(first: &[Field]) -> [Field; ALL] {
    assert!(ALL == first.len() + FILTERS.len());
    let (mut all, mut index) = ([FROM; ALL], 0);
    while index < ALL {
        all[index] = if index < first.len() { first[index] } else { FILTERS[index - first.len()] };
        index += 1;
    }
    all
}

const MEASURES: [(&str, &str); 11] = [
    ("charge", "Funds used"),
    ("core_hours", "Core-hours"),
    ("gpu_hours", "GPU-hours"),
    ("jobs", "Jobs"),
    ("active_users", "Active users"),
    ("wait", "Mean wait"),
    ("job_size", "Mean job size"),
    ("efficiency", "CPU efficiency"),
    ("gpu_use", "GPU use"),
    ("idle_gpu_hours", "GPU-hours never used"),
    ("memory_use", "Memory use"),
];
const GROUPS: [(&str, &str); 13] = [
    ("project", "Project"),
    ("user", "User"),
    ("account", "Account"),
    ("department", "Department"),
    ("college", "College"),
    ("field", "Field of science"),
    ("queue", "Queue"),
    ("qos", "QOS"),
    ("cluster", "Cluster"),
    ("state", "State"),
    ("size", "Size"),
    ("gpu_type", "GPU type"),
    ("total", "No grouping"),
];
const INTERVALS: [(&str, &str); 6] = [
    ("", "Automatic"),
    ("day", "Day"),
    ("week", "Week"),
    ("month", "Month"),
    ("quarter", "Quarter"),
    ("year", "Year"),
];
const SHAPES: [(&str, &str); 3] =
    [("stacked", "Stacked bars"), ("lines", "Lines"), ("shares", "Percentages")];

pub(crate) const MEASURE: Field = Field::new("measure", "Measure", Control::OneOf(&MEASURES));
pub(crate) const BY: Field = Field::new("by", "Group by", Control::OneOf(&GROUPS));
pub(crate) const LEVEL: Field =
    Field::new("level", "Level of the departments, where 1 is the top", Control::Integer(1, 100));
pub(crate) const INTERVAL: Field = Field::new("interval", "Interval", Control::OneOf(&INTERVALS));
pub(crate) const SHAPE: Field = Field::new("chart", "Chart", Control::OneOf(&SHAPES));
pub(crate) const TOP: Field = Field::new("top", "Number of groups in the chart", Control::Integer(1, 10));
pub(crate) const COMPARE: Field = Field::new("compare", "Compare with the period before", Control::Flag);
pub(crate) const QUERY: [Field; 23] =
    with_filters(&[MEASURE, BY, LEVEL, INTERVAL, SHAPE, TOP, COMPARE, CURRENCY]);

pub(crate) fn selection(form: &Form) -> Selection {
    Selection::of(|key| form.filled(key).map(str::to_owned))
}

pub(crate) fn query(form: &Form) -> Result<Query> {
    Ok(Query {
        selection: selection(form),
        measure: form.given(&MEASURE)?.unwrap_or_default(),
        by: form.given(&BY)?,
        level: form.given::<i64>(&LEVEL)?.and_then(|level| level.try_into().ok()),
        interval: form.given(&INTERVAL)?,
        shape: form.given(&SHAPE)?,
        top: form.given::<i64>(&TOP)?.and_then(|top| top.try_into().ok()),
        compares: form.is_on(&COMPARE),
        currency: form.given(&CURRENCY)?,
        window: Window { order: None, rows: Some((0, PAGE_ROWS.try_into().unwrap_or_default())) },
    })
}

pub(crate) static TOTALS: Listing = Listing {
    summary: "One measure by group, by default for twelve months",
    path: "/stats",
    filters: &QUERY,
    rows: rows!(TotalRow, cx => {
        reports::stats::answer(cx.read, &Query { window: cx.window.clone(), ..query(cx.form)? }).await?.totals
    }),
};

pub(crate) static SERIES: Listing = Listing {
    summary: "The same over time. The first key is the interval, and each of the largest groups has one more",
    path: "/stats/series",
    filters: &QUERY,
    rows: rows!(dynamic reports::stats::SERIES_ROW, cx => {
        reports::stats::answer(cx.read, &query(cx.form)?).await?.over_time.table
    }),
};

pub(crate) static UNUSED: Listing = Listing {
    summary: "How much each group's jobs used of their GPUs and memory, by default for twelve months",
    path: "/waste",
    filters: &with_filters::<16>(&[BY]),
    rows: rows!(UnusedRow, cx => reports::stats::waste(cx.read, &selection(cx.form), cx.form.given(&BY)?).await?.report),
};

pub(crate) const WASTE: Field =
    Field::new("waste_percent", "Work lost when a job times out, in %", Control::Integer(0, 100));
const FIGURE: Field =
    Field::new("figure", "Figure", Control::Text).hint("The id of a figure, which has keys of its own.");

pub(crate) fn with_waste<'a>(mut study: WorkloadAnalysis<'a>, form: &Form) -> Result<WorkloadAnalysis<'a>> {
    study.waste_percent = form.given(&WASTE)?.unwrap_or(study.waste_percent);
    Ok(study)
}

async fn figure(read: &Read, form: &Form) -> Result<Table> {
    with_waste(WorkloadAnalysis::of(read, &selection(form)).await?, form)?
        .figure(form.filled(FIGURE.name))
        .await
}

pub(crate) static WORKLOAD: Listing = Listing {
    summary: "The headline figures of the workload, or the table of one of its figures",
    path: "/workload",
    filters: &with_filters::<17>(&[FIGURE, WASTE]),
    rows: rows!(dynamic reports::workload::FIGURE_ROW, cx => figure(cx.read, cx.form).await?),
};

pub(crate) static ADVICE: Listing = Listing {
    summary: "The time limits that would have suited your jobs",
    path: "/me/advice",
    filters: &[],
    rows: rows!(AdviceRow, cx => reports::stats::advice(cx.read).await?.report),
};

pub(crate) static VIEWS: Listing = Listing {
    summary: "Your saved views",
    path: "/me/views",
    filters: &[],
    rows: rows!(SavedViewRow, cx => reports::stats::saved_views(cx.read).await?),
};

pub(crate) static PREFERENCES: Listing = Listing {
    summary: "Your preferences",
    path: "/me/preferences",
    filters: &[],
    rows: rows!(PreferencesRow, cx => reports::people::preferences(cx.read).await?),
};
