//! A field: how it is asked for on a page, how it is described in the API, and how its text is read.

use std::str::FromStr;

use bursar_bank::books::packs::Measure;
use bursar_bank::directory::people::Cadence;
use bursar_bank::reports::requests::ReportBy;
use bursar_bank::reports::stats::{By, Interval, Shape};
use bursar_bank::workflows::adoption::Unit;
use bursar_bank::workflows::branding::{HelpUrl, Logo};
use bursar_bank::workflows::budgets::Fill;
use bursar_bank::workflows::outcomes::award_list::DateOrder;
use bursar_bank::{Audience, ClaimIs, CredentialKind};
use bursar_domain::access::Role;
use bursar_domain::admission::Mode;
use bursar_domain::admission::caps::Per;
use bursar_domain::billing::{JournalColumn, Split};
use bursar_domain::books::recurring::Every;
use bursar_domain::books::{AtEnd, Size};
use bursar_domain::outcomes::{Doi, FieldKind};
use bursar_domain::priority::{Basis, Weekly};
use bursar_domain::pull_back::Against;
use bursar_domain::rates::{Combine, GpuPrices};
use bursar_domain::storage::{Billing, Bytes, Counted, System};
use bursar_domain::{
    Amount, Calendar, Colour, Currency, Email, GpuCounts, GpuType, Invalid, Month, Name, Slug, Title,
    invalid, parse_clock_time, parse_count, parse_day, quoted, requests,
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
    /// A new form starts with this text in the field.
    pub initial: &'static str,
    /// A page offers the known answers in this way. The API takes the same text whether or not there are any.
    pub(crate) offer: Option<(Offer, Options)>,
    /// A page leaves the field out in a centre that has no GPUs.
    pub(crate) is_for_gpus: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Offer {
    /// One is chosen from a menu, whose first entry has this label and stands for none.
    Menu(&'static str),
    /// The answer is typed, and may be a new one.
    Suggestions,
    /// Any number are ticked.
    Checkboxes,
}

#[derive(Clone, Copy)]
pub enum Control {
    Text,
    Name,
    Slug,
    /// The value is one line of text for people to read.
    Line,
    Lines,
    /// The value is the cells of a spreadsheet. A page also takes a file.
    Sheet,
    /// The value is paragraphs of text.
    Prose,
    Email,
    /// The value is never shown again once it is saved.
    Secret,
    Amount,
    /// The value is an amount, or the word `unlimited`.
    Size,
    /// The value is disk space with its unit, like `10 TB`.
    Space,
    Day,
    /// The value is a day and a time, in the centre's zone unless it has an offset.
    Moment,
    TimeLimit,
    /// The value is a whole number between these two, inclusive.
    Integer(i64, i64),
    Number,
    Flag,
    Zone,
    /// The value is a rate card's factors, one on each line. A page has a group of fields for each.
    Factors,
    /// The value is amounts with their currencies, one on each line. A page has a field for each.
    OtherAmounts,
    /// The value is lines like `Building = North`. A page has a control for each custom field.
    CustomValues,
    /// The value is an image in base64. A page takes a file.
    Image,
    /// The value is one of these, each of which is paired with its label.
    OneOf(&'static [(&'static str, &'static str)]),
    /// A page looks the choices up, and the use case checks the answer.
    Lookup(Options),
}

#[derive(Clone, Copy)]
pub enum Options {
    Clusters,
    Currencies,
    /// The choices are each currency alone, and all of them together.
    RefundedCurrencies,
    Departments,
    /// The choices are the budgets that the actor may pass on.
    Budgets,
    /// The choices are the pools of the committee in the address.
    Pools,
    /// The same, unless they are all in one currency.
    OtherPools,
    Rounds,
    /// The choices are the allocations from which the project in the address could give funds back.
    Returnable,
    /// The choices are the people who could review the request in the address.
    Reviewers,
    /// The choices are the currencies that can be invoiced.
    Money,
    /// The choices are the members of the project in the address.
    Members,
    /// The choices are those members except the PI.
    OtherMembers,
    /// The same, and those whose last day has passed within a year.
    ExtendableMembers,
    Accounts,
    /// The choices are the accounts of the person in the address.
    TheirAccounts,
    /// The choices are the headings of the roster in the form.
    RosterColumns,
    Queues,
    Qoses,
    JobStates,
    GpuTypes,
    /// The choices are the types of GPU, and then any type and the unknown one.
    GpuFilters,
    /// The choices are the projects that the actor may see.
    Projects,
    /// The choices are all the accounts that the actor may see.
    AnyAccounts,
    /// The choices are the open accounts on which the actor can run jobs, or for an admin on which anyone can.
    JobAccounts,
    /// The choices are the members of the form's project, or else for an admin everyone in the centre.
    People,
    /// The choices are the months and quarters that have lately ended.
    EndedPeriods,
    /// The choices are the last days of the months that have lately ended.
    MonthEnds,
    /// The choices are the months that have lately ended.
    Months,
    /// The choices are all of the centre's departments, for an applicant who is in none yet.
    AllDepartments,
    /// The choices are those who get invoices: departments, and projects that have none.
    Payers,
    PriceLists,
    RecurringRules,
    Filesystems,
    Sciences,
    /// The same, or none if the centre does not use outcomes.
    ScienceFilters,
}

impl Field {
    pub const fn new(name: &'static str, label: &'static str, control: Control) -> Self {
        Self {
            name,
            label,
            hint: "",
            control,
            is_required: false,
            initial: "",
            offer: None,
            is_for_gpus: false,
        }
    }

    pub(crate) const fn for_gpus(self) -> Self {
        Self { is_for_gpus: true, ..self }
    }

    pub const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub(crate) const fn menu(self, none: &'static str, options: Options) -> Self {
        Self { offer: Some((Offer::Menu(none), options)), ..self }
    }

    pub(crate) const fn suggesting(self, options: Options) -> Self {
        Self { offer: Some((Offer::Suggestions, options)), ..self }
    }

    pub(crate) const fn checkboxes(self, options: Options) -> Self {
        Self { offer: Some((Offer::Checkboxes, options)), ..self }
    }

    pub(crate) const fn initially(self, initial: &'static str) -> Self {
        Self { initial, ..self }
    }

    /// Checks the field's text, which must not be empty.
    pub(super) fn check(&self, text: &str) -> Result<(), Invalid> {
        match self.control {
            Control::Text
            | Control::Lines
            | Control::Sheet
            | Control::Prose
            | Control::Secret
            | Control::Lookup(_)
            | Control::Factors
            | Control::CustomValues
            | Control::Image => Ok(()),
            Control::OtherAmounts => requests::OtherAmounts::read(text).map(drop),
            Control::Name => Name::read(text).map(drop),
            Control::Slug => Slug::read(text).map(drop),
            Control::Line => Title::read(text).map(drop),
            Control::Email => Email::read(text).map(drop),
            Control::Amount => Amount::read(text).map(drop),
            Control::Size => Size::read(text).map(drop),
            Control::Space => Bytes::read(text).map(drop),
            Control::Day => Date::read(text).map(drop),
            Control::Moment if text.contains(':') => Calendar::at_offset(0).parse_instant(text).map(drop),
            Control::Moment => {
                Err(invalid!("{} is not a day and a time like 2026-03-02 09:00", quoted(text)))
            }
            Control::TimeLimit => parse_clock_time(text).map(drop),
            Control::Number => Decimal::read(text).map(drop),
            Control::Flag => bool::read(text).map(drop),
            Control::Zone => Calendar::read(text).map(drop),
            Control::Integer(least, most) => parse_count(text, least..=most).map(drop),
            Control::OneOf(choices) if choices.iter().any(|(value, _)| *value == text) => Ok(()),
            Control::OneOf(choices) => {
                let values: Vec<&str> =
                    choices.iter().map(|(value, _)| *value).filter(|value| !value.is_empty()).collect();
                Err(invalid!("{} is not one of {}", quoted(text), values.join(", ")))
            }
        }
    }
}

/// A type that can be read from a field's text.
pub trait FromField: Sized {
    fn read(text: &str) -> Result<Self, Invalid>;
}

macro_rules! typed {
    ($($($type:ty),+ => $read:expr;)*) => {$($(
        impl FromField for $type {
            fn read(text: &str) -> Result<Self, Invalid> {
                $read(text)
            }
        }
    )+)*};
}

typed! {
    Doi, Name, Slug, Title, Email, Amount, Currency, Weekly, Colour, HelpUrl, Logo, Size, Split, Month, JournalColumn,
        GpuType, GpuCounts, GpuPrices, Bytes, requests::OtherAmounts => str::parse;
    DateOrder, FieldKind, Against, Audience, Basis, Combine, Mode, Per, AtEnd, Role, ClaimIs, CredentialKind, Unit, Fill, ReportBy, Measure, By,
        Interval, Shape, Every, Cadence, System, Billing, Counted, requests::Kind, requests::State => |text| plainly(text, "one of the choices");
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
