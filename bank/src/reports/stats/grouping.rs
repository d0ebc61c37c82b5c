//! How the query form groups jobs: by owner or kind, and by interval.

use std::collections::HashMap;

use bursar_domain::{AccountId, Instant, Month, Name, Period, PersonId};
use jiff::civil::Date;
use jiff::{Span, ToSpan};

use super::owners::Owners;
use super::{Filter, UNKNOWN, filter};
use crate::books::packs::{self, Coordinates, Labels, QOS, QUEUE, SIZES, STATE};
use crate::directory::clusters;
use crate::store::entities::{account, person};
use crate::tables::table::Value;
use crate::{Error, Read, Result};

/// This follows the name of a department whose sub-departments are groups of their own.
pub(crate) const OWN_PROJECTS: &str = " (own projects)";
const MAX_BUCKETS: usize = 1_100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum By {
    User,
    Account,
    Project,
    Department,
    /// The department at the top of the tree.
    College,
    /// The field of science.
    Field,
    Queue,
    Qos,
    Cluster,
    State,
    Size,
    /// Jobs with no GPUs are left out.
    GpuType,
    /// All jobs form one group.
    Total,
}

impl By {
    /// Chooses users within a project, and otherwise projects.
    pub(super) fn suiting(selection: &filter::Selection) -> Self {
        if ["project", "account"].iter().any(|key| selection.get(key).is_some()) {
            Self::User
        } else {
            Self::Project
        }
    }

    /// Leaves out the jobs that would be in no group.
    pub(super) fn narrowed(self, selection: filter::Selection) -> filter::Selection {
        match self == Self::GpuType && selection.get("gpu_type").is_none() {
            true => selection.with("gpu_type", filter::ANY_GPU),
            false => selection,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::User => "User",
            Self::Account => "Account",
            Self::Project => "Project",
            Self::Department => "Department",
            Self::College => "College",
            Self::Field => "Field of science",
            Self::Queue => "Queue",
            Self::Qos => "QOS",
            Self::Cluster => "Cluster",
            Self::State => "State",
            Self::Size => "Size",
            Self::GpuType => "GPU type",
            Self::Total => "Total",
        }
    }

    /// The title as it stands within a sentence.
    pub(super) fn noun(self) -> String {
        if matches!(self, Self::Qos | Self::GpuType) { self.title().into() } else { self.to_string() }
    }

    pub(super) fn is_of_accounts(self) -> bool {
        matches!(self, Self::Account | Self::Project | Self::Department | Self::College | Self::Field)
    }

    /// The filter that picks one of its groups.
    pub(crate) fn filter(self) -> Option<&'static str> {
        let own = if self == Self::College { Self::Department } else { self };
        filter::Selection::KEYS.into_iter().find(|key| *key == own.to_string())
    }
}

/// Assigns a group number to each job's coordinates.
pub(super) struct Groups {
    pub by: By,
    labels: Labels,
    owners: Owners,
}

/// A group's label, and the filter value that selects the group.
pub(super) struct Named(pub String, pub Option<String>);

impl Groups {
    /// `level` is that of the tree at which departments are grouped, if any.
    pub(crate) async fn of(read: &Read, by: By, level: Option<usize>, filter: &Filter) -> Result<Self> {
        let owners = match by {
            By::Project => Owners::projects(read, &filter.scope).await?,
            By::Department => Owners::departments(read, &filter.scope, level).await?,
            By::College => Owners::departments(read, &filter.scope, Some(1)).await?,
            By::Field => Owners::sciences(read, &filter.scope).await?,
            _ => Owners::default(),
        };
        Ok(Self { by, labels: Labels::default(), owners })
    }

    /// The instants at which some account changed its group.
    pub(crate) fn moves(&self) -> &[Instant] {
        &self.owners.moves
    }

