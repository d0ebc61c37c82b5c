//! The parts of a centre file about recurring allocations and billing: their keys, applying them and exporting them.

use std::collections::{BTreeMap, HashMap, HashSet};

use bursar_domain::billing::{self as domain, FundCodes, JournalColumn};
use bursar_domain::books::recurring::{Cycle, Every};
use bursar_domain::{Currency, DepartmentId, Former, Instant, Month, Name, Title};
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::json;
use toml::{Spanned, Value};

use super::Applier;
use super::source::Source;
use super::syntax::{Earlier, File, Project};
use super::values::{Day, Text, Within, given};
use crate::books::funding::Funder;
use crate::directory::accounts::Account;
use crate::directory::{clusters, currencies, departments};
use crate::workflows::billing::{self, PriceKey};
use crate::workflows::recurring;
use crate::{Error, Read, Result, Write, reports};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Recurring {
    key: Text<Name>,
    amount: Spanned<Value>,
    currency: Option<String>,
    every: Every,
    year_starts: Option<Within<1, 12>>,
    days: Option<Within<1, 3_660>>,
    from: Day,
    through: Option<Day>,
    #[serde(default)]
    subsidy: bool,
    #[serde(default)]
    clusters: Vec<String>,
    #[serde(default)]
    departments: Vec<Text<Name>>,
    #[serde(default)]
    projects: Vec<Text<Name>>,
}

