//! What comes over from another portal, in numbers, and all that does not.

use bursar_domain::Calendar;

use crate::tables::{Report, Row};

/// How many things of one kind come over.
#[derive(Row)]
pub struct AdoptedCountRow {
    #[row("What")]
    pub what: &'static str,
    #[row("Come over")]
    pub count: i64,
    /// These were not as the files now have them.
    #[row("Of them new or changed")]
    pub changed: i64,
    /// An earlier dump had these, and this one does not.
    #[row("Taken back")]
    pub withdrawn: i64,
}

/// Something that does not come over, or not as it was.
#[derive(Row)]
pub struct LeftOutRow {
    #[row("What", prose)]
    pub what: String,
    #[row("Why, and what to do", prose)]
    pub why: String,
}

pub struct Summary {
    pub counts: Report<AdoptedCountRow>,
    pub left_out: Report<LeftOutRow>,
}

impl Summary {
    pub(super) fn new(calendar: &Calendar, kinds: &[&'static str]) -> Self {
        let mut counts = Report::new("What comes over", calendar);
        counts.rows.extend(kinds.iter().map(|what| AdoptedCountRow {
            what,
            count: 0,
            changed: 0,
            withdrawn: 0,
        }));
        Self { counts, left_out: Report::new("What does not come over, or not as it was", calendar) }
    }

    pub(super) fn of(&mut self, what: &'static str) -> &mut AdoptedCountRow {
        let rows = &mut self.counts.rows;
        let position = rows.iter().position(|row| row.what == what).unwrap_or(rows.len());
        rows.extend((position == rows.len()).then_some(AdoptedCountRow {
            what,
            count: 0,
            changed: 0,
            withdrawn: 0,
        }));
        &mut rows[position]
    }

    pub(super) fn count(&mut self, what: &'static str, is_changed: bool) {
        let row = self.of(what);
        (row.count, row.changed) = (row.count + 1, row.changed + i64::from(is_changed));
    }

    pub(super) fn leave_out(&mut self, what: impl Into<String>, why: impl Into<String>) {
        self.left_out.rows.push(LeftOutRow { what: what.into(), why: why.into() });
    }
}
