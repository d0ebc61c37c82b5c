//! The types that a row's fields can have. Each decides both its cell and its type in JSON.

use bursar_domain::books::Size;
use bursar_domain::rates::GpuPrices;
use bursar_domain::requests::OtherAmounts;
use bursar_domain::storage::Bytes;
use bursar_domain::{Amount, Currency, GpuCounts, GpuType, Instant, Month, Share};
use jiff::civil::Date;
use rust_decimal::Decimal;

use super::table::{Cell, Kind, Link, Value};

pub trait CellValue {
    /// This must describe the JSON of every cell that [`Self::cell`] returns.
    const TYPE: ValueType;

    fn cell(&self) -> Cell;

    /// The word that a form takes for the value, where programs get null.
    fn word(&self) -> Option<&'static str> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct ValueType {
    pub json: Json,
    pub is_nullable: bool,
    /// The report may leave the whole column out.
    pub is_omittable: bool,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Json {
    Text,
    /// The value is one of the texts that the function lists.
    Choice(fn() -> Vec<String>),
    Boolean,
    Integer,
    Number,
    Percent,
    Date,
    DateTime,
    /// The value is a text like `2026-07`.
    Month,
    /// The value is a text or a number, as a centre has chosen.
    TextOrNumber,
}

impl ValueType {
    pub(crate) const fn of(json: Json) -> Self {
        let kind = match json {
            Json::Text | Json::TextOrNumber | Json::Choice(_) | Json::Boolean => Kind::Text,
            Json::Integer | Json::Number | Json::Percent => Kind::Number,
            Json::Date | Json::DateTime | Json::Month => Kind::Time,
        };
        Self { json, is_nullable: false, is_omittable: false, kind }
    }

    /// Lists the values of a closed set. Any other type has none.
    pub(crate) fn choices(self) -> Vec<String> {
        if let Json::Choice(list) = self.json { list() } else { Vec::new() }
    }
}

macro_rules! cell_values {
    ($($type:ty: $json:ident = |$own:pat_param| $cell:expr;)*) => {$(
        impl CellValue for $type {
            const TYPE: ValueType = ValueType::of(Json::$json);

            fn cell(&self) -> Cell {
                let $own = self;
                $cell.into()
            }
        }
    )*};
}

cell_values! {
    String: Text = |text| text.as_str();
    &'static str: Text = |text| *text;
    Currency: Text = |currency| currency.as_str();
    GpuType: Text = |name| name.as_str();
    GpuCounts: Text = |counts| Value::Named(if counts.is_empty() { "0".into() } else { counts.to_string() }, counts.in_words());
    GpuPrices: Text = |prices| Value::Named(prices.to_string(), prices.to_string().replace('=', ":\u{a0}"));
    OtherAmounts: Text = |all| {
        let words = all.0.iter().map(|(currency, amount)| amount.in_full(currency));
        Value::Named(all.to_string(), Vec::from_iter(words).join(" and "))
    };
    bool: Boolean = |flag| *flag;
    i32: Integer = |count| i64::from(*count);
    i64: Integer = |count| *count;
    usize: Integer = |count| *count;
    Year: Integer = |Year(year)| Value::Year(*year);
    Seconds: Integer = |Seconds(seconds)| Value::Seconds(*seconds);
    Bytes: Integer = |bytes| *bytes;
    Decimal: Number = |number| *number;
    Hundredths: Number = |Hundredths(number)| Value::Decimal(*number);
    Quantity: Number = |Quantity { amount, currency }| Cell::amount(*amount, currency);
    ExactQuantity: Number = |ExactQuantity { amount, currency }| Cell::exact(*amount, currency);
    Share: Percent = |share| *share;
    Date: Date = |day| *day;
    Instant: DateTime = |instant| *instant;
    Month: Month = |month| Value::Month(*month);
}

/// A year, which people see with no comma.
#[derive(Clone, Copy)]
pub struct Year(pub i64);

/// A duration, which people see as `2:05:00`.
pub struct Seconds(pub i64);

/// A number that is shown with two places even if they are zeros. A plain [`Decimal`] drops those.
pub struct Hundredths(pub(crate) Decimal);

/// Converts seconds to hours or days, with enough places to give the seconds back.
pub(crate) fn in_units_of(seconds: i64, unit_seconds: i64) -> Decimal {
    (Decimal::from(seconds) / Decimal::from(unit_seconds)).round_dp(6).normalize()
}

/// An amount of a currency. A page may round it, as in `1.25 kSU`.
pub struct Quantity {
    pub amount: Amount,
    pub currency: Currency,
}

impl Quantity {
    pub(crate) fn new(amount: Amount, currency: &Currency) -> Self {
        Self { amount, currency: currency.clone() }
    }

