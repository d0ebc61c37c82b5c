//! When a project's annual review opens, is due, and is reminded of.

use jiff::ToSpan;
use jiff::civil::Date;

/// Reviews are due on this day, and on the same day of each later year.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ReviewSchedule(pub Date);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum ReviewState {
    UpToDate,
    Due,
    Overdue,
}

impl ReviewSchedule {
    /// A review counts for a deadline if it is made no more than this many days before it.
    pub const OPEN_DAYS: i64 = 60;
    /// The PI is reminded this many days after the deadline.
    const REMINDERS: [i64; 4] = [-30, -7, 1, 30];

    pub fn opening(deadline: Date) -> Date {
        deadline.saturating_sub(Self::OPEN_DAYS.days())
    }

    /// Returns the first deadline that a project has not met. One that it missed stays until it is reviewed. A project that
    /// was made after the first reminder waits for the next deadline.
    pub fn deadline(self, created: Option<Date>, reviewed: Option<Date>) -> Date {
        let mut deadlines = (0..1_000_i16).map(|years| self.0.saturating_add(years.years()));
        deadlines
            .find(|day| {
                Some(day.saturating_add(Self::REMINDERS[0].days())) >= created
                    && Some(Self::opening(*day)) > reviewed
            })
            .unwrap_or(Date::MAX)
    }

    pub fn state(deadline: Date, today: Date) -> ReviewState {
        match today {
            day if day > deadline => ReviewState::Overdue,
            day if day >= Self::opening(deadline) => ReviewState::Due,
            _ => ReviewState::UpToDate,
        }
    }

    /// Returns the day of the last reminder that has fallen due. Those for a missed deadline come again in each later year.
    pub fn last_reminder(deadline: Date, today: Date) -> Option<Date> {
        let years = (0..1_000_i16).map(|years| deadline.saturating_add(years.years()));
        let days = years.flat_map(|day| Self::REMINDERS.map(|after| day.saturating_add(after.days())));
        days.take_while(|day| *day <= today).last()
    }
}