    /// Returns a function that gives the group of coordinates whose label numbers refer to `labels`.
    pub(crate) fn numbering(&mut self, labels: &Labels) -> impl Fn(&Coordinates) -> i64 + use<'_> {
        let places = if matches!(self.by, By::Queue | By::Qos | By::State | By::GpuType) {
            // The filters take no notice of case, so neither do the groups.
            let known = |labels: &Labels, text: &str| {
                labels.0.iter().position(|own| Name::key_of(own) == Name::key_of(text))
            };
            labels
                .0
                .iter()
                .map(|text| known(&self.labels, text).unwrap_or_else(|| self.labels.intern(text)))
                .collect()
        } else {
            Vec::new()
        };

        let (by, owners, number) =
            (self.by, &self.owners, |index: usize| i64::try_from(index).unwrap_or_default());
        move |place| match by {
            By::User => place.person.0,
            By::Account | By::Project => {
                owners.current.get(&place.account).copied().unwrap_or(place.account.0)
            }
            By::Department | By::College | By::Field => owners.on_day(place.account, place.day),
            By::Queue => number(places[place.labels[QUEUE]]),
            By::Qos => number(places[place.labels[QOS]]),
            By::State => number(places[place.labels[STATE]]),
            By::GpuType => number(places[place.gpu_type.unwrap_or_default()]),
            By::Cluster => place.cluster.0,
            By::Size => number(place.size),
            By::Total => 0,
        }
    }

    /// Lists the accounts on which some groups can have jobs, if that can be told.
    pub(crate) async fn accounts_of(&self, read: &Read, numbers: &[i64]) -> Result<Option<Vec<AccountId>>> {
        Ok(match self.by {
            By::User => {
                Some(filter::accounts_used_by(read, numbers.iter().copied().map(PersonId).collect()).await?)
            }
            By::Account | By::Project => {
                let owned = self.owners.current.iter().filter(|(_, owner)| numbers.contains(owner));
                Some(
                    numbers
                        .iter()
                        .copied()
                        .map(AccountId)
                        .chain(owned.map(|(account, _)| *account))
                        .collect(),
                )
            }
            _ => None,
        })
    }

    pub(crate) async fn names(&self, read: &Read, numbers: &[i64]) -> Result<HashMap<i64, Named>> {
        let mut names: HashMap<i64, String> = match self.by {
            By::User => usernames(read, numbers.iter().copied()).await?,
            By::Field => (1..).zip(self.owners.sciences.clone()).collect(),
            By::Account | By::Project | By::Department | By::College => {
                let query =
                    read.select::<account::Entity>().where_in(account::Column::Id, numbers.iter().copied());
                query.values([account::Column::Id, account::Column::Name]).await?.into_iter().collect()
            }
            By::Cluster => {
                clusters::all(read).await?.into_iter().map(|cluster| (cluster.id.0, cluster.name)).collect()
            }
            By::Queue | By::Qos | By::State | By::GpuType => (0..).zip(self.labels.0.clone()).collect(),
            By::Size | By::Total => HashMap::new(),
        };
        let mut named = |number: &i64| match (self.by, names.remove(number)) {
            (By::Total, _) => Named("All".into(), None),
            (By::Size, _) => {
                let (_, name, label) = SIZES[usize::try_from(*number).unwrap_or_default()];
                Named(label.into(), Some(name.into()))
            }
            (By::Field, None) => Named("(none)".into(), None),
            (_, None) => Named(
                if read.require_admin().is_ok() { "(none)" } else { "(none that you see)" }.into(),
                None,
            ),
            (_, Some(name)) if self.owners.parents.contains(number) => {
                Named(format!("{name}{OWN_PROJECTS}"), None)
            }
            (_, Some(name)) if self.owners.has_changed_tree => Named(name, None),
            (_, Some(name)) if name.is_empty() => Named(UNKNOWN.into(), Some(UNKNOWN.into())),
            (_, Some(name)) => Named(name.clone(), Some(name)),
        };
        Ok(numbers.iter().map(|number| (*number, named(number))).collect())
    }
}

