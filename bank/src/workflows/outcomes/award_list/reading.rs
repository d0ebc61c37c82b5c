//! The columns, days and amounts of an award list.

use std::collections::{HashMap, HashSet};

use bursar_domain::outcomes::{Award, letters_of};
use bursar_domain::{Currency, Invalid, invalid, parse_day, quoted};
use jiff::civil::Date;

use super::matching::Named;
use crate::tables::sheet::{Notation, Scale, Sheet, SheetCell, SheetRow, is_money};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum DateOrder {
    MonthFirst,
    DayFirst,
}

#[derive(Clone, Copy)]
enum Column {
    Username,
    Email,
    Pi,
    FirstName,
    LastName,
    Title,
    Funder,
    Number,
    From,
    Through,
    Amount,
    Currency,
}

/// Each column's headings, the best first, in the order of [`Column`].
const HEADINGS: [&str; Column::Currency as usize + 1] = [
    "piusername username pinetid netid login",
    "piemail piemailaddress email emailaddress",
    "piname pi principalinvestigator principalinvestigatorname leadpi investigator contactpi contactpiprojectleader name",
    "pifirstname firstname",
    "pilastname lastname surname",
    "awardtitle projecttitle granttitle title",
    "funder sponsor sponsorname agency fundingagency funding",
    "sponsorawardnumber sponsorawardid awardnumber awardno awardid grantnumber grantno grantid projectnumber number award",
    "start startdate awardstartdate projectstartdate awardstart projectstart begindate from firstday",
    "end enddate awardenddate projectenddate awardend projectend through to lastday",
    "totalamount totalawarded totalamountawarded totalaward amounttotal totalcost awardedamounttodate awardamount awardedamount amountawarded total amount",
    "currency",
];

pub(super) struct List<'a> {
    rows: &'a [SheetRow],
    columns: [Option<usize>; HEADINGS.len()],
    currency: Currency,
    scale: Scale,
    /// How the amounts are written, for the list's currency and each other one that it has.
    notations: HashMap<String, Notation>,
    order: Option<DateOrder>,
}

fn columns_of(row: &SheetRow) -> [Option<usize>; HEADINGS.len()] {
    let find = |heading: &str| {
        row.filled().find(|(_, text)| {
            [text, text.split('(').next().unwrap_or(text)].map(letters_of).contains(&heading.to_owned())
        })
    };
    HEADINGS.map(|headings| headings.split(' ').find_map(find).map(|(column, _)| column))
}

impl<'a> List<'a> {
    pub(super) fn of(
        sheet: &'a Sheet,
        currency: Currency,
        order: Option<DateOrder>,
    ) -> Result<Self, Invalid> {
        const MAX_LINES_BEFORE_HEADER: usize = 20;
        let candidates = sheet.rows.iter().take(MAX_LINES_BEFORE_HEADER).map(columns_of).enumerate().rev();
        let (header, columns) =
            candidates.max_by_key(|(_, columns)| columns.iter().flatten().count()).unwrap_or_default();
        let needed: [(&str, &[Column]); 5] = [
            ("PI", &[Column::Username, Column::Email, Column::Pi, Column::LastName]),
            ("Title", &[Column::Title]),
            ("Start", &[Column::From]),
            ("End", &[Column::Through]),
            ("Amount", &[Column::Amount]),
        ];
        if let Some((lacking, _)) =
            needed.iter().find(|(_, any)| any.iter().all(|own| columns[*own as usize].is_none()))
        {
            return Err(invalid!(
                "the list has no column headed {lacking}. It needs the headings PI, Title, Start, End and Amount, and may have Sponsor, Award number, Email, Username and Currency"
            ));
        }
        let heading = sheet.rows[header].text(columns[Column::Amount as usize].unwrap_or_default());
        if let Some((sign, code)) = [('€', "EUR"), ('£', "GBP")]
            .into_iter()
            .find(|(sign, code)| heading.contains(*sign) && currency.as_str() != *code)
        {
            return Err(invalid!(
                "the amounts are headed {sign}, and would be read as {currency}; give {code} as the currency"
            ));
        }
        let scale = Scale::of_heading(heading, &currency)?.unwrap_or_default();
        let mut list = Self {
            rows: &sheet.rows[header + 1..],
            columns,
            currency,
            scale,
            notations: HashMap::new(),
            order,
        };
        let codes = HashSet::<String>::from_iter(list.rows.iter().map(|row| list.currency_of(row)));
        for currency in codes.iter().filter_map(|code| code.parse::<Currency>().ok()).filter(is_money) {
            let notation =
                Notation::of(sheet, &currency, list.rows.iter().filter_map(|row| list.amount_of(row)));
            list.notations.insert(currency.to_string(), notation);
        }
        // A day above 12 anywhere in the list shows the order of all its dates.
        let numbers = list
            .rows
            .iter()
            .flat_map(|row| [Column::From, Column::Through].map(|own| numbers_of(list.text(row, own))))
            .flatten();
        let shown = numbers
            .filter_map(|own| match own {
                [13..=31, 1..=12, _] => Some(DateOrder::DayFirst),
                [1..=12, 13..=31, _] => Some(DateOrder::MonthFirst),
                _ => None,
            })
            .next();
        list.order = order.or(shown);
        Ok(list)
    }

