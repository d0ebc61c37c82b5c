//! A report as data. Pages, commands, downloads and figures all render this one type.

use std::cmp::Ordering;

use bursar_domain::access::Role;
use bursar_domain::storage::Bytes;
use bursar_domain::{
    Amount, AttachmentId, Calendar, Currency, ImportId, Instant, MailId, RequestId, RunId, Share, Usage,
};
use jiff::civil::Date;
use rust_decimal::Decimal;

#[derive(Debug, Clone)]
pub struct Table {
    pub caption: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
    /// The footer holds totals for people. Machine-readable formats leave it out.
    pub footer: Vec<Vec<Cell>>,
    /// The zone in which its times are shown.
    pub calendar: Calendar,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// The column's name in machine-readable formats.
    pub key: String,
    /// The heading that people see.
    pub title: String,
    pub kind: Kind,
    /// The unit of its plain numbers, if its key does not give one. Downloads state it.
    pub unit: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// Text that is long enough to wrap.
    Prose,
    /// The column holds usernames. Pages show the keys of this kind and the next two as [`Value::Named`].
    Person,
    Account,
    Allocation,
    /// The column holds numbers from 1 to 12, which pages show as the names of months.
    MonthOfYear,
    Time,
    Number,
    /// The column holds [`Value::Usage`], which becomes two columns in machine-readable formats.
    Usage,
}

impl Kind {
    pub fn is_text(self) -> bool {
        !matches!(self, Self::Time | Self::Number | Self::Usage)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Empty,
    Text(String),
    /// A term has a machine-readable name, if any, and a label for people.
    Term(Option<String>, &'static str),
    /// A key for programs, and the name by which people know the same thing.
    Named(String, String),
    Flag(bool),
    Count(i64),
    Decimal(Decimal),
    Amount(Amount, Currency),
    /// An amount that people must see to the last cent, and never in thousands.
    Exact(Amount, Currency),
    Share(Share),
    Day(Date),
    Month(bursar_domain::Month),
    Year(i64),
    /// A week's Monday, and those of its days that are within the report's period: the first and the last.
    Week(Date, Date, Date),
    Time(Instant),
    Seconds(i64),
    Bytes(Bytes),
    /// A charge in SU, and the number of runs behind it.
    Usage(Amount, i64),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cell {
    pub value: Value,
    pub link: Option<Link>,
}

/// What a cell leads to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Link {
    Project(String),
    Jobs {
        account: String,
        user: Option<String>,
        days: Option<(Date, Date)>,
    },
    /// This links to the job search, with these filters.
    Search(Vec<(&'static str, String)>),
    /// This links to the query form, with this query.
    Stats(String),
    Job(RunId),
    Mail(MailId),
    Person(String),
    Provider(String),
    Import(ImportId),
    Cluster(String),
    Filesystem(String),
    /// This links to the storage of a project.
    Storage(String),
    Committee(String),
    Round {
        committee: String,
        round: String,
    },
    Request(RequestId),
    Attachment(RequestId, AttachmentId),
    Invoice(i64),
    /// This links to the publisher's page of a paper.
    Doi(String),
    /// This links to the outcomes of a project.
    Outcomes(String),
}

impl Table {
    pub(crate) fn new<'a>(
        caption: impl Into<String>,
        calendar: &Calendar,
        columns: impl IntoIterator<Item = (&'a str, &'a str, Kind)>,
    ) -> Self {
        let mut table = Self {
            caption: caption.into(),
            columns: Vec::new(),
            rows: Vec::new(),
            footer: Vec::new(),
            calendar: calendar.clone(),
        };
        columns.into_iter().for_each(|(key, title, kind)| table.add_column(key, title, kind));
        table
    }

    pub(crate) fn add_column(&mut self, key: impl Into<String>, title: impl Into<String>, kind: Kind) {
        self.columns.push(Column { key: key.into(), title: title.into(), kind, unit: String::new() });
    }

    /// States the unit of every column of numbers.
    pub(crate) fn set_unit(&mut self, unit: &str) {
        for column in self.columns.iter_mut().filter(|column| column.kind == Kind::Number) {
            column.unit = unit.to_owned();
        }
    }

    pub fn remove_column(&mut self, key: &str) {
        if let Some(position) = self.position(key) {
            self.columns.remove(position);
            self.rows.iter_mut().chain(&mut self.footer).for_each(|row| drop(row.remove(position)));
        }
    }

    /// Drops the columns that are empty or 0 in every row.
    pub fn remove_blank_columns(&mut self) {
        let is_blank = |position: usize| {
            self.rows.iter().all(|row| matches!(row[position].value, Value::Empty | Value::Count(0)))
        };
        let blank: Vec<String> = (0..self.columns.len())
            .filter(|position| is_blank(*position))
            .map(|position| self.columns[position].key.clone())
            .collect();
        blank.iter().for_each(|key| self.remove_column(key));
    }

    pub fn position(&self, key: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.key == key)
    }

    pub fn sort(&mut self, column: usize, descending: bool) {
        let order = self.order(column, descending);
        self.rows = order.into_iter().map(|position| std::mem::take(&mut self.rows[position])).collect();
    }

    /// Returns the positions of the rows, in the order of a column. Equal rows stay in their order.
    pub(super) fn order(&self, column: usize, descending: bool) -> Vec<usize> {
        let mut positions: Vec<usize> = (0..self.rows.len()).collect();
        positions.sort_by(|one, other| {
            let order = self.rows[*one][column].value.compare(&self.rows[*other][column].value);
            if descending { order.reverse() } else { order }
        });
        positions
    }

    /// The columns and values for programs: one value to a cell, and no totals.
    pub fn flattened(&self) -> (Vec<Column>, Vec<Vec<Value>>) {
        let columns = self.columns.iter().flat_map(|column| match column.kind {
            Kind::Usage => [("charged", "used"), ("runs", "jobs")]
                .map(|(key, title)| Column {
                    key: format!("{}_{key}", column.key),
                    title: format!("{} {title}", column.title),
                    kind: Kind::Number,
                    unit: String::new(),
                })
                .to_vec(),
            _ => vec![column.clone()],
        });
        let values = |cell: &Cell| match cell.value {
            Value::Usage(charged, runs) => vec![Value::Amount(charged, Currency::su()), Value::Count(runs)],
            _ => vec![cell.value.clone()],
        };
        (columns.collect(), self.rows.iter().map(|row| row.iter().flat_map(values).collect()).collect())
    }
}

impl Value {
    pub fn amount(&self) -> Option<(Amount, Currency)> {
        match self {
            Self::Amount(amount, currency) | Self::Exact(amount, currency) => {
                Some((*amount, currency.clone()))
            }
            Self::Usage(charged, _) => Some((*charged, Currency::su())),
            _ => None,
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(one) | Self::Named(_, one), Self::Text(other) | Self::Named(_, other)) => {
                // Texts that begin with a digit sort by length first, so that job 9 comes before job 10.
                let key = |text: &str| {
                    (
                        if text.starts_with(|c: char| c.is_ascii_digit()) { text.len() } else { usize::MAX },
                        text.to_lowercase(),
                    )
                };
                key(one).cmp(&key(other))
            }
            _ => self.cmp(other),
        }
    }
}

impl Cell {
    pub const EMPTY: Self = Self { value: Value::Empty, link: None };

