//! What is asked of a committee or an officer, what is decided, and the steps between.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::{AllocationId, Amount, Currency, Instant, Invalid, Name, PersonId, invalid, quoted};

/// Every centre has these purposes, and may add others.
pub const PURPOSES: [&str; 3] = ["research", CLASS, "feasibility test"];
/// An award for this purpose that creates a project makes it a class.
pub const CLASS: &str = "class";
pub const SCORES: std::ops::RangeInclusive<i64> = 1..=5;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    #[default]
    New,
    Supplement,
    /// A later last day for an allocation, and no funds.
    Extension,
    Renewal,
    /// More space on a file system. Its amount is in TB, and no pool pays for it.
    Storage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType), sea_orm(value_type = "String"))]
pub enum State {
    Draft,
    Submitted,
    InReview,
    Returned,
    /// The decision is a draft.
    Decided,
    Awarded,
    Declined,
    Withdrawn,
}

impl State {
    pub fn is_with_applicant(self) -> bool {
        matches!(self, Self::Draft | Self::Returned)
    }

    pub fn is_being_judged(self) -> bool {
        matches!(self, Self::Submitted | Self::InReview | Self::Decided)
    }

    pub fn is_published(self) -> bool {
        matches!(self, Self::Awarded | Self::Declined)
    }

    pub fn is_open(self) -> bool {
        self.is_with_applicant() || self.is_being_judged()
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Draft => "Draft",
            Self::Submitted => "Submitted",
            Self::InReview => "In review",
            Self::Returned => "Returned for changes",
            Self::Decided => "Decided, not published",
            Self::Awarded => "Awarded",
            Self::Declined => "Declined",
            Self::Withdrawn => "Withdrawn",
        }
    }
}

/// What the applicant has written. A draft may lack some of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub kind: Kind,
    pub title: String,
    pub purpose: String,
    pub currency: Currency,
    pub amount: Amount,
    #[serde(default, skip_serializing_if = "OtherAmounts::is_empty")]
    pub other_amounts: OtherAmounts,
    pub from: Date,
    pub through: Date,
    pub justification: String,
    /// What came of the last award.
    pub results: String,
    /// The name of the project that the award would create.
    pub new_project: Option<String>,
    /// The department is kept as typed, since an applicant is not told which departments there are.
    pub department: Option<String>,
    pub to_extend: Option<AllocationId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage: Option<Space>,
}

/// What a request for storage asks for, besides its amount of TB.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Space {
    /// The name of the file system.
    pub filesystem: String,
    pub files: Option<i64>,
}

impl Proposal {
    /// Whether an award would come out of a pool or budget.
    pub fn needs_funds(&self) -> bool {
        self.to_extend.is_none() && self.storage.is_none()
    }

    /// Lists what is asked in each currency, the request's own first.
    pub fn amounts(&self) -> Vec<(Currency, Amount)> {
        self.paired(self.amount, &self.other_amounts)
    }

    /// Lists an award or a recommendation in the order of [`Self::amounts`].
    pub fn paired(&self, amount: Amount, others: &OtherAmounts) -> Vec<(Currency, Amount)> {
        let other =
            |currency: &Currency| (currency.clone(), others.0.get(currency).copied().unwrap_or_default());
        [(self.currency.clone(), amount)].into_iter().chain(self.other_amounts.0.keys().map(other)).collect()
    }

    pub fn is_in(&self, currency: &Currency) -> bool {
        self.currency == *currency || self.other_amounts.0.contains_key(currency)
    }

    /// Lays some amounts over others, and refuses any in a currency that was not asked for beside the request's own.
    pub fn overlaid(&self, usual: &OtherAmounts, given: &OtherAmounts) -> Result<OtherAmounts, Invalid> {
        let mut all = usual.clone();
        for (typed, amount) in &given.0 {
            let is_meant = |own: &&Currency| Name::key_of(own.as_str()) == Name::key_of(typed.as_str());
            let currency = self.other_amounts.0.keys().find(is_meant);
            let currency =
                currency.ok_or_else(|| invalid!("the request has no further amount in {typed}"))?;
            all.0.insert(currency.clone(), *amount);
        }
        Ok(all)
    }
}

/// The amounts in the currencies beside a request's own. As text, each is on a line, like `500 GPUh`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OtherAmounts(pub BTreeMap<Currency, Amount>);

impl OtherAmounts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromStr for OtherAmounts {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut all = BTreeMap::new();
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let parts = line.rsplit_once(char::is_whitespace);
            let (amount, code) =
                parts.ok_or_else(|| invalid!("{} is not an amount like 500 GPUh", quoted(line)))?;
            if all.insert(code.parse::<Currency>()?, amount.trim().parse()?).is_some() {
                return Err(invalid!("there are two amounts in {code}"));
            }
        }
        Ok(Self(all))
    }
}

impl Display for OtherAmounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.0.iter().map(|(currency, amount)| format!("{} {currency}", amount.exact()));
        f.write_str(&Vec::from_iter(lines).join("\n"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// The award, or `None` if the request is declined.
    pub award: Option<Award>,
    /// A note for the applicant.
    pub note: String,
    /// A name to use in place of the one that the applicant gave a new project.
    pub project_name: Option<String>,
    pub by: Option<PersonId>,
    pub at: Instant,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Award {
    /// The amount is 0 for an extension. An award in several currencies may have 0 in some.
    pub amount: Amount,
    #[serde(default, skip_serializing_if = "OtherAmounts::is_empty")]
    pub other_amounts: OtherAmounts,
    pub from: Date,
    pub through: Date,
}

impl Award {
    pub fn has_funds(&self) -> bool {
        self.other_amounts.0.values().chain([&self.amount]).any(|amount| *amount > Amount::ZERO)
    }
}
