//! A department's year, which may begin with any month, and its quarters.

use std::fmt::{self, Display};

use jiff::civil::Date;

use crate::{Calendar, Month, Period};

/// A fiscal year is named after the calendar year in which it ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FiscalYear {
    first: Month,
}

/// A fiscal quarter displays as `FY2027-Q1`, or as `2027-Q1` where the year is the calendar's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FiscalQuarter {
    year: FiscalYear,
    /// The quarter's number in its year, from 1.
    number: i8,
}

impl FiscalYear {
    /// Finds the fiscal year that has the month, where years begin with the month numbered `start`.
    pub fn containing(month: Month, start: i8) -> Self {
        Self { first: month.plus(-(month.first_day().month() - start).rem_euclid(12)) }
    }

    /// Finds a fiscal year by its name. Returns `None` outside the years that Bursar accepts.
    pub fn named(year: i16, start: i8) -> Option<Self> {
        Some(Self::containing(format!("{year}-01").parse().ok()?, start))
    }

    /// Reads `2026`, `FY2026` or `FY26`.
    pub fn read(text: &str, start: i8) -> Option<Self> {
        let year: i16 = text.to_uppercase().trim_start_matches("FY").trim().parse().ok()?;
        Self::named(if year < 100 { year + 2000 } else { year }, start)
    }

    pub fn previous(self) -> Self {
        Self { first: self.first.plus(-12) }
    }

    pub fn number(self) -> i16 {
        self.first.plus(11).first_day().year()
    }

    pub(crate) fn is_calendar(self) -> bool {
        self.first.first_day().month() == 1
    }

    pub fn days(self) -> (Date, Date) {
        (self.first.first_day(), self.first.plus(11).last_day())
    }

    pub fn quarters(self) -> [FiscalQuarter; 4] {
        [1, 2, 3, 4].map(|number| FiscalQuarter { year: self, number })
    }
}

impl Display for FiscalYear {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_calendar() { "" } else { "FY" }, self.number())
    }
}

impl FiscalQuarter {
    pub fn containing(month: Month, start: i8) -> Self {
        let number = (month.first_day().month() - start).rem_euclid(12) / 3 + 1;
        Self { year: FiscalYear::containing(month, start), number }
    }

    pub fn year(self) -> FiscalYear {
        self.year
    }

    pub fn months(self) -> [Month; 3] {
        [0, 1, 2].map(|offset| self.year.first.plus((self.number - 1) * 3 + offset))
    }

    pub fn plus(self, quarters: i8) -> Self {
        Self::containing(self.months()[0].plus(quarters * 3), self.year.first.first_day().month())
    }

    pub fn period(self, calendar: &Calendar) -> Period {
        let [first, _, last] = self.months();
        calendar.days(first.first_day(), last.last_day())
    }

    /// Formats the quarter as `FY2027-Q1 (Jul–Sep)`.
    pub fn label(self) -> String {
        let [first, _, last] = self.months().map(|month| month.first_day().strftime("%b").to_string());
        format!("{self} ({first}–{last})")
    }
}

impl Display for FiscalQuarter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-Q{}", self.year, self.number)
    }
}

/// A quarter as people head a column with it: `Q1`, `Q1 2027`, `FY27 Q1`, `Quarter 1`, `1st quarter (SU)`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct QuarterHeading {
    number: i8,
    year: Option<i16>,
    says_fiscal: bool,
}

impl QuarterHeading {
    pub fn read(text: &str) -> Option<Self> {
        let text = text.split('(').next()?.to_lowercase();
        let words: Vec<&str> =
            text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
        let is_quarter = |word: &&str| ["q", "qtr", "quarter"].contains(word);
        let is_filler = |word: &&str| ["fy", "st", "nd", "rd", "th"].contains(word);
        if !words.iter().any(is_quarter) || !words.iter().all(|word| is_quarter(word) || is_filler(word)) {
            return None;
        }
        let mut numbers: Vec<&str> =
            text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect();
        numbers.sort_by_key(|digits| digits.len());
        let (number, year) = match numbers[..] {
            [number] => (number, None),
            [number, year] => (number, Some(year.parse::<i16>().ok()?)),
            _ => return None,
        };
        Some(Self {
            number: number.parse().ok().filter(|number| (1..=4).contains(number))?,
            year: year.map(|year| if year < 100 { year + 2000 } else { year }),
            says_fiscal: words.contains(&"fy"),
        })
    }

    pub fn has_year(self) -> bool {
        self.year.is_some()
    }

    /// Where the fiscal year is not the calendar's, `2027-Q1` could be of either, and so means neither.
    pub fn means(self, quarter: FiscalQuarter) -> bool {
        let is_its_year =
            |year| year == quarter.year.number() && (self.says_fiscal || quarter.year.is_calendar());
        self.number == quarter.number && self.year.is_none_or(is_its_year)
    }
}
