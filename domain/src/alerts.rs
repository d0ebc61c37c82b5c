//! The kinds of alert: when each begins, when it is worth another mail, and when it clears.

use crate::forecast::Forecast;
use crate::pace::Standing;
use crate::{Amount, Instant, Share};

/// An alert on a share clears only this far inside its limit, so a project at the limit is mailed once.
const HYSTERESIS: Share = Share::from_percent(5);
const LOW: Share = Share::from_percent(10);
const NEARLY_FULL: Share = Share::from_percent(90);
const FULL: Share = Share::from_percent(100);
const NEAR_LIMIT: Share = Share::from_percent(80);
const AT_LIMIT: Share = Share::from_percent(98);
/// The share of the funds that one member must spend in a week to raise an alert.
const ONE_MEMBER: Share = Share::from_percent(25);
pub const ONE_MEMBER_CLEARS: Share = Share::from_percent(15);
/// A pace alert is mailed again when its lead has grown by so many points.
pub const MARKEDLY_WORSE_POINTS: i64 = 20;
/// An alert about running out lasts while the chance of that is at least this.
const MAY_RUN_OUT: Share = Share::from_percent(30);
/// Funds may go unused once so much of their time has passed, use is so far behind, and so much is likely to be left.
const UNUSED_FROM: Share = Share::from_percent(50);
const UNUSED_BEHIND: Share = Share::from_percent(25);
const UNUSED: Share = Share::from_percent(30);
const UNUSED_CLEARS: Share = Share::from_percent(15);
/// An alert about an ending is sent when so many days remain.
const ENDING_DAYS: [i64; 2] = [30, 7];

/// The kinds of alert, the most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType), sea_orm(value_type = "String"))]
pub enum Kind {
    Empty,
    MonthlyLimit,
    FundCodes,
    Billing,
    Pace,
    Forecast,
    Queue,
    Low,
    Member,
    Ending,
    Unused,
    OverQuota,
    NearlyFull,
    QuotaEnding,
    StuckJob,
    IdleGpu,
    IdleJob,
    Silent,
    NoSnapshots,
    MissingDirectories,
}

