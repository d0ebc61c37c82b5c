//! The types of GPU, and the demand for them.

use bursar_bank::reports::gpus::{self, Demand, GpuMonthRow, GpuTypeRow, GpuVerdictRow};
use bursar_bank::{Read, Result};

use super::{CLUSTER, FROM, Listing, THROUGH, rows};
use crate::ui::form::{Field, Form};

pub(super) static ALL: &[&Listing] = &[&TYPES, &VERDICTS, &MONTHS];

pub(crate) static TYPES: Listing = Listing {
    summary: "The types of GPU that each cluster has or that its jobs have had, with their prices",
    path: "/gpu-types",
    filters: &[],
    rows: rows!(GpuTypeRow, cx => gpus::types(cx.read).await?),
};

pub(crate) const FILTERS: [Field; 3] = [CLUSTER, FROM, THROUGH];

pub(crate) async fn demand(read: &Read, form: &Form) -> Result<Demand> {
    let [cluster, from, through] = FILTERS.map(|field| form.filled(field.name));
    gpus::demand(read, cluster, from, through).await
}

static VERDICTS: Listing = Listing {
    summary: "Whether to buy more GPUs of each type",
    path: "/gpus",
    filters: &FILTERS,
    rows: rows!(GpuVerdictRow, cx => demand(cx.read, cx.form).await?.verdicts),
};

static MONTHS: Listing = Listing {
    summary: "The capacity, occupancy, demand and waits of each type of GPU, by month",
    path: "/gpus/months",
    filters: &FILTERS,
    rows: rows!(GpuMonthRow, cx => demand(cx.read, cx.form).await?.months),
};