    /// Lists the rows that name someone or have a first day, which a row of totals does not.
    pub(super) fn rows(&self) -> impl Iterator<Item = &'a SheetRow> {
        self.rows
            .iter()
            .filter(|row| !self.named(row).label().is_empty() || !self.text(row, Column::From).is_empty())
    }

    fn text(&self, row: &'a SheetRow, column: Column) -> &'a str {
        self.columns[column as usize].map_or("", |own| row.text(own))
    }

    fn currency_of(&self, row: &'a SheetRow) -> String {
        Some(self.text(row, Column::Currency))
            .filter(|code| !code.is_empty())
            .unwrap_or(self.currency.as_str())
            .to_uppercase()
    }

    fn amount_of(&self, row: &'a SheetRow) -> Option<&'a SheetCell> {
        row.cells.get(self.columns[Column::Amount as usize]?).filter(|cell| !cell.text.is_empty())
    }

    pub(super) fn title(&self, row: &'a SheetRow) -> &'a str {
        self.text(row, Column::Title)
    }

    pub(super) fn named(&self, row: &'a SheetRow) -> Named {
        let [mut username, mut email, mut pi, first, last] =
            [Column::Username, Column::Email, Column::Pi, Column::FirstName, Column::LastName]
                .map(|own| self.text(row, own));
        // Of several investigators, the first is the lead.
        pi = [";", " and ", " & ", " / "]
            .into_iter()
            .fold(pi, |names, between| names.split(between).next().unwrap_or(names))
            .trim();
        if let Some((name, address)) = pi.split_once('<') {
            (pi, email) = (name.trim(), if email.is_empty() { address.trim_end_matches('>') } else { email });
        }
        // A column headed PI may have any of the three.
        if pi.contains('@') && email.is_empty() {
            email = std::mem::take(&mut pi);
        } else if !pi.contains([' ', ',', '\u{a0}']) && username.is_empty() {
            username = std::mem::take(&mut pi);
        }
        let full_name =
            if pi.is_empty() { format!("{first} {last}").trim().to_owned() } else { pi.to_owned() };
        Named { username: username.to_owned(), email: email.to_owned(), full_name }
    }

    pub(super) fn award(&self, row: &'a SheetRow) -> Result<Award, Invalid> {
        let given = |column| Some(self.text(row, column).to_owned()).filter(|text| !text.is_empty());
        let (currency, amount) =
            (self.currency_of(row), self.amount_of(row).ok_or_else(|| invalid!("the award has no amount"))?);
        let notation = self.notations.get(&currency).ok_or_else(|| {
            invalid!("{} is not the code of a currency, like USD or EUR", quoted(&currency))
        })?;
        if let Some((_, heading)) = [(Column::From, "start"), (Column::Through, "end")]
            .into_iter()
            .find(|(own, _)| given(*own).is_none())
        {
            return Err(invalid!("the award has no {heading} date"));
        }
        Ok(Award {
            title: self.title(row).to_owned(),
            funder: given(Column::Funder),
            number: given(Column::Number),
            investigator: Some(self.named(row).full_name),
            from: self.day(self.text(row, Column::From))?,
            through: self.day(self.text(row, Column::Through))?,
            amount: notation
                .amount(amount, self.scale)
                .map_err(|cause| invalid!("{cause} (it is read as {currency})"))?,
            currency: currency.parse()?,
            direct_costs: None,
            credit_percent: None,
        })
    }

    fn day(&self, text: &str) -> Result<Date, Invalid> {
        const WORDED: [&str; 6] = ["%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"];
        let (year, month, day) = match (numbers_of(text), self.order) {
            (Some([year @ (100..), month, day]), _)
            | (Some([month, day, year]), Some(DateOrder::MonthFirst))
            | (Some([day, month, year]), Some(DateOrder::DayFirst)) => (year, month, day),
            (Some([day, month, year]), None) if day == month => (year, month, day),
            (Some(_), None) => {
                return Err(invalid!(
                    "{} could have the day or the month first; choose the order of the dates",
                    quoted(text)
                ));
            }
            (None, _) => {
                return parse_day(
                    &WORDED
                        .iter()
                        .find_map(|own| Date::strptime(own, text).ok())
                        .map_or(text.to_owned(), |day| day.to_string()),
                );
            }
        };
        let year = if year < 100 { year + if year < 70 { 2000 } else { 1900 } } else { year };
        parse_day(&format!("{year}-{month:02}-{day:02}")).map_err(|_| invalid!("{} is not a day like 2026-03-31, or its day and month are not in the order of the other dates", quoted(text)))
    }
}

/// Reads the three numbers of a date, which may be followed by a time.
fn numbers_of(text: &str) -> Option<[u16; 3]> {
    let parts = text.split([' ', 'T']).next()?.split(['-', '/', '.']).map(|part| part.parse().ok());
    parts.collect::<Option<Vec<u16>>>()?.try_into().ok()
}
