//! The filters that select jobs for statistics and job search.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Range, RangeInclusive};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, ClusterId, Instant, Name, Period, PersonId, quoted};

use crate::books::packs::{self, Coordinates, Labels, Pack, SIZES};
use crate::directory::{accounts, clusters, departments, people};
use crate::store::entities::usage_month;
use crate::{Error, Read, Result};

/// This value selects the jobs whose queue, QOS, state or GPU type the log did not give.
pub const UNKNOWN: &str = "(unknown)";
/// This GPU type selects all the jobs that have GPUs.
pub const ANY_GPU: &str = "(any)";

/// The filters as the user typed them. Each key is one of [`Self::KEYS`].
#[derive(Debug, Clone, Default)]
pub struct Selection(Vec<(&'static str, String)>);

impl Selection {
    pub(crate) const KEYS: [&str; 15] = [
        "project",
        "account",
        "department",
        "field",
        "user",
        "cluster",
        "queue",
        "qos",
        "state",
        "size",
        "gpu_type",
        "from",
        "through",
        "min_cost",
        "max_cost",
    ];

    pub fn of(value_of: impl Fn(&str) -> Option<String>) -> Self {
        Self(Self::KEYS.into_iter().filter_map(|key| Some((key, value_of(key)?))).collect())
    }

    pub fn with(mut self, key: &'static str, value: impl ToString) -> Self {
        self.0.retain(|(own, _)| *own != key);
        self.0.push((key, value.to_string()));
        self
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| *own == key).map(|(_, value)| value.as_str())
    }

    /// Returns the names in a list as they are compared. The whole is among them, as a name may have a comma.
    fn keys_in(&self, key: &str) -> Option<Vec<String>> {
        let key_of = |text: &str| if text == UNKNOWN { String::new() } else { Name::key_of(text) };
        let list = self.get(key)?;
        Some(
            list.split(',')
                .map(str::trim)
                .filter(|text| !text.is_empty())
                .chain([list])
                .map(key_of)
                .collect(),
        )
    }

    pub(crate) fn pairs(&self) -> Vec<(&'static str, String)> {
        self.0.clone()
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Filter {
    pub scope: Scope,
    pub period: Period,
    pub days: Range<i64>,
    /// The accounts on which the actor sees only their own jobs, and the actor's id.
    classes: (BTreeSet<AccountId>, Option<PersonId>),
    /// For each account that has moved into or out of the department or field, the days on which it was there.
    stays: HashMap<AccountId, Vec<Range<i64>>>,
    /// The instants at which those accounts moved. An account's monthly sums do not serve for their months.
    pub moves: Vec<Instant>,
    person: Option<PersonId>,
    pub cluster: Option<ClusterId>,
    /// The queues, QOSs and states that are wanted, in lower case.
    pub labels: [Option<Vec<String>>; 3],
    pub size: Option<usize>,
    /// The same for the types of GPU, among which there may be [`ANY_GPU`].
    pub gpu_types: Option<Vec<String>>,
    pub cost: Option<RangeInclusive<Amount>>,
}

impl Filter {
    /// Resolves a selection. The result is within the actor's scope, except that a department keeps the days that its
    /// former projects spent in it.
    pub(crate) async fn of(read: &Read, selection: &Selection) -> Result<Self> {
        let (mut scope, mut stays, mut moves) = (read.scope(), HashMap::new(), Vec::new());
        if let Some(name) = selection.get("department") {
            let department =
                departments::open(read, name).await.map_err(|error| error.about_field("department"))?;
            let below = departments::ever_below(read, &department.account).await?;
            scope = Scope::Accounts(below.iter().map(|(account, _)| account.id).collect());
            for (account, times) in
                below.into_iter().filter(|(account, _)| !account.former_departments.is_empty())
            {
                moves.extend(account.former_departments.changes());
                stays.insert(account.id, times.into_iter().map(|period| day_numbers(read, period)).collect());
            }
        }
        if let Some(name) = selection.get("field") {
            let (key, mut matching) = (Name::key_of(name), Vec::new());
            for (account, current, former) in super::owners::sciences_of(read, &scope).await? {
                let own = former
                    .stretches(&current)
                    .filter(|(own, _)| own.as_deref().is_some_and(|own| Name::key_of(own) == key));
                let days = Vec::from_iter(own.map(|(_, period)| day_numbers(read, period)));
                matching.extend((!days.is_empty()).then_some(account));
                if !former.is_empty() {
                    let others: Vec<Range<i64>> =
                        stays.remove(&account).unwrap_or_else(|| vec![day_numbers(read, Period::ALWAYS)]);
                    let both = days.iter().flat_map(|own| {
                        others.iter().map(|other| own.start.max(other.start)..own.end.min(other.end))
                    });
                    stays.insert(account, both.collect());
                    moves.extend(former.changes());
                }
            }
            scope = scope.narrowed_to(matching);
        }
        for key in ["project", "account"] {
            if let Some(name) = selection.get(key) {
                scope = scope.narrowed_to(
                    accounts_named(read, key, name).await.map_err(|error| error.about_field(key))?,
                );
            }
        }
        let mut person = None;
        if let Some(username) = selection.get("user") {
            // An unknown username matches nothing, so that the answer does not reveal who exists.
            let id = *person
                .insert(people::by_username(read, username).await?.map_or(PersonId(0), |person| person.id));
            scope = scope.narrowed_to(accounts_used_by(read, vec![id]).await?);
        }
        let cluster = match selection.get("cluster") {
            Some(name) => {
                Some(clusters::find(read, name).await.map_err(|error| error.about_field("cluster"))?.id)
            }
            None => None,
        };
        let size = selection.get("size").map(|name| {
            let names = SIZES.map(|(_, name, _)| name);
            names.iter().position(|own| *own == name).ok_or_else(|| {
                Error::in_field(
                    "size",
                    format!("the size {} is not one of {}", quoted(name), names.join(", ")),
                )
            })
        });
        let amount = |key: &'static str| {
            selection
                .get(key)
                .map(str::parse::<Amount>)
                .transpose()
                .map_err(|cause| Error::in_field(key, cause))
        };
        let cost = match (amount("min_cost")?, amount("max_cost")?) {
            (None, None) => None,
            (Some(least), Some(most)) if least > most => {
                return Err(Error::in_field("max_cost", "the highest amount cannot be below the lowest"));
            }
            (least, most) => Some(least.unwrap_or_default()..=most.unwrap_or(Amount::from_steps(i64::MAX))),
        };
        let filter = Self {
            scope,
            period: Period::ALWAYS,
            days: 0..0,
            classes: (read.actor().classes(), read.person().map(|own| own.id)),
            stays,
            moves,
            person,
            cluster,
            labels: ["queue", "qos", "state"].map(|key| selection.keys_in(key)),
            gpu_types: selection.keys_in("gpu_type"),
            size: size.transpose()?,
            cost,
        };
        Ok(filter.during(read, read.days(selection.get("from"), selection.get("through"))?))
    }

    /// Returns the same filter for another period, which must consist of whole days.
    pub(crate) fn during(&self, read: &Read, period: Period) -> Self {
        Self { period, days: day_numbers(read, period), ..self.clone() }
    }

    /// Is like [`Self::during`]. If no last day was asked for, the period ends with the last job, and is extended to that
    /// month's end so that monthly sums can be used.
    pub(crate) fn of_whole_last_month(&self, read: &Read, period: Period) -> Self {
        let month_end = read.calendar().month(read.calendar().month_of(period.last_second())).end;
        let end = if self.period.end == Period::ALWAYS.end { month_end } else { period.end };
        self.during(read, Period { end, ..period })
    }

    pub(crate) fn is_of_everyone(&self) -> bool {
        self.scope == Scope::WholeCentre && self.cost.is_none()
    }

    pub(crate) fn is_of_every_kind(&self) -> bool {
        self.cluster.is_none()
            && self.labels.iter().all(Option::is_none)
            && self.size.is_none()
            && self.gpu_types.is_none()
            && self.cost.is_none()
    }

    pub(crate) fn has_move_during(&self, period: Period) -> bool {
        self.moves.iter().any(|at| period.start < *at && *at < period.end)
    }

    pub(crate) fn tells_people_apart(&self) -> bool {
        self.person.is_some() || !self.classes.0.is_empty()
    }

    /// Whether it makes no difference who ran one of the account's jobs, or on which day of the period.
    pub(crate) fn takes_every_user_and_day(&self, account: AccountId) -> bool {
        self.person.is_none() && !self.classes.0.contains(&account) && !self.stays.contains_key(&account)
    }

    pub(crate) fn is_of_whole_months(&self, read: &Read) -> bool {
        let calendar = read.calendar();
        [self.period.start, self.period.end].into_iter().all(|at| {
            matches!(at, Instant::EARLIEST | Instant::LATEST)
                || calendar.month(calendar.month_of(at)).start == at
        })
    }

    /// Returns a test for coordinates whose label numbers refer to `labels`.
    pub(crate) fn test(&self, labels: &Labels) -> impl Fn(&Coordinates) -> bool + use<'_> {
        let fits = |wanted: &Vec<String>| {
            labels.0.iter().map(|text| wanted.contains(&Name::key_of(text))).collect::<Vec<bool>>()
        };
        let (fitting, (classes, own)) =
            (self.labels.each_ref().map(|wanted| wanted.as_ref().map(fits)), &self.classes);
        let has_gpu_type = self.test_of_gpu_type(labels);
        move |place| {
            self.days.contains(&place.day)
                && (self.stays.is_empty()
                    || self
                        .stays
                        .get(&place.account)
                        .is_none_or(|all| all.iter().any(|days| days.contains(&place.day))))
                && self.person.is_none_or(|person| person == place.person)
                && self.cluster.is_none_or(|cluster| cluster == place.cluster)
                && self.size.is_none_or(|size| size == place.size)
                && has_gpu_type(place)
                && fitting
                    .iter()
                    .zip(place.labels)
                    .all(|(fits, label)| fits.as_ref().is_none_or(|fits| fits[label]))
                && (*own == Some(place.person) || !classes.contains(&place.account))
        }
    }

    pub(crate) fn test_of_gpu_type(&self, labels: &Labels) -> impl Fn(&Coordinates) -> bool + use<> {
        let fits = |wanted: &Vec<String>| {
            Vec::from_iter(labels.0.iter().map(|text| wanted.iter().any(|own| own == text || own == ANY_GPU)))
        };
        let fitting = self.gpu_types.as_ref().map(fits);
        move |place| fitting.as_ref().is_none_or(|fits| place.gpu_type.is_some_and(|label| fits[label]))
    }

    /// Removes the jobs of which no part matches from a pack. The caller must have checked that the account is in scope.
    pub(crate) fn narrow(&self, account: AccountId, pack: &mut Pack) {
        let admits = self.test(&pack.labels);
        pack.facts.retain(|fact| {
            fact.parts().any(|part| admits(&part.place(account)))
                && self.cost.as_ref().is_none_or(|cost| cost.contains(&fact.charged))
        });
    }
}

pub(super) fn day_numbers(read: &Read, period: Period) -> Range<i64> {
    let day = |at: Instant| match at {
        Instant::EARLIEST => i64::MIN,
        Instant::LATEST => i64::MAX,
        _ => packs::day_number(read.calendar(), at),
    };
    day(period.start)..day(period.end)
}

pub(super) async fn accounts_used_by(read: &Read, people: Vec<PersonId>) -> Result<Vec<AccountId>> {
    let used = read.select::<usage_month::Entity>().where_in(usage_month::Column::PersonId, people);
    used.distinct().values([usage_month::Column::AccountId]).await
}

async fn accounts_named(read: &Read, key: &str, name: &str) -> Result<Vec<AccountId>> {
    let found = accounts::find(read, name).await?;
    let all = if key == "account" { vec![found] } else { accounts::with_siblings(read, &found).await? };
    Ok(all.into_iter().map(|account| account.id).collect())
}