pub(crate) async fn usernames(
    read: &Read,
    ids: impl IntoIterator<Item = i64>,
) -> Result<HashMap<i64, String>> {
    let query = read.select::<person::Entity>().where_in(person::Column::Id, ids);
    Ok(query.values([person::Column::Id, person::Column::Username]).await?.into_iter().collect())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Interval {
    Day,
    /// A week begins on Monday.
    Week,
    Month,
    Quarter,
    /// A year is the calendar's.
    Year,
}

impl Interval {
    /// Chooses an interval that gives so many days a readable number of points.
    pub(super) fn suiting(days: i64) -> Self {
        match days {
            ..=45 => Self::Day,
            46..=150 => Self::Week,
            151..=1_500 => Self::Month,
            _ => Self::Quarter,
        }
    }

    fn first_day(self, day: Date) -> Date {
        match self {
            Self::Day => day,
            Self::Week => day.saturating_sub(day.weekday().to_monday_zero_offset().days()),
            Self::Month => day.first_of_month(),
            Self::Year => day.first_of_year(),
            Self::Quarter => Month::of(day).quarter().months()[0].first_day(),
        }
    }

    /// Labels a bucket by its first and last day.
    pub(super) fn label(self, (first, last): (Date, Date)) -> Value {
        match self {
            Self::Day => Value::Day(first),
            Self::Week => Value::Week(self.first_day(first), first, last),
            Self::Month => Value::Month(Month::of(first)),
            Self::Year => Value::Year(first.year().into()),
            Self::Quarter => Value::Text(Month::of(first).quarter().to_string()),
        }
    }
}

/// A period cut into intervals.
pub(super) struct Buckets {
    /// The first and last day of each bucket, within the period.
    pub days: Vec<(Date, Date)>,
    first_day: i64,
    by_day: Vec<usize>,
}

impl Buckets {
    pub(crate) fn of(read: &Read, period: Period, interval: Interval) -> Result<Self> {
        let buckets = Self::cut(read, period, |day| interval.first_day(day) == day);
        if buckets.days.len() > MAX_BUCKETS {
            let limit = bursar_domain::grouped(MAX_BUCKETS);
            return Err(Error::in_field(
                "interval",
                format!(
                    "that is more than {limit} {interval}s; choose a longer interval or a shorter period"
                ),
            ));
        }
        Ok(buckets)
    }

    /// Cuts an earlier period at the matching days, `months_back` earlier or else day for day. Extra days form one more
    /// bucket.
    pub(crate) fn matched_in(&self, read: &Read, earlier: Period, months_back: Option<Span>) -> Self {
        let starts = self.days.iter().map(|(first, _)| *first);
        let starts: Vec<Date> = match months_back {
            Some(months) => starts.map(|day| day.saturating_sub(months)).collect(),
            None => {
                let days = (self.first_day - packs::day_number(read.calendar(), earlier.start)).days();
                let end = self.days.last().map(|(_, last)| last.saturating_add(1.day()));
                starts.chain(end).map(|day| day.saturating_sub(days)).collect()
            }
        };
        Self::cut(read, earlier, |day| starts.binary_search(&day).is_ok())
    }

    /// All of any period as one bucket.
    pub(crate) fn one(read: &Read) -> Self {
        Self { days: vec![(read.today(), read.today())], first_day: 0, by_day: vec![0] }
    }

    fn cut(read: &Read, period: Period, begins_one: impl Fn(Date) -> bool) -> Self {
        let calendar = read.calendar();
        let mut buckets = Self {
            days: Vec::new(),
            first_day: packs::day_number(calendar, period.start),
            by_day: Vec::new(),
        };
        let last_day = calendar.last_day(period);
        for day in calendar.day_of(period.start).series(1.day()).take_while(|day| *day <= last_day) {
            match buckets.days.last_mut() {
                Some((_, last)) if !begins_one(day) => *last = day,
                _ => buckets.days.push((day, day)),
            }
            buckets.by_day.push(buckets.days.len() - 1);
        }
        buckets
    }

    /// Returns whether a bucket begins within a month. If none does, monthly sums are enough.
    pub(crate) fn divide_a_month(&self) -> bool {
        self.days.iter().skip(1).any(|(first, _)| first.day() != 1)
    }

    pub(crate) fn of_day(&self, day: i64) -> usize {
        self.by_day[usize::try_from(day - self.first_day).unwrap_or_default().min(self.by_day.len() - 1)]
    }
}
