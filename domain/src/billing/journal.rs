//! The columns of the journal that a centre exports to its finance system.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::VariantNames;

use crate::{Invalid, Title, invalid, quoted};

/// A column reads and displays as `GL Account = account`, or as `Ledger = "ACTUALS"` for a fixed text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JournalColumn {
    pub heading: String,
    pub value: JournalValue,
}

#[derive(
    Debug, Clone, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum JournalValue {
    Date,
    Invoice,
    Month,
    Account,
    FundCode,
    CostCentre,
    Payer,
    Project,
    Description,
    Debit,
    Credit,
    /// The debit less the credit.
    Amount,
    Currency,
    Text(String),
}

impl JournalColumn {
    pub fn usual() -> Vec<Self> {
        use JournalValue::*;
        let values = [Date, Invoice, Month, Account, Payer, Project, Description, Debit, Credit, Currency];
        values.map(|value| Self { heading: value.to_string(), value }).into()
    }

    /// Refuses columns that would not make a balanced journal.
    pub fn check_all(columns: &[Self]) -> Result<(), Invalid> {
        const MAX_COLUMNS: usize = 60;
        let has = |value| columns.iter().any(|column| column.value == value);
        let is_repeat = |(index, column): &(usize, &Self)| {
            columns[..*index].iter().any(|other| other.heading == column.heading)
        };
        if columns.len() > MAX_COLUMNS {
            Err(invalid!("the journal can have up to {MAX_COLUMNS} columns"))
        } else if let Some((_, column)) = columns.iter().enumerate().find(is_repeat) {
            Err(invalid!("two columns are headed {}", quoted(&column.heading)))
        } else if columns.is_empty()
            || has(JournalValue::Amount)
            || (has(JournalValue::Debit) && has(JournalValue::Credit))
        {
            Ok(())
        } else {
            Err(invalid!("the journal needs a column for amount, or one each for debit and credit"))
        }
    }
}

impl FromStr for JournalColumn {
    type Err = Invalid;

    fn from_str(line: &str) -> Result<Self, Invalid> {
        let line: Title = line.parse()?;
        let (heading, value) = line.as_str().split_once('=').unwrap_or((line.as_str(), line.as_str()));
        let (heading, value) = (heading.trim(), value.trim());
        if heading.is_empty() || heading.starts_with(['+', '-', '@']) {
            return Err(invalid!(
                "the column {} needs a heading that begins with a letter or digit",
                quoted(line.as_str())
            ));
        }
        let text = value.strip_prefix(['"', '“']).and_then(|rest| rest.strip_suffix(['"', '”']));
        let named = || value.parse().ok().filter(|value| !matches!(value, JournalValue::Text(_)));
        let value = text.map(|text| JournalValue::Text(text.to_owned())).or_else(named).ok_or_else(|| {
            let names = JournalValue::VARIANTS.iter().filter(|name| **name != "text").copied();
            invalid!(
                "{} is not a text in double quotes, or one of {}",
                quoted(value),
                Vec::from_iter(names).join(", ")
            )
        })?;
        Ok(Self { heading: heading.to_owned(), value })
    }
}

impl Display for JournalColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            JournalValue::Text(text) => write!(f, "{} = \"{text}\"", self.heading),
            value if self.heading == value.to_string() => write!(f, "{value}"),
            value => write!(f, "{} = {value}", self.heading),
        }
    }
}
