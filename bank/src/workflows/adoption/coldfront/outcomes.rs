//! ColdFront's publications and grants.

use bursar_domain::outcomes::{Award, Paper};
use bursar_domain::{Amount, Currency, Invalid, invalid};

use super::dump::{Dump, Record};

pub(super) fn paper(record: &Record) -> Paper {
    Paper {
        doi: record.text("unique_id").parse().ok(),
        title: record.given("title"),
        authors: Paper::authors_of(record.text("author").split(" and ").map(|name| {
            match name.split(", ").collect::<Vec<_>>()[..] {
                // BibTeX's "Last, First" could not be told from two authors once the names are joined with commas.
                [last, first] if record.raw("author").contains(" and ") => format!("{first} {last}"),
                _ => name.to_owned(),
            }
        })),
        journal: record.given("journal"),
        year: record.text("year").parse().ok().filter(|year| Paper::YEARS.contains(year)),
    }
}

/// The inner error says why this one grant cannot come over.
pub(super) fn award(
    dump: &Dump,
    record: &Record,
    currency: &Currency,
) -> Result<Result<Award, Invalid>, Invalid> {
    let (status, agency) = (
        dump.label(record, "status", "grant.grantstatuschoice")?,
        dump.label(record, "funding_agency", "grant.grantfundingagency")?,
    );
    let money = |field: &str| {
        record.text(field).replace('$', "").parse::<Amount>().and_then(|own| Ok(own.to_places(2)?))
    };
    let day = |field: &str| {
        record.day(field).ok_or_else(|| invalid!("its {field} is not a day between the years 1970 and 2199"))
    };
    let award = || {
        Ok(Award {
            title: record.text("title"),
            funder: record
                .given("other_funding_agency")
                .filter(|_| agency == "Other")
                .or(Some(agency.clone())),
            number: record.given("grant_number").or(record.given("other_award_number")),
            investigator: record.given("grant_pi_full_name"),
            from: day("grant_start")?,
            through: day("grant_end")?,
            amount: money("total_amount_awarded")?,
            currency: currency.clone(),
            direct_costs: money("direct_funding").ok(),
            credit_percent: record.text("percent_credit").trim_end_matches(['%', ' ']).parse().ok(),
        })
    };
    Ok(if status == "Pending" {
        Err(invalid!("it is pending, and Bursar lists only grants that have been awarded"))
    } else {
        award()
    })
}