/// With no amount, the project gets the usual one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OwnAmount {
    key: Text<Name>,
    amount: Option<Spanned<Value>>,
    from: Option<Day>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Price {
    currency: Option<String>,
    price: Decimal,
    #[serde(rename = "in")]
    money: Text<Currency>,
    list: Option<Text<Name>>,
    from: Option<Day>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FundCode {
    code: String,
    percent: Option<Decimal>,
    from: Option<Day>,
    through: Option<Day>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    invoice_address: Option<String>,
    invoice_terms: Option<String>,
    invoices_from: Option<Text<Month>>,
    fund_code_pattern: Option<Text<Title>>,
    fund_code_example: Option<Text<Title>>,
    approve_fund_codes: Option<bool>,
    revenue_account: Option<Text<Title>>,
    journal_columns: Option<Vec<Text<JournalColumn>>>,
}

fn date(day: &Option<Day>) -> Option<jiff::civil::Date> {
    day.as_ref().map(|day| day.0)
}

/// Declares what belongs to the whole centre. The caller must bring the recurring allocations into line afterwards.
pub(super) async fn declare(write: &mut Write, source: &Source, file: &File) -> Result<()> {
    if let Some(settings) = &file.billing {
        let own = settings.get_ref();
        let wanted = billing::Settings {
            address: own.invoice_address.clone().map(Some),
            terms: own.invoice_terms.clone().map(Some),
            invoices_from: given(&own.invoices_from).map(Some),
            code_pattern: given(&own.fund_code_pattern).map(Some),
            code_example: given(&own.fund_code_example).map(Some),
            approves_codes: own.approve_fund_codes,
            revenue_account: given(&own.revenue_account).map(Some),
            journal: own
                .journal_columns
                .as_ref()
                .map(|all| all.iter().map(|column| column.0.clone()).collect()),
        };
        billing::declare_settings(write, wanted).await.map_err(source.blame(settings))?;
    }
    let mut seen = HashSet::new();
    for (price, own) in file.prices.iter().map(|price| (price, price.get_ref())) {
        let currency =
            currencies::currency(write, own.currency.as_deref()).await.map_err(source.blame(price))?;
        let key = PriceKey { currency, list: given(&own.list), from: date(&own.from) };
        if !seen.insert((key.currency.clone(), key.list.as_ref().map(Name::key), key.from)) {
            return Err(source.blame(price)(Error::invalid(
                "there is a price above for this currency, list and day",
            )));
        }
        billing::declare_price(write, key, own.price, own.money.0.clone(), None)
            .await
            .map_err(source.blame(price))?;
    }
    let mut seen = HashSet::new();
    for (rule, own) in file.recurring.iter().map(|rule| (rule, rule.get_ref())) {
        let cycle = Cycle {
            every: own.every,
            year_starts: own.year_starts.and_then(|month| month.0.try_into().ok()).unwrap_or(1),
        };
        if !seen.insert((
            own.key.0.key(),
            cycle.first_of(write.calendar().start_of(own.from.0), write.calendar()),
        )) {
            return Err(source.blame(rule)(Error::invalid(
                "there is a recurring allocation above with this key that begins in the same period",
            )));
        }
        let names = |all: &[Text<Name>]| all.iter().map(|name| name.0.clone()).collect();
        let wanted = recurring::Declaration {
            key: own.key.0.clone(),
            size: source.number(&own.amount)?,
            currency: currencies::currency(write, own.currency.as_deref())
                .await
                .map_err(source.blame(rule))?,
            cycle,
            days: own.days.map(|days| days.0),
            from: own.from.0,
            through: date(&own.through),
            is_subsidy: own.subsidy,
            clusters: clusters::ids_of(write, own.clusters.iter().map(String::as_str).collect())
                .await
                .map_err(source.blame(rule))?,
            departments: names(&own.departments),
            projects: names(&own.projects),
        };
        recurring::record(write, wanted, None).await.map_err(source.blame(rule))?;
    }
    Ok(())
}

impl Applier<'_> {
    pub(super) async fn bill_project(
        &self,
        funder: &mut Funder<'_>,
        main: &Account,
        project: &Spanned<Project>,
    ) -> Result<()> {
        let (wanted, calendar) = (project.get_ref(), self.write.calendar());
        if let Some(list) = &wanted.price_list {
            self.at(
                project,
                funder
                    .set_price_list(main, Some(&list.0).filter(|list| list.key() != "standard"), None)
                    .await,
            )?;
        }
        if let Some(earlier) = &wanted.former_price_lists {
            let former = self.former(
                "former_price_lists",
                earlier,
                earlier.iter().map(|each| Some(each.name.as_ref()?.0.to_string())).collect(),
            );
            self.at(project, funder.set_former_price_lists(main, self.at(project, former)?).await)?;
        }
        if let Some(codes) = &wanted.fund_codes {
            let code = |each: &FundCode| {
                domain::FundCode::new(
                    &each.code,
                    each.percent.unwrap_or(Decimal::ONE_HUNDRED),
                    calendar.range(date(&each.from), date(&each.through))?,
                )
            };
            let codes = codes
                .iter()
                .map(code)
                .collect::<Result<_, _>>()
                .and_then(|codes| FundCodes::new(codes, calendar));
            let codes = self.at(project, codes.map_err(|cause| Error::in_field("fund_codes", cause)))?;
            self.at(project, funder.set_codes(main, codes).await)?;
        }
        if let Some(limit) = &wanted.monthly_limit {
            let limit =
                (self.source.digits(limit) != "none").then(|| self.source.number(limit)).transpose()?;
            self.at(project, funder.set_monthly_limit(main, limit).await)?;
        }
        let mut by_rule: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for own in &wanted.recurring {
            let size = own.amount.as_ref().map(|amount| self.source.number(amount)).transpose()?;
            by_rule.entry(own.key.0.key()).or_default().push((date(&own.from), size));
        }
        for (key, amounts) in by_rule {
            self.at(
                project,
                funder
                    .set_own_amounts(main, &key, amounts)
                    .await
                    .map_err(|error| error.about_field("recurring")),
            )?;
        }
        Ok(())
    }

    pub(super) async fn former_departments(
        &self,
        field: &'static str,
        earlier: &Option<Vec<Earlier>>,
    ) -> Result<Option<Former<Option<DepartmentId>>>> {
        let (Some(earlier), mut ids) = (earlier, Vec::new()) else { return Ok(None) };
        for each in earlier {
            ids.push(match &each.name {
                Some(name) => Some(departments::find(self.write, field, &name.0).await?),
                None => None,
            });
        }
        self.former(field, earlier, ids).map(Some)
    }

    pub(super) fn former<T>(
        &self,
        field: &'static str,
        earlier: &[Earlier],
        values: Vec<T>,
    ) -> Result<Former<T>> {
        let ends: Vec<Instant> = earlier
            .iter()
            .map(|each| self.write.calendar().days(each.through.0, each.through.0).end)
            .collect();
        match ends.is_sorted_by(|one, next| one < next) {
            true => Ok(Former(values.into_iter().zip(ends).collect())),
            false => Err(Error::in_field(field, "list them in order of their last days, the earliest first")),
        }
    }
}

