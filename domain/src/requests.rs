//! What is asked of a committee or an officer, what is decided, and the steps between.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::{AllocationId, Amount, Currency, Instant, PersonId};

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Award {
    /// The amount is 0 for an extension.
    pub amount: Amount,
    pub from: Date,
    pub through: Date,
}
