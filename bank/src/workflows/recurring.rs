//! The rules for recurring and starter allocations, and the amounts that single projects have under them.

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::books::Size;
use bursar_domain::books::recurring::{Cycle, Every, OwnAmount, Rule, Version};
use bursar_domain::{ClusterId, Currency, Instant, Name, Period, RuleId, counted};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::books::funding::{self, Funder};
use crate::directory::accounts::{self, Account};
use crate::directory::departments;
use crate::store::centres;
use crate::{Centre, Change, Error, Read, Result, Write};

const REASON: &str = "a recurring allocation was changed";

/// One version of a rule. The same key with a later first day is a new version, from the period that has that day.
pub struct Declaration {
    pub key: Name,
    pub size: Size,
    pub currency: Currency,
    pub cycle: Cycle,
    pub days: Option<i32>,
    pub from: Date,
    pub through: Option<Date>,
    pub is_subsidy: bool,
    pub clusters: Vec<ClusterId>,
    pub departments: Vec<Name>,
    pub projects: Vec<Name>,
}

/// Adds or replaces a version. It takes the place of the one that began on `former`, if that is given.
#[use_case]
pub async fn declare(write: &mut Write, wanted: Declaration, former: Option<Date>) -> Result<()> {
    record(write, wanted, former).await?;
    Funder::new(write).finish_with_rules(&Scope::WholeCentre, REASON).await
}

/// [`declare`] for a caller that brings the allocations into line afterwards.
#[use_case]
pub async fn record(write: &mut Write, wanted: Declaration, former: Option<Date>) -> Result<()> {
    write.require_admin()?;
    let (mut version, mut rules) = (version_of(write, &wanted).await?, write.centre.recurring.clone());
    let index =
        rules.iter().position(|rule| Name::key_of(&rule.key) == wanted.key.key()).unwrap_or_else(|| {
            let id = RuleId(rules.iter().map(|rule| rule.id.0).max().unwrap_or(0) + 1);
            rules.push(Rule {
                id,
                key: wanted.key.to_string(),
                cycle: wanted.cycle,
                currency: wanted.currency.clone(),
                versions: Vec::new(),
            });
            rules.len() - 1
        });
    let (rule, calendar) = (&mut rules[index], write.calendar());
    let mut change = Change::to("recurring allocation", &rule.key, rule.versions.is_empty());
    // A period has one amount, so a version replaces any other that begins in its period.
    let (cycle, former) = (wanted.cycle, former.map(|day| calendar.start_of(day)));
    let first = cycle.first_of(version.period.start, calendar);
    let is_replaced = |old: &mut Version| {
        Some(old.period.start) == former || cycle.first_of(old.period.start, calendar) == first
    };
    let replaced: Vec<Version> = rule.versions.extract_if(.., is_replaced).collect();
    let starts = replaced.iter().map(|old| old.period.start).filter(|start| Some(*start) != former);
    version.period.start = starts.fold(version.period.start, Instant::min);
    if rule.currency != wanted.currency {
        return Err(Error::in_field(
            "currency",
            format!(
                "the recurring allocation {} is in {}; choose another name for one in {}",
                rule.key, rule.currency, wanted.currency
            ),
        ));
    } else if rule.cycle != wanted.cycle && !rule.versions.is_empty() {
        return Err(Error::in_field(
            "every",
            format!(
                "the recurring allocation {} has other periods; give it a last day, and add one with \
                    another name",
                rule.key
            ),
        ));
    } else if rule.cycle == wanted.cycle && replaced == [version.clone()] {
        return Ok(());
    }
    rule.cycle = wanted.cycle;
    change.note(describe(write, rule, &version));
    replaced.iter().for_each(|old| change.note(format!("was {}", describe(write, rule, old))));
    rule.versions.push(version);
    rule.versions.sort_by_key(|version| version.period.start);
    write.record(change);
    centres::save_funding_terms(write, Centre { recurring: rules, ..write.centre.clone() }).await
}

async fn version_of(read: &Read, wanted: &Declaration) -> Result<Version> {
    const MAX_KEY_CHARACTERS: usize = 40;
    let key = wanted.key.as_str();
    if key.contains(['/', '@']) || key.chars().count() > MAX_KEY_CHARACTERS {
        return Err(Error::in_field(
            "key",
            format!("the name can have up to {MAX_KEY_CHARACTERS} characters, and cannot contain / or @"),
        ));
    } else if (wanted.cycle.every == Every::Once) != wanted.days.is_some() {
        return Err(Error::in_field(
            "days",
            "give the number of days for an allocation that is given once, and only for that",
        ));
    }
    funding::refuse_subsidy(wanted.is_subsidy, &wanted.currency)?;
    let (mut departments, mut projects) = (Vec::new(), Vec::new());
    for name in &wanted.departments {
        departments.push(departments::find(read, "departments", name).await?);
    }
    for name in &wanted.projects {
        let project = accounts::named(read, name.as_str()).await?.and_then(|account| account.project_id);
        projects.push(
            project.ok_or_else(|| Error::in_field("projects", Error::no_such("project", name.as_str())))?,
        );
    }
    departments.sort();
    departments.dedup();
    projects.sort();
    projects.dedup();
    Ok(Version {
        period: read
            .calendar()
            .range(Some(wanted.from), wanted.through)
            .map_err(|why| Error::in_field("through", why))?,
        size: wanted.size,
        days: wanted.days,
        is_subsidy: wanted.is_subsidy,
        clusters: wanted.clusters.clone(),
        departments,
        projects,
    })
}

