//! The parts of a centre file that fund accounts.

use std::collections::{HashMap, HashSet};

use bursar_domain::admission::caps::Limit;
use bursar_domain::books::recharge::{self, Schedule, SetPoint};
use bursar_domain::books::{Contribution, Dated, Hardware, Size};
use bursar_domain::{Amount, Instant, Name, Period, Policy};
use toml::{Spanned, Value};

use super::Applier;
use super::syntax::{Allocation, Cap, Equipment, Movement, Project, Recharge};
use super::values::{Day, Gpus, given};
use super::window::Window;
use crate::books::allocations;
use crate::books::funding::{self, ExportedMovement, Funder, Grant};
use crate::directory::accounts::{self, Account};
use crate::directory::{clusters, currencies, projects};
use crate::{Error, Result};

fn hardware_of(cores: Option<i32>, gpus: &Option<Gpus>) -> Hardware {
    let gpus = gpus.as_ref().map(|gpus| gpus.0.clone()).unwrap_or_default();
    Hardware { cores: cores.unwrap_or(0).into(), gpus, hourly_su: None }
}

impl Applier<'_> {
    pub(super) async fn funds(
        &self,
        funder: &mut Funder<'_>,
        window: &mut Window,
        allocation_order: &[usize],
    ) -> Result<()> {
        let (write, source, file) = (self.write, self.source, self.file);
        for project in window.of(&file.projects) {
            let main = accounts::find(write, project.get_ref().name.0.as_str()).await?;
            self.at(project, self.fund_project(funder, &main, project.get_ref()).await)?;
            self.bill_project(funder, &main, project).await?;
            if !project.get_ref().caps.is_empty() {
                self.cap_project(&main, project).await?;
            }
            if let Some(percent) = project.get_ref().weekly_limit {
                let percent = Some(percent.0.into()).filter(|percent| *percent > 0);
                self.at(project, projects::set_brake(write, &main, percent).await)?;
            }
        }
        for allocation in window.of(allocation_order).iter().map(|position| &file.allocations[*position]) {
            let wanted = allocation.get_ref();
            let (account, size) = (self.account(&wanted.account).await?, source.number(&wanted.amount)?);
            let grant = self.grant(wanted, size).await.map_err(source.blame(allocation))?;
            self.at(allocation, funder.grant(&account, grant).await)?;
            if let Some(factor) = wanted.overbooking {
                let (_, pool) = allocations::find(write, wanted.key.0.as_str()).await?;
                self.at(allocation, funder.overbook(&pool, factor).await)?;
            }
        }
        for limit in window.of(&file.credit_limits) {
            let wanted = limit.get_ref();
            let (account, amount) = (self.account(&wanted.account).await?, source.number(&wanted.amount)?);
            let currency =
                currencies::currency(write, wanted.currency.as_deref()).await.map_err(source.blame(limit))?;
            let at = wanted.from.as_ref().map_or(Instant::EARLIEST, |day| write.calendar().start_of(day.0));
            self.at(limit, funder.set_credit_limit(&account, Dated { currency, at, amount }).await)?;
        }
        for opening in window.of(&file.opening_balances) {
            let wanted = opening.get_ref();
            let (account, amount) = (self.account(&wanted.account).await?, self.balance(&wanted.amount)?);
            let currency = currencies::currency(write, wanted.currency.as_deref())
                .await
                .map_err(source.blame(opening))?;
            let at = self.instant(&wanted.at)?;
            let through = wanted.through.as_ref().map(|day| day.0);
            self.at(
                opening,
                funder.set_opening_balance(&account, Dated { currency, at, amount }, through).await,
            )?;
        }
        Ok(())
    }

    /// The movements go together, as two that are alike are told apart only by counting.
    pub(super) fn movements(&self, funder: &mut Funder<'_>) -> Result<()> {
        for movement in &self.file.movements {
            let Movement { at, from, to, steps, reason } = movement.get_ref();
            let (at, keys, amount) =
                (self.instant(at)?, [from.clone(), to.clone()], Amount::from_steps(*steps));
            funder.restore(ExportedMovement { at, keys, amount, reason: reason.0.clone() });
        }
        Ok(())
    }

    async fn cap_project(&self, main: &Account, project: &Spanned<Project>) -> Result<()> {
        let (write, source) = (self.write, self.source);
        let members = projects::members(write, main).await?.into_iter();
        let members: HashMap<String, _> =
            members.map(|member| (Name::key_of(&member.username), member)).collect();
        let (mut known_currencies, mut capped, mut wanted) = (HashMap::new(), HashSet::new(), Vec::new());
        for cap in &project.get_ref().caps {
            let (limit, Cap { member, currency, per, .. }) = (self.limit(cap)?, cap.get_ref());
            let code = currency.as_deref();
            let currency = match known_currencies.get(&code).cloned() {
                Some(known) => known,
                None => currencies::currency(write, code).await.map_err(source.blame(cap))?,
            };
            known_currencies.insert(code, currency.clone());
            let username = given(member);
            if let Some(name) = username.as_ref().filter(|name| !members.contains_key(&name.key()))
                && self.has_left(main, name).await?
            {
                continue;
            }
            let member = match username.as_ref().and_then(|name| members.get(&name.key())) {
                Some(member) => Some(member.clone()),
                // The file may use a username that has since been merged.
                None => projects::capped_member(write, main, username.as_ref().map(Name::as_str))
                    .await
                    .map_err(source.blame(cap))?,
            };
            if !capped.insert((member.as_ref().map(|member| member.id), currency.clone())) {
                let twice = Error::invalid("a member has one cap in each currency, and there is one above");
                return self.at(cap, Err(twice));
            }
            wanted.push(projects::WantedCap { member, currency, limit, per: *per });
        }
        self.at(project, projects::set_caps(write, main, wanted).await)
    }

    async fn fund_project(&self, funder: &mut Funder<'_>, main: &Account, wanted: &Project) -> Result<()> {
        if let Some(paid) = &wanted.paid {
            let mut contributions = Vec::new();
            for each in &paid.0 {
                contributions.push(self.contribution(main, each).await?);
            }
            funder.contribute(main, contributions).await?;
        }
        let usual_days = wanted.recharge.as_ref().and_then(|shares| shares.0.last()?.half_life_days);
        if let Some(shares) = &wanted.recharge {
            funder.recharge(main, false, &self.schedule(main, "recharge", &shares.0, None).await?).await?;
        }
        if let Some(shares) = &wanted.condo {
            funder.recharge(main, true, &self.schedule(main, "condo", &shares.0, usual_days).await?).await?;
        }
        if let Some(codes) = &wanted.requires {
            funder.require_currencies(main, codes).await?;
        }
        Ok(())
    }

    async fn contribution(&self, main: &Account, wanted: &Equipment) -> Result<Contribution> {
        let hourly_su =
            wanted.hourly_su.as_ref().map(|number| self.source.digits(number).parse()).transpose();
        let mut hardware = Hardware {
            hourly_su: hourly_su.map_err(|cause| Error::in_field("hourly_su", cause))?,
            ..hardware_of(wanted.cores.map(|cores| cores.0), &wanted.gpus)
        };
        if hardware.is_nothing() {
            return Err(Error::in_field("paid", "give the contributed cores or gpus"));
        }
        let period = self.period("paid", &wanted.from, &wanted.through)?;
        let stored = main.terms.pair.iter().flat_map(|pair| &pair.contributions).find(|own| {
            (own.period.start, own.hardware.cores, &own.hardware.gpus)
                == (period.start, hardware.cores, &hardware.gpus)
        });
        hardware.hourly_su = hardware.hourly_su.or(stored.and_then(|own| own.hardware.hourly_su));
        Ok(Contribution { hardware: funding::valued(self.write, hardware, period.start).await?, period })
    }

    /// The account's set points with those of the file. One with another first day stays.
    async fn schedule(
        &self,
        main: &Account,
        field: &'static str,
        shares: &[Recharge],
        usual_days: Option<f64>,
    ) -> Result<Schedule> {
        let (policy, mut stored) =
            (&self.write.centre.policy, funding::schedule(self.write, main, field == "condo").await?);
        let mut shares: Vec<&Recharge> = shares.iter().collect();
        shares.sort_by_key(|share| share.from.0);
        if let Some(pair) = shares.windows(2).find(|pair| pair[0].from.0 == pair[1].from.0) {
            return Err(Error::in_field(
                field,
                format!("two maximum balances (set_point) begin on {}", pair[0].from.0),
            ));
        }
        let mut declared = Schedule::default();
        for share in shares {
            let period = self.period(field, &share.from, &share.through)?;
            let half_life_seconds = funding::half_life(share.half_life_days.or(usual_days))?;
            let hardware = hardware_of(share.cores.map(|cores| cores.0), &share.gpus);
            let amount = match (&share.set_point, hardware.is_nothing()) {
                (Some(number), true) => {
                    self.source.digits(number).parse().map_err(|cause| Error::in_field(field, cause))?
                }
                (None, false) => {
                    let hourly = funding::valued(self.write, hardware, period.start).await?.hourly()?;
                    // Version 0.1.0 stored a quarter's allotment for the cores, and the same file must not cut that down.
                    let allotment = policy.allotment(hourly, Policy::DEFAULT_QUARTER_HOURS)?;
                    match stored.starting_at(period.start).is_some_and(|own| own.amount == allotment) {
                        true => allotment,
                        false => recharge::set_point_for(hourly, half_life_seconds, policy)?,
                    }
                }
                _ => return Err(Error::in_field(field, "give either set_point, or cores and gpus")),
            };
            declared.set(SetPoint { amount, half_life_seconds, period });
        }
        for new in declared
            .set_points()
            .iter()
            .filter(|each| stored.starting_at(each.period.start).is_none())
            .collect::<Vec<_>>()
        {
            let mut starts = stored.set_points().iter().map(|each| each.period.start);
            let Some(covered) = starts.find(|start| new.period.contains(*start)) else { continue };
            // If one set point is stored and one is declared, the file has corrected its first day.
            if stored.set_points().len() > 1 || declared.set_points().len() > 1 {
                let [new, covered] =
                    [new.period.start, covered].map(|start| self.write.calendar().day_of(start));
                let message = format!(
                    "the maximum balance from {new} would be cut short by the stored one from \
                        {covered}; list that one too, or remove it on the Funding tab"
                );
                return Err(Error::in_field(field, message));
            }
            stored.remove(covered);
        }
        declared.set_points().iter().for_each(|each| stored.set(*each));
        Ok(stored)
    }

    /// An amount that may be a debt.
    fn balance(&self, value: &Spanned<Value>) -> Result<Amount> {
        match self.source.digits(value).strip_prefix('-') {
            Some(debt) => Ok(self.at(value, debt.parse::<Amount>().map_err(Error::from))?.negated()?),
            None => self.source.number(value),
        }
    }

    pub(super) fn instant(&self, value: &Spanned<Value>) -> Result<Instant> {
        let text = match value.get_ref() {
            Value::String(text) => text.clone(),
            Value::Datetime(time) => time.to_string(),
            other => other.to_string(),
        };
        self.at(value, self.write.calendar().parse_instant(&text).map_err(Error::from))
    }

    fn period(&self, field: &'static str, from: &Day, through: &Option<Day>) -> Result<Period> {
        self.write
            .calendar()
            .range(Some(from.0), through.as_ref().map(|day| day.0))
            .map_err(|cause| Error::in_field(field, cause))
    }

    fn limit(&self, cap: &Spanned<Cap>) -> Result<Option<Limit>> {
        Ok(match (&cap.get_ref().amount, cap.get_ref().percent) {
            (Some(_), Some(_)) => {
                return Err(self.source.blame(cap)(Error::invalid(
                    "a cap has an amount or a percent, not both",
                )));
            }
            (Some(amount), None) => Some(Limit::Amount(self.source.number(amount)?)),
            (None, percent) => percent.map(|percent| Limit::Percent(percent.0)),
        })
    }

    async fn grant(&self, wanted: &Allocation, size: Size) -> Result<Grant> {
        let clusters =
            clusters::ids_of(self.write, wanted.clusters.iter().flatten().map(String::as_str).collect())
                .await?;
        Ok(Grant {
            currency: currencies::currency(self.write, wanted.currency.as_deref()).await?,
            clusters: wanted.clusters.is_some().then_some(clusters),
            parent: given(&wanted.parent),
            made: wanted.made.as_ref().map(|day| day.0),
            at_end: wanted.at_end,
            is_subsidy: wanted.subsidy,
            ..Grant::of_size(wanted.key.0.clone(), size, wanted.from.0, wanted.through.0)
        })
    }
}

/// Keeps the file's order, but puts each budget before its parts.
pub(super) fn parents_first(allocations: &[Spanned<Allocation>]) -> Vec<usize> {
    let by_key: HashMap<String, &Allocation> =
        allocations.iter().map(Spanned::get_ref).map(|each| (each.key.0.key(), each)).collect();
    let parent = |child: &&Allocation| by_key.get(&child.parent.as_ref()?.0.key()).copied();
    let mut ordered = Vec::from_iter(0..allocations.len());
    ordered.sort_by_cached_key(|position| {
        std::iter::successors(Some(allocations[*position].get_ref()), parent).take(allocations.len()).count()
    });
    ordered
}