    pub(crate) fn su(amount: Amount) -> Self {
        Self { amount, currency: Currency::su() }
    }
}

/// An amount that people must see to the last cent, and never in thousands.
pub struct ExactQuantity {
    pub amount: Amount,
    pub currency: Currency,
}

impl ExactQuantity {
    pub(crate) fn new(amount: Amount, currency: &Currency) -> Self {
        Self { amount, currency: currency.clone() }
    }
}

/// The amount of an allocation. An unlimited one is null for programs.
pub struct Allowed {
    pub size: Size,
    pub currency: Currency,
}

impl CellValue for Allowed {
    const TYPE: ValueType = Option::<Quantity>::TYPE;

    fn cell(&self) -> Cell {
        match self.size {
            Size::Limited(amount) => Cell::amount(amount, &self.currency),
            Size::Unlimited => Cell::nothing("Unlimited"),
        }
    }

    fn word(&self) -> Option<&'static str> {
        (self.size == Size::Unlimited).then_some("unlimited")
    }
}

/// A cell of a column whose type a centre has chosen.
pub struct AnyValue(Value);

impl CellValue for AnyValue {
    const TYPE: ValueType = ValueType { is_nullable: true, ..ValueType::of(Json::TextOrNumber) };

    fn cell(&self) -> Cell {
        self.0.clone().into()
    }
}

/// A number or nothing, where the query decides whether it is an amount, a count or a percentage.
#[derive(Clone)]
pub struct AnyNumber(Value);

impl AnyNumber {
    pub(crate) const UNKNOWN: Self = Self(Value::Empty);

    pub(crate) fn of<T: CellValue>(number: T) -> Self {
        const { assert!(matches!(T::TYPE.json, Json::Integer | Json::Number | Json::Percent)) };
        Self(number.cell().value)
    }

    pub fn value(&self) -> &Value {
        &self.0
    }
}

impl CellValue for AnyNumber {
    const TYPE: ValueType = Option::<Decimal>::TYPE;

    fn cell(&self) -> Cell {
        self.0.clone().into()
    }
}

impl<T: CellValue> CellValue for Option<T> {
    const TYPE: ValueType = ValueType { is_nullable: true, ..T::TYPE };

    fn cell(&self) -> Cell {
        self.as_ref().map_or(Cell::EMPTY, T::cell)
    }
}

/// A value whose absence has a meaning. Programs then get null, and people the label, such as "Everyone".
pub struct OrLabel<T>(pub Option<T>, pub &'static str);

impl<T: CellValue> CellValue for OrLabel<T> {
    const TYPE: ValueType = Option::<T>::TYPE;

    fn cell(&self) -> Cell {
        self.0.as_ref().map_or(Cell::nothing(self.1), T::cell)
    }

    fn word(&self) -> Option<&'static str> {
        self.0.as_ref()?.word()
    }
}

/// A value in a column that only some readers or queries get. It is `None` where the report omits the column.
pub struct Omittable<T>(pub Option<T>);

impl<T: CellValue> CellValue for Omittable<T> {
    const TYPE: ValueType = ValueType { is_omittable: true, ..T::TYPE };

    fn cell(&self) -> Cell {
        self.0.cell()
    }
}

/// A text in a syntax for programs, with the same in words for people.
pub struct Worded {
    pub(crate) text: String,
    pub(crate) words: String,
}

impl CellValue for Worded {
    const TYPE: ValueType = String::TYPE;

    fn cell(&self) -> Cell {
        Value::Named(self.text.clone(), self.words.clone()).into()
    }
}

/// A value that may be a link on a page.
pub struct Linked<T = String> {
    pub value: T,
    pub link: Option<Link>,
}

impl<T> Linked<T> {
    pub(crate) fn new(value: T, link: Link) -> Self {
        Self { value, link: Some(link) }
    }
}

impl Linked {
    /// An account's name, which leads to the page of its project or department.
    pub(crate) fn project(name: &str) -> Self {
        Self::new(name.to_owned(), Link::Project(name.to_owned()))
    }
}

impl<T: CellValue> CellValue for Linked<T> {
    const TYPE: ValueType = T::TYPE;

    fn cell(&self) -> Cell {
        Cell { link: self.link.clone(), ..self.value.cell() }
    }
}
