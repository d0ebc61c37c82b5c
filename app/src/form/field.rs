//! A field: how it is asked for on a page, how it is described in the API, and how its text is read.

use std::str::FromStr;

use bursar_bank::adoption::Unit;
use bursar_bank::budgets::Fill;
use bursar_bank::credentials;
use bursar_bank::people::Cadence;
use bursar_bank::providers::ClaimIs;
use bursar_bank::requests::ReportBy;
use bursar_bank::stats::{By, Interval, Measure, Shape};
use bursar_domain::access::Role;
use bursar_domain::admission::Mode;
use bursar_domain::admission::caps::Per;
use bursar_domain::books::AtEnd;
use bursar_domain::priority::{Basis, Weekly};
use bursar_domain::requests;
use bursar_domain::{
    Amount, Calendar, Currency, Email, Invalid, Name, Slug, Title, invalid, parse_clock_time, parse_count,
    parse_day, quoted,
};
use jiff::civil::Date;
use rust_decimal::Decimal;

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    pub label: &'static str,
    pub hint: &'static str,
    pub control: Control,
    pub is_required: bool,
    /// What an empty form has in it.
    pub initial: &'static str,
}

#[derive(Clone, Copy)]
pub enum Control {
    Text,
    Name,
    Slug,
    /// One line for people to read.
    Line,
    Lines,
    /// Paragraphs.
    Prose,
    Email,
    /// Never shown again.
    Secret,
    Amount,
    Day,
    /// A day and a time, in the centre's zone unless it has an offset.
    Moment,
    TimeLimit,
    /// From the one to the other.
    Whole(i64, i64),
    Number,
    Flag,
    Zone,
    /// Values, each with its label.
    OneOf(&'static [(&'static str, &'static str)]),
    /// A page offers these, and the use case checks the answer.
    Among(Options),
}

#[derive(Clone, Copy)]
pub enum Options {
    Clusters,
    Currencies,
    /// All of them together, or one alone.
    RefundedCurrencies,
    Departments,
    /// That the actor may pass on.
    Budgets,
    /// Of the committee in the address.
    Pools,
    Rounds,
    /// Who could be given the request in the address.
    Reviewers,
    /// The currencies that can be invoiced.
    Money,
    /// Of the project in the address.
    Members,
    Accounts,
    /// Of the person in the address.
    TheirAccounts,
    /// The headings of the roster in the form.
    RosterColumns,
}

impl Field {
    pub const fn new(name: &'static str, label: &'static str, control: Control) -> Self {
        Self { name, label, hint: "", control, is_required: false, initial: "" }
    }

    pub const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub const fn initially(self, initial: &'static str) -> Self {
        Self { initial, ..self }
    }

    /// Of text that is not empty.
    pub(super) fn check(&self, text: &str) -> Result<(), Invalid> {
        match self.control {
            Control::Text | Control::Lines | Control::Prose | Control::Secret | Control::Among(_) => Ok(()),
            Control::Name => Name::read(text).map(drop),
            Control::Slug => Slug::read(text).map(drop),
            Control::Line => Title::read(text).map(drop),
            Control::Email => Email::read(text).map(drop),
            Control::Amount => Amount::read(text).map(drop),
            Control::Day => Date::read(text).map(drop),
            Control::Moment if text.contains(':') => Calendar::at_offset(0).parse_instant(text).map(drop),
            Control::Moment => {
                Err(invalid!("{} is not a day and a time like 2026-03-02 09:00", quoted(text)))
            }
            Control::TimeLimit => parse_clock_time(text).map(drop),
            Control::Number => Decimal::read(text).map(drop),
            Control::Flag => bool::read(text).map(drop),
            Control::Zone => Calendar::read(text).map(drop),
            Control::Whole(least, most) => parse_count(text, least..=most).map(drop),
            Control::OneOf(choices) if choices.iter().any(|(value, _)| *value == text) => Ok(()),
            Control::OneOf(choices) => {
                let values: Vec<&str> =
                    choices.iter().map(|(value, _)| *value).filter(|value| !value.is_empty()).collect();
                Err(invalid!("{} is not one of {}", quoted(text), values.join(", ")))
            }
        }
    }
}

/// What a field's text can be read as.
pub trait Typed: Sized {
    fn read(text: &str) -> Result<Self, Invalid>;
}

macro_rules! typed {
    ($($($type:ty),+ => $read:expr;)*) => {$($(
        impl Typed for $type {
            fn read(text: &str) -> Result<Self, Invalid> {
                $read(text)
            }
        }
    )+)*};
}

typed! {
    Name, Slug, Title, Email, Amount, Currency, Weekly => str::parse;
    Basis, Mode, Per, AtEnd, Role, ClaimIs, credentials::Kind, Unit, Fill, ReportBy, Measure, By, Interval, Shape, Cadence, requests::Kind, requests::State => |text| plainly(text, "one of the choices");
    String => |text: &str| Ok(text.to_owned());
    Date => parse_day;
    Calendar => Calendar::in_zone;
    bool => |text| plainly(text, "true or false");
    i32, i64 => |text: &str| plainly(&text.replace(',', ""), "a whole number");
    Decimal, f64 => |text| plainly(text, "a number like 2 or 0.75");
}

fn plainly<T: FromStr>(text: &str, what: &str) -> Result<T, Invalid> {
    text.parse().map_err(|_| invalid!("{} is not {what}", quoted(text)))
}
