//! Types of GPU, and how many of each a job, a cluster or a contribution has.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Invalid, Name, Run, counted, grouped, invalid, parse_count, quoted};

/// No cluster has more types than this.
pub const MAX_GPU_TYPES: usize = 100;

/// A model of GPU or a slice of one, such as `h100` or `1g.10gb`. It is kept in lower case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType))]
pub struct GpuType(String);

impl GpuType {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the name has that of one of NVIDIA's MIG profiles in it, such as `3g.40gb`.
    pub fn is_slice(&self) -> bool {
        let is_digit = |c: char| c.is_ascii_digit();
        self.0
            .split_once("g.")
            .is_some_and(|(before, after)| before.ends_with(is_digit) && after.starts_with(is_digit))
    }
}

impl FromStr for GpuType {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let key = Name::key_of(text);
        let is_name = key.starts_with(|c: char| c.is_ascii_alphanumeric())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-".contains(c))
            && key.len() <= 64;
        is_name.then_some(Self(key)).ok_or_else(|| {
            invalid!(
                "{} is not a GPU type like a100 or 1g.10gb; use up to 64 letters, digits and _.+-",
                quoted(text)
            )
        })
    }
}

impl TryFrom<String> for GpuType {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl Display for GpuType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Splits a list like `a100=2, h100=1` at its commas, semicolons and line breaks. An item may lack its type.
pub(crate) fn items(text: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    let items = text.split([',', ';', '\n']).map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| match item.split_once(['=', ':']) {
        Some((name, value)) => (Some(name.trim().trim_matches('"')), value.trim()),
        None => (None, item),
    })
}

/// Gathers a value for each type, and refuses a type that comes twice.
pub(crate) fn by_gpu_type<Key: Ord, Value>(
    all: impl IntoIterator<Item = Result<(Key, Value), Invalid>>,
    name: impl Fn(&Key) -> String,
) -> Result<BTreeMap<Key, Value>, Invalid> {
    let mut gathered = BTreeMap::new();
    for each in all {
        let (key, value) = each?;
        if gathered.contains_key(&key) {
            return Err(invalid!("{} is given twice", name(&key)));
        } else if gathered.len() == MAX_GPU_TYPES {
            return Err(invalid!("there can be at most {MAX_GPU_TYPES} GPU types"));
        }
        gathered.insert(key, value);
    }
    Ok(gathered)
}

/// How many GPUs there are of each type, in order of type. Those of no known type come first.
///
/// As text it is `a100=2, h100=1`, where a number alone counts GPUs of no type.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType), sea_orm(value_type = "String"))]
pub struct GpuCounts {
    counts: Vec<(Option<GpuType>, i64)>,
}

impl GpuCounts {
    pub const NONE: &Self = &Self { counts: Vec::new() };

    /// Reads the counts that someone has given by type.
    pub fn checked<'a>(all: impl IntoIterator<Item = (Option<&'a str>, i64)>) -> Result<Self, Invalid> {
        let each = |(name, count): (Option<&str>, i64)| match (0..=Run::MAX_PROCESSORS).contains(&count) {
            true => Ok((name.map(str::parse::<GpuType>).transpose()?, count)),
            false => {
                Err(invalid!("{count} is not a number of GPUs from 0 to {}", grouped(Run::MAX_PROCESSORS)))
            }
        };
        let name = |key: &Option<GpuType>| {
            key.as_ref().map_or("a number with no type".into(), |own| format!("the type {own}"))
        };
        Ok(by_gpu_type(all.into_iter().map(each), name)?.into_iter().collect())
    }

    pub fn of_type(gpu_type: GpuType, count: i64) -> Self {
        [(Some(gpu_type), count)].into_iter().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    pub fn total(&self) -> i64 {
        self.counts.iter().fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Option<&GpuType>, i64)> {
        self.counts.iter().map(|(gpu_type, count)| (gpu_type.as_ref(), *count))
    }

    pub fn types(&self) -> impl Iterator<Item = &GpuType> {
        self.iter().filter_map(|(gpu_type, _)| gpu_type)
    }

    pub fn of(&self, gpu_type: Option<&GpuType>) -> i64 {
        self.iter().find(|(own, _)| *own == gpu_type).map_or(0, |(_, count)| count)
    }

    /// Makes these the types of a job that has so many GPUs. The total is trusted over types that add up to more.
    pub fn within(mut self, total: i64) -> Self {
        self.counts.retain(|(gpu_type, _)| gpu_type.is_some());
        match self.counts.len() {
            _ if self.total() <= total => self,
            1 => self.counts.into_iter().map(|(only, _)| (only, total)).collect(),
            _ => Self::default(),
        }
    }

    /// Gives a job's GPUs that have no type yet the one that is assumed, or else lists them with none.
    pub fn completed(&self, total: i64, assumed: Option<&GpuType>) -> Self {
        self.counts.iter().cloned().chain([(assumed.cloned(), total - self.total())]).collect()
    }

    /// Writes the counts for a sentence, as in `2 a100 GPUs and 1 h100 GPU`.
    pub fn in_words(&self) -> String {
        let each = |(gpu_type, count): (Option<&GpuType>, i64)| match gpu_type {
            Some(name) => counted(count, &format!("{name} GPU")),
            None if self.counts.len() > 1 => counted(count, "GPU") + " of no stated type",
            None => counted(count, "GPU"),
        };
        if self.is_empty() { "no GPUs".into() } else { Vec::from_iter(self.iter().map(each)).join(" and ") }
    }
}

/// The counts of one type are added up.
impl FromIterator<(Option<GpuType>, i64)> for GpuCounts {
    fn from_iter<All: IntoIterator<Item = (Option<GpuType>, i64)>>(all: All) -> Self {
        let mut counts = Vec::from_iter(all.into_iter().filter(|(_, count)| *count > 0));
        counts.sort_unstable();
        counts.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            kept.1 = kept.1.saturating_add(if is_same { next.1 } else { 0 });
            is_same
        });
        Self { counts }
    }
}

impl FromStr for GpuCounts {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let count = |(name, count)| {
            let unreadable = |_| invalid!("{} is not a list of GPUs like a100=32, h100=16", quoted(text));
            Ok((name, parse_count(count, 0..=Run::MAX_PROCESSORS).map_err(unreadable)?))
        };
        Self::checked(items(text).map(count).collect::<Result<Vec<_>, Invalid>>()?)
    }
}

impl TryFrom<String> for GpuCounts {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl From<GpuCounts> for String {
    fn from(counts: GpuCounts) -> Self {
        counts.to_string()
    }
}

impl Display for GpuCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(index, (gpu_type, count))| {
            f.write_str(if index > 0 { ", " } else { "" })?;
            gpu_type.map_or(Ok(()), |name| write!(f, "{name}="))?;
            write!(f, "{count}")
        })
    }
}
