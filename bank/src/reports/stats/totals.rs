//! Several measures side by side, for each group over a whole period.

use std::collections::BTreeSet;

use bursar_domain::Currency;
use bursar_macros::boxed;

use super::gathering::Gathering;
use super::grouping::{Buckets, Groups, Named};
use super::{By, Filter};
use crate::books::packs::{Measure, Tally};
use crate::{Read, Result};

pub(crate) struct GroupTotals {
    pub name: String,
    /// The value of the filter that selects the group's jobs, if there is one.
    pub filter_value: Option<String>,
    /// There is one for each measure.
    pub tallies: Vec<Tally>,
}

/// Lists the groups that have any of the measures, in order of name. Charges are in `currency`.
#[boxed]
pub(crate) async fn totals(
    read: &Read,
    mut filter: Filter,
    by: By,
    measures: &[Measure],
    currency: &Currency,
) -> Result<Vec<GroupTotals>> {
    let (mut groups, buckets, mut gathered) =
        (Groups::of(read, by, None, &filter).await?, Buckets::one(read), Vec::new());
    filter.moves.extend(groups.moves());
    for &measure in measures {
        let currency = if measure == Measure::Charge { currency.clone() } else { Currency::su() };
        gathered
            .push(Gathering::new(measure, &mut groups, &buckets, None).run(read, &filter, &currency).await?);
    }
    let numbers = Vec::from_iter(gathered.iter().flat_map(|each| each.groups()).collect::<BTreeSet<i64>>());
    let of_group = |(number, Named(name, filter_value))| GroupTotals {
        name,
        filter_value,
        tallies: gathered.iter().map(|each| each.of_group(number).unwrap_or_default()).collect(),
    };
    let mut all = Vec::from_iter(groups.names(read, &numbers).await?.into_iter().map(of_group));
    all.sort_unstable_by(|one, other| one.name.cmp(&other.name));
    Ok(all)
}