/// Writes the keys that [`declare`] reads.
pub(super) async fn export(read: &Read, file: &mut serde_json::Value) -> Result<()> {
    let (own, list) = (&read.centre.billing, |names: Option<String>| {
        names.map(|names| Vec::from_iter(names.split(", ").map(str::to_owned)))
    });
    let mut settings = json!({
        "invoice_address": own.address,
        "invoice_terms": own.terms,
        "invoices_from": read.centre.invoices_from.map(|at| read.calendar().month_of(at).to_string()),
        "fund_code_pattern": own.code_pattern,
        "fund_code_example": own.code_example,
        "approve_fund_codes": own.approves_codes.then_some(true),
        "revenue_account": own.revenue_account,
        "journal_columns": Vec::from_iter(own.journal.iter().map(ToString::to_string)),
    });
    super::export::drop_blanks(&mut settings);
    file["billing"] = json!(settings.as_object().filter(|keys| !keys.is_empty()));
    let prices = reports::billing::prices(read)?.rows.into_iter();
    file["prices"] = prices.map(|row| json!({"currency": row.currency, "price": row.price, "in": row.money, "list": row.list.0, "from": row.from.0})).collect();
    let rule = |row: reports::funding::recurring::RecurringRow| {
        json!({
            "key": row.key, "amount": row.amount.size.exact(), "currency": row.currency, "every": row.every,
            "year_starts": row.year_starts, "days": row.days, "from": row.from, "through": row.through,
            "subsidy": row.subsidy.then_some(true), "clusters": list(row.clusters),
            "departments": list(row.departments), "projects": list(row.projects),
        })
    };
    file["recurring"] = reports::funding::recurring::rules(read).await?.rows.into_iter().map(rule).collect();
    Ok(())
}

/// Adds a project's billing and its past to its part of the file.
pub(super) fn export_project(
    read: &Read,
    main: &Account,
    departments: &HashMap<DepartmentId, Account>,
    has_storage: bool,
    project: &mut serde_json::Value,
) {
    let (own, calendar) = (&main.terms.billing, read.calendar());
    let first_day = |at: Instant| (at > Instant::EARLIEST).then(|| calendar.day_of(at));
    let last_day = |end: Instant| (end < Instant::LATEST).then(|| calendar.last_day_before(end));
    let code = |each: &domain::FundCode| json!({"code": each.code, "percent": each.percent, "from": first_day(each.period.start), "through": last_day(each.period.end)});
    project["fund_codes"] = own.fund_codes.all().iter().map(code).collect();
    project["monthly_limit"] = json!(own.monthly_limit.map(|limit| limit.exact()));
    project["price_list"] = json!(own.price_list);
    project["former_price_lists"] = export_former(read, &own.former_price_lists, Clone::clone);
    project["former_departments"] =
        export_former(read, &main.former_departments, |id| departments[id].name.clone());
    let rule_of = |id| read.centre.rules().find(|rule| rule.id == id);
    let amounts = main.terms.own_amounts.iter().filter_map(|each| Some((rule_of(each.rule)?, each)));
    project["recurring"] = amounts.map(|(rule, each)| json!({"key": rule.key, "amount": each.size.map(|size| size.exact()), "from": first_day(each.from)})).collect();
    if read.centre.has_recurring() || has_storage {
        // A project whose first day is not known has always been there.
        project["created"] = json!(calendar.day_of(main.life.start).max(jiff::civil::date(1970, 1, 1)));
        project["closed_on"] = json!(first_day(main.life.end).filter(|_| main.is_closed));
    }
}

pub(super) fn export_former<T>(
    read: &Read,
    former: &Former<Option<T>>,
    name_of: impl Fn(&T) -> String,
) -> serde_json::Value {
    let earlier = |(value, until): &(Option<T>, Instant)| json!({"name": value.as_ref().map(&name_of), "through": read.calendar().last_day_before(*until)});
    former.0.iter().map(earlier).collect()
}