fn describe(read: &Read, rule: &Rule, version: &Version) -> String {
    let how_often = version.days.map_or(format!("each {}", rule.cycle.every), |days| {
        format!("once, for {}", counted(days.into(), "day"))
    });
    let named = [(version.departments.len(), "department"), (version.projects.len(), "project")]
        .into_iter()
        .filter(|(count, _)| *count > 0);
    let named = named.map(|(count, noun)| counted(count.try_into().unwrap_or_default(), noun));
    let whom = named
        .reduce(|first, second| format!("{first} and {second}"))
        .unwrap_or(if version.days.is_some() { "every new project" } else { "every project" }.into());
    let subsidy = if version.is_subsidy { " as a subsidy" } else { "" };
    format!(
        "{}{subsidy} {how_often} for {whom} {}",
        version.size.in_full(&rule.currency),
        funding::describe_days(version.period, read.calendar())
    )
}

fn rule_named<'a>(read: &'a Read, key: &str) -> Result<&'a Rule> {
    read.centre
        .rules()
        .find(|rule| Name::key_of(&rule.key) == Name::key_of(key))
        .ok_or_else(|| Error::in_field("key", Error::no_such("recurring allocation", key)))
}

/// Removes a version, as if it had never been entered.
#[use_case]
pub async fn remove(write: &mut Write, key: &str, from: Date) -> Result<()> {
    write.require_admin()?;
    let (rule, start) = (rule_named(write, key)?, write.calendar().start_of(from));
    let version = rule.versions.iter().find(|version| version.period.start == start);
    let version = version.ok_or_else(|| {
        Error::in_field("from", format!("the recurring allocation {} has no amount from {from}", rule.key))
    })?;
    write.record(Change::event(
        "recurring allocation",
        &rule.key,
        format!("removed {}", describe(write, rule, version)),
    ));
    let (id, mut centre) = (rule.id, write.centre.clone());
    for rule in centre.recurring.iter_mut().filter(|rule| rule.id == id) {
        rule.versions.retain(|version| version.period.start != start);
    }
    let is_gone = centre.recurring.iter().any(|rule| rule.id == id && rule.versions.is_empty());
    centres::save_funding_terms(write, centre).await?;
    let mut funder = Funder::new(write);
    // A later rule of the same name begins afresh.
    for account in accounts::within(write, &Scope::WholeCentre).await? {
        let mut terms = account.terms.clone();
        terms.own_amounts.retain(|own| own.rule != id || !is_gone);
        if terms != account.terms {
            funder.save_terms(&account, &terms).await?;
        }
    }
    funder.finish_with_rules(&Scope::WholeCentre, REASON).await
}

impl Funder<'_> {
    /// Gives a project its own amounts, each from the period that has its day or for all periods. They replace any later
    /// ones. With no size, the project is treated like the others.
    #[use_case]
    pub async fn set_own_amounts(
        &mut self,
        main: &Account,
        key: &str,
        mut amounts: Vec<(Option<Date>, Option<Size>)>,
    ) -> Result<()> {
        let write = self.write;
        write.require(Permission::Fund, Target::Account(main.id))?;
        main.require_main()?;
        let (rule, stored) = (rule_named(write, key)?, accounts::by_id(write, main.id).await?.terms);
        let (mut terms, mut change) = (stored.clone(), Change::to("project", &main.name, false));
        amounts.sort_by_key(|(from, _)| *from);
        for (from, size) in amounts {
            let start = from.map_or(Instant::EARLIEST, |day| {
                rule.cycle.period_at(write.calendar().start_of(day), write.calendar()).start
            });
            terms.own_amounts.retain(|own| own.rule != rule.id || own.from < start);
            if terms.own_amounts.iter().rfind(|own| own.rule == rule.id).and_then(|own| own.size) != size {
                terms.own_amounts.push(OwnAmount { rule: rule.id, from: start, size });
            }
            let what = match size {
                Some(size) if size.is_nothing() => "is left out of".into(),
                Some(size) => format!("gets {} from", size.in_full(&rule.currency)),
                None => "gets the usual amount from".into(),
            };
            let days = funding::describe_days(Period { start, ..Period::ALWAYS }, write.calendar());
            change.note(format!("{what} the recurring allocation {} {days}", rule.key));
        }
        terms.own_amounts.sort_by_key(|own| (own.rule, own.from));
        if terms != stored {
            write.record(change);
            self.save_terms(main, &terms).await?;
        }
        Ok(())
    }
}
