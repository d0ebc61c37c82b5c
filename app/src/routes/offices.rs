//! The pages of departments and committees.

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
}

impl OfficePage {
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
        };
        format!("{office}{suffix}")
    }
}
