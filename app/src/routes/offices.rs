//! The pages of departments and committees.

use bursar_bank::directory::accounts::{Account, Holder};

use super::paths;

paths! {
    CommitteePath { centre: String, name: String } = "/{centre}/committees/{name}";
    DepartmentPath { centre: String, name: String } = "/{centre}/departments/{name}";
}

/// A page of a department or a committee. The two have most of their pages in common.
#[derive(Clone, Copy)]
pub(crate) enum OfficePage {
    Overview,
    Grid,
    Decisions,
    Statement,
    Quarter,
    Stats,
    People,
    Packet,
    Report,
    ShareOut,
    Publish,
    Fit,
    PullBacks,
}

impl OfficePage {
    /// Returns this page's path for a department or a committee.
    pub(crate) fn of(self, centre: &str, office: &Account) -> String {
        match office.holder {
            Holder::Committee => self.below(CommitteePath::new(centre, &office.name)),
            _ => self.below(DepartmentPath::new(centre, &office.name)),
        }
    }

    /// Returns this page's path below a [`DepartmentPath`] or a [`CommitteePath`], or below the pattern of one.
    pub(crate) fn below(self, office: impl std::fmt::Display) -> String {
        let suffix = match self {
            Self::Overview => "",
            Self::Grid => "/grid",
            Self::Decisions => "/decisions",
            Self::Statement => "/statement",
            Self::Quarter => "/quarter",
            Self::Stats => "/stats",
            Self::People => "/people",
            Self::Packet => "/packet",
            Self::Report => "/report",
            Self::ShareOut => "/share-out",
            Self::Publish => "/publish",
            Self::Fit => "/fit",
            Self::PullBacks => "/pull-backs",
        };
        format!("{office}{suffix}")
    }
}
