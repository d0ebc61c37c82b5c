//! Pace, plans and alerts: judging the funds, finding what needs attention, and telling whom it concerns.

mod findings;
mod health;
mod plans;
mod reports;
mod review;
mod telling;
mod tuning;
mod verdict;

pub use findings::{About, Finding, IdleJob, survey};
pub(crate) use findings::{silent_clusters, spending_by_user};
pub(crate) use health::final_health;
pub use health::{Health, health_of};
pub(crate) use plans::all as all_plans;
pub use plans::{plan, plan_table, plans_against_capacity, set_plan};
pub use reports::{AlertQuery, history, page_of_standing, standing};
pub(crate) use reports::{MOST_JUDGED, ahead_when_reviewed};
pub use review::review;
pub(crate) use review::set_back;
pub use telling::{Concern, Digest};
pub(crate) use telling::{forget_notices, outdated_mail};
pub(crate) use tuning::bursts;
pub use tuning::{mark_planned, set_margin, tuning_table};
pub(crate) use verdict::{Owner, verdicts};
pub use verdict::{Recharging, Status, Verdict};
