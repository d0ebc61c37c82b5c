//! A centre's choices where the rules leave one.

use serde::{Deserialize, Serialize};

use crate::{Amount, Overflow};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Carry debt beyond the credit limit too, instead of writing it off.
    pub carry_debt: bool,
    /// What the centre keeps of contributed equipment.
    pub overhead_percent: i32,
    /// Count each quarter's own days, instead of a fourth of the year.
    pub calendar_hours: bool,
    /// How long a hold outlives its time limit.
    pub hold_grace_minutes: i32,
    /// A reservation that is cancelled with less notice is charged for so much of its time.
    pub cancel_notice_hours: i32,
    pub late_cancel_percent: i32,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            carry_debt: false,
            overhead_percent: 20,
            calendar_hours: false,
            hold_grace_minutes: 10,
            cancel_notice_hours: 24,
            late_cancel_percent: 50,
        }
    }
}

impl Policy {
    pub const DEFAULT_QUARTER_HOURS: i64 = 2_190;

    pub fn hold_grace_seconds(&self) -> i64 {
        i64::from(self.hold_grace_minutes) * 60
    }

    /// What contributed hardware earns in so many hours, if it is worth `hourly`.
    pub fn allotment(&self, hourly: Amount, hours: i64) -> Result<Amount, Overflow> {
        hourly.prorated(hours, 1)?.prorated((100 - self.overhead_percent).into(), 100)
    }
}
