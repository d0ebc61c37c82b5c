//! The kinds of field that a centre can add to its projects.

use rust_decimal::Decimal;

use crate::{Invalid, Name, invalid, parse_day, quoted};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType), sea_orm(value_type = "String"))]
pub enum FieldKind {
    Text,
    Number,
    Date,
    Choice,
}

impl FieldKind {
    /// Returns a value as it is stored, or `None` if the text is empty.
    pub fn read(self, text: &str, choices: &[String]) -> Result<Option<String>, Invalid> {
        let Some(text) = super::line(text)? else { return Ok(None) };
        let value = match self {
            Self::Text => text,
            Self::Date => parse_day(&text)?.to_string(),
            Self::Number => {
                // A comma passes only between thousands, as it may be a decimal one. Leading zeros stay.
                let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
                let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3)
                    && !fraction.contains(',')
                    && !whole.trim_start_matches('-').starts_with("0,");
                Some(text.replace(',', ""))
                    .filter(|digits| is_grouped && Decimal::from_str_exact(digits).is_ok())
                    .ok_or_else(|| invalid!("{} is not a number like 1200 or 0.75", quoted(&text)))?
            }
            Self::Choice => choices
                .iter()
                .find(|own| Name::key_of(own) == Name::key_of(&text))
                .cloned()
                .ok_or_else(|| invalid!("{} is not one of {}", quoted(&text), choices.join(", ")))?,
        };
        Ok(Some(value))
    }
}