    pub fn amount(amount: Amount, currency: &Currency) -> Self {
        Value::Amount(amount, currency.clone()).into()
    }

    pub fn exact(amount: Amount, currency: &Currency) -> Self {
        Value::Exact(amount, currency.clone()).into()
    }

    /// Returns a cell that shows a label to people, and is empty in machine-readable formats.
    pub(crate) fn nothing(label: &'static str) -> Self {
        Value::Term(None, label).into()
    }

    pub(crate) fn project(name: &str) -> Self {
        Self::from(name).leading_to(Link::Project(name.to_owned()))
    }

    pub(crate) fn leading_to(self, link: Link) -> Self {
        Self { link: Some(link), ..self }
    }
}

macro_rules! cell_from {
    ($($type:ty => $value:expr),* $(,)?) => {$(
        impl From<$type> for Cell {
            fn from(content: $type) -> Self {
                Self { value: $value(content), link: None }
            }
        }
    )*};
}

cell_from!(
    Value => std::convert::identity,
    String => Value::Text,
    &str => |text: &str| Value::Text(text.to_owned()),
    i64 => Value::Count,
    usize => |count: usize| Value::Count(bursar_domain::signed(count)),
    bool => Value::Flag,
    Decimal => |number: Decimal| Value::Decimal(number.normalize()),
    Role => |role: Role| Value::Term(Some(role.to_string()), role.label()),
    bursar_domain::requests::State => |state: bursar_domain::requests::State| Value::Term(Some(state.to_string()), state.label()),
    Share => Value::Share,
    Bytes => Value::Bytes,
    Date => Value::Day,
    Instant => Value::Time,
    Usage => |usage: Usage| Value::Usage(usage.charged, usage.runs),
);

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(content: Option<T>) -> Self {
        content.map_or(Self::EMPTY, Into::into)
    }
}

/// Builds a row from values that convert into cells.
#[macro_export]
macro_rules! row {
    ($($content:expr),* $(,)?) => { vec![$($crate::tables::table::Cell::from($content)),*] };
}