impl Kind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Empty => "No funds available",
            Self::MonthlyLimit => "Near the monthly limit",
            Self::FundCodes => "Fund codes are ending",
            Self::Billing => "Jobs are being billed",
            Self::Pace => "Spending too fast",
            Self::Forecast => "May run out soon",
            Self::Queue => "Waiting jobs exceed the funds",
            Self::Low => "Funds are low",
            Self::Member => "One member is spending fast",
            Self::Ending => "An allocation is ending",
            Self::Unused => "Much may go unused",
            Self::OverQuota => "Storage is over its quota",
            Self::NearlyFull => "Storage is nearly full",
            Self::QuotaEnding => "A quota is ending",
            Self::StuckJob => "Waiting jobs cannot start",
            Self::IdleGpu => "Jobs left GPUs idle",
            Self::IdleJob => "Jobs left cores idle",
            Self::Silent => "A cluster is not reporting",
            Self::NoSnapshots => "A file system is not reporting",
            Self::MissingDirectories => "Directories are missing",
        }
    }

    /// Whether the alert is about one user's jobs, and so is for that user alone.
    pub fn is_of_own_jobs(self) -> bool {
        matches!(self, Self::StuckJob | Self::IdleGpu | Self::IdleJob)
    }

    /// Whether the alert is about a project's storage, and not about its funds.
    pub fn is_of_storage(self) -> bool {
        matches!(self, Self::OverQuota | Self::NearlyFull | Self::QuotaEnding)
    }

    /// Whether a burst that is marked as planned silences this kind of alert.
    pub fn can_be_planned(self) -> bool {
        matches!(self, Self::Pace | Self::Forecast | Self::Queue | Self::Member | Self::Unused)
    }

    /// Whether an alert's severity has grown enough, since people were notified, for another email.
    pub fn is_markedly_worse(self, told: i64, now: i64) -> bool {
        match self {
            Self::Pace => now >= told + MARKEDLY_WORSE_POINTS,
            Self::Ending
            | Self::MonthlyLimit
            | Self::FundCodes
            | Self::QuotaEnding
            | Self::MissingDirectories => now > told,
            _ => false,
        }
    }

    /// An alert that begins again within so long of clearing is the same alert, since holds come and go by the hour.
    pub fn resumes_within_seconds(self) -> i64 {
        match self {
            Self::Empty
            | Self::Low
            | Self::Forecast
            | Self::Queue
            | Self::MonthlyLimit
            | Self::Unused
            | Self::OverQuota
            | Self::NearlyFull => 14 * Instant::DAY_SECONDS,
            _ => 0,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// The alert is active, with a severity in its kind's own terms.
    Active(i64),
    /// The condition is too weak to begin an alert, and too strong to clear one.
    Lingers,
}

fn sign(is_active: bool, lingers: bool, severity: i64) -> Option<Sign> {
    if is_active { Some(Sign::Active(severity)) } else { lingers.then_some(Sign::Lingers) }
}

pub fn pace(standing: &Standing, margin: Share) -> Option<Sign> {
    sign(standing.is_ahead(margin), standing.lead() > margin - HYSTERESIS, standing.lead().whole_percent())
}

pub fn forecast(forecast: &Forecast) -> Option<Sign> {
    sign(forecast.is_imminent, forecast.chance >= MAY_RUN_OUT, 0)
}

/// The sign that waiting jobs could cost more than is available for them.
pub fn queue(waiting: Amount, available: Amount) -> Option<Sign> {
    sign(waiting > available && available > Amount::ZERO, waiting.steps() > available.steps().max(0) / 2, 0)
}

/// The sign that much of the funds is likely to be left at their end.
pub fn unused(standing: &Standing, forecast: &Forecast) -> Option<Sign> {
    let share = Share::of(forecast.left_over(standing)?.steps(), standing.granted.steps())?;
    let is_behind = standing.elapsed >= UNUSED_FROM && standing.elapsed - standing.used >= UNUSED_BEHIND;
    sign(is_behind && share >= UNUSED, share >= UNUSED_CLEARS && standing.lead() < Share::default(), 0)
}

/// The signs of [`Kind::Low`] and [`Kind::Empty`], in that order.
pub fn scarcity(available: Amount, granted: Amount) -> [Option<Sign>; 2] {
    let (share, is_empty) =
        (Share::of(available.steps(), granted.steps()).unwrap_or_default(), available <= Amount::ZERO);
    [sign(share < LOW && !is_empty, share < LOW + HYSTERESIS, 0), sign(is_empty, share < HYSTERESIS, 0)]
}

/// The sign of one member's heavy use, given what they and the whole project spent in a week.
pub fn member(own: Amount, project: Amount, granted: Amount) -> Option<Sign> {
    let (share, is_most) = (Share::of(own.steps(), granted.steps())?, own.steps() > project.steps() / 2);
    sign(share >= ONE_MEMBER && is_most, share >= ONE_MEMBER_CLEARS, 0)
}

/// The sign that an allocation ends soon. An allocation that is no longer than a notice does not get that notice.
pub fn ending(period: crate::Period, at: Instant) -> Option<Sign> {
    let is_due = |days: &i64| {
        (period.end.seconds_since(at)..period.seconds() - Instant::DAY_SECONDS)
            .contains(&(days * Instant::DAY_SECONDS))
    };
    (1..).zip(ENDING_DAYS).filter(|(_, days)| is_due(days)).last().map(|(severity, _)| Sign::Active(severity))
}

/// The sign that a month's bill, with what is reserved, is near its limit. It is worse once few more jobs would fit.
pub fn monthly_limit(committed: Amount, limit: Amount) -> Option<Sign> {
    let share = Share::of(committed.steps(), limit.steps())?;
    sign(share >= NEAR_LIMIT, share >= NEAR_LIMIT - HYSTERESIS, (share >= AT_LIMIT).into())
}

/// The sign that a project's fund codes will soon leave a gap.
pub fn fund_codes(gap: Instant, at: Instant) -> Option<Sign> {
    ending(crate::Period { start: Instant::EARLIEST, end: gap }, at)
}

/// The signs of [`Kind::NearlyFull`] and [`Kind::OverQuota`], given the share of a quota that is used.
pub fn fullness(used: Share) -> [Option<Sign>; 2] {
    [
        sign((NEARLY_FULL..FULL).contains(&used), used >= NEARLY_FULL - HYSTERESIS, 0),
        sign(used >= FULL, used >= FULL - HYSTERESIS, 0),
    ]
}
