//! What a job needs of one currency, beside what its account and its user have.

use std::rc::Rc;

use super::caps::{Allowance, Bound};
use super::overage::Overage;
use super::{Admitter, Request};
use crate::books::Hold;
use crate::rates::{Card, Job, Untyped};
use crate::{AccountId, Amount, Calendar, Currency, Instant, Invalid, Overflow, PersonId};

pub(super) struct Need<'a> {
    card: &'a Card,
    /// The job, or all the parts of a heterogeneous one.
    parts: Rc<[Job<'a>]>,
    pub cost: Amount,
    /// What this user may spend now: the account's available funds, or less under a cap.
    pub room: Amount,
    /// What the account has for all its members.
    pub available: Amount,
    pub shortfall: Amount,
    /// The job would start but for the brake.
    pub is_braked: bool,
    /// The most room that the user could ever have.
    pub ever: Amount,
    pub arrives_at: Option<Instant>,
    /// The cap or the brake, if it is what leaves the least room.
    cap: Option<&'a Allowance>,
    is_funded: bool,
    overage: Option<Overage<'a>>,
}

impl Admitter {
    /// Lists a need for each priced currency that the account has in force or must have, and for any other that the
    /// job would otherwise get round.
    pub(super) fn needs<'a>(
        &'a self,
        person: PersonId,
        account: AccountId,
        Request { job, other_parts, .. }: &Request<'a>,
    ) -> Result<Vec<Need<'a>>, Invalid> {
        let payer = &self.payers[&account];
        let parts: Rc<[Job<'a>]> = [job]
            .into_iter()
            .chain(other_parts)
            .map(|part| Job { is_high_priority: payer.is_high_priority, ..self.placed(*part) })
            .collect();
        let mut all: Vec<Need<'a>> = Vec::new();
        for card in self.tariff.cards_at(job.started_at) {
            let mut cost = Amount::ZERO;
            for part in parts.iter() {
                cost = cost.plus(card.quote(part, &self.calendar)?.amount)?;
            }
            let mut overage = self.overage(payer, &card.currency, job.started_at)?;
            // All the currencies of one job share the monthly limit.
            if let Some(Overage { price, limit: Some((_, left)), .. }) = &mut overage {
                let taken = all.iter().filter_map(Need::bill).filter(|(money, _)| **money == price.money);
                *left = left.minus(Amount::sum(taken.map(|(_, amount)| amount))?)?;
            }
            all.push(self.need(person, account, card, parts.clone(), cost, overage)?);
        }
        // What a currency that is not money prices, some currency that the job needs must price too.
        let tests: [fn(&Need<'_>) -> bool; 2] = [|need| need.charges_for_gpus(), |need| need.charges()];
        let demands = tests.map(|test| {
            all.iter().any(|need| test(need) && !(self.is_money)(need.currency())).then_some(test)
        });
        let (mut needed, mut others): (Vec<_>, Vec<_>) = all
            .into_iter()
            .partition(|need| need.is_funded || payer.wallet.terms.requires.contains(need.currency()));
        // Funds that are still to come are worth waiting for.
        others.sort_by_key(|need| (need.ever <= Amount::ZERO, (self.is_money)(need.currency())));
        for test in demands.into_iter().flatten() {
            if !needed.iter().any(test) {
                needed.extend(others.iter().position(test).map(|index| others.remove(index)));
            }
        }
        Ok(needed)
    }

    fn need<'a>(
        &'a self,
        person: PersonId,
        account: AccountId,
        card: &'a Card,
        parts: Rc<[Job<'a>]>,
        cost: Amount,
        overage: Option<Overage<'a>>,
    ) -> Result<Need<'a>, Overflow> {
        let (wallet, currency, cluster, at) =
            (&self.payers[&account].wallet, &card.currency, Some(self.cluster), parts[0].started_at);
        let funds = wallet.funds(currency, cluster, at)?;
        let mut room = funds.unwrap_or_default().available;
        if funds.is_some_and(|funds| funds.is_unlimited) {
            room = Amount::BOUNDLESS;
        } else if let Some(overage) = &overage {
            room = overage.room()?;
        } else if cost <= room {
            let (day, currency) = (self.calendar.start_of_day_at(at), currency.clone());
            let overdraft =
                wallet.overdraft_from(Hold { cluster: self.cluster, currency, day, amount: cost }, at)?;
            if overdraft > Amount::ZERO {
                room = cost.minus(overdraft)?;
            }
        }
        let mut need = Need {
            card,
            parts,
            cost,
            room,
            available: room,
            shortfall: Amount::ZERO,
            is_braked: false,
            ever: room,
            arrives_at: None,
            cap: None,
            is_funded: funds.is_some() || overage.is_some(),
            overage,
        };
        let find = |is_brake: bool| {
            self.allowances.get(&person).into_iter().flatten().find(|own| {
                own.currency == *currency
                    && own.accounts.contains(&account)
                    && (own.bound == Bound::Brake) == is_brake
            })
        };
        let (cap, brake) = (find(false), find(true));
        let (cap_room, brake_room) =
            (cap.map(Allowance::room).transpose()?, brake.map(Allowance::room).transpose()?);
        let own_room = cap_room.map_or(room, |cap_room| cap_room.min(room));
        if cost == Amount::ZERO || cost <= own_room {
            return Ok(match brake_room.filter(|left| cost > Amount::ZERO && cost > *left) {
                // The PI can lift the brake, so no job is too large to wait for it.
                Some(left) => {
                    Need { room: left, shortfall: cost.minus(left)?, is_braked: true, cap: brake, ..need }
                }
                None => Need { room: own_room, ..need },
            });
        }
        need.ever = wallet.most_ever(currency, cluster, at, &self.calendar, &self.policy)?;
        need.arrives_at = if cost <= room {
            Some(at)
        } else {
            wallet.next_arrival(currency, cluster, at, cost.minus(room)?, &self.calendar)
        };
        if let Some(overage) = &need.overage {
            need.ever = need.ever.plus(overage.each_month())?.min(Amount::BOUNDLESS);
            let next_month = self.calendar.month(self.calendar.month_of(at)).end;
            let renews = overage.each_month() > Amount::ZERO && wallet.price(currency, next_month).is_some();
            need.arrives_at = need.arrives_at.into_iter().chain(renews.then_some(next_month)).min();
        }
        if let Some((cap, cap_room)) = cap.zip(cap_room).filter(|(_, cap_room)| *cap_room < cost) {
            need.ever = need.ever.min(if cap.renews_at.is_some() {
                cap.limit
            } else {
                cap.limit.minus(cap.charged)?
            });
            need.arrives_at = need.arrives_at.zip(cap.renews_at).map(|(funds, renewal)| funds.max(renewal));
            if cap_room < room {
                (need.room, need.cap) = (cap_room, Some(cap));
            }
        }
        Ok(Need { shortfall: cost.minus(need.room)?, ..need })
    }
}

impl Need<'_> {
    pub fn currency(&self) -> &Currency {
        &self.card.currency
    }

    pub fn exceeds_whole_limit(&self) -> bool {
        self.cap.is_some_and(|cap| self.cost > cap.limit)
    }

    /// The money that the job could be billed, if any.
    pub fn bill(&self) -> Option<(&Currency, Amount)> {
        let overage = self.overage.as_ref()?;
        Some((&overage.price.money, overage.bill(self.cost).ok().filter(|bill| *bill > Amount::ZERO)?))
    }

    fn charges(&self) -> bool {
        self.cost > Amount::ZERO
    }

    fn charges_for_gpus(&self) -> bool {
        self.charges() && self.parts.iter().any(|part| self.card.rates.charges_for_gpus_of(part))
    }

    /// Says at which type's price a job is reckoned that asks for none, if another would cost less.
    pub fn describe_untyped(&self) -> Option<String> {
        let rates = &self.card.rates;
        let part = self.parts.iter().find(|part| part.gpus > part.gpu_types.total())?;
        let dearest = rates.dearest(part.untyped)?;
        let is_cheaper = |other| rates.gpu_rate(Some(other)) < rates.gpu_rate(Some(dearest));
        let has_cheaper = match part.untyped {
            Untyped::OneOf(all) | Untyped::OneOfOr(all, _) => all.iter().any(is_cheaper),
            _ => rates.gpu_types.0.keys().any(is_cheaper),
        };
        has_cheaper.then(|| {
            format!(" It names no GPU type, so it is reckoned at the price of {dearest}, the highest that it could get.")
        })
    }

    pub fn is_short(&self) -> bool {
        self.shortfall > Amount::ZERO
    }

    pub fn cost_for(&self, seconds: i64, calendar: &Calendar) -> Option<Amount> {
        self.parts.iter().try_fold(Amount::ZERO, |sum, part| {
            sum.plus(self.card.quote(&Job { seconds, ..*part }, calendar).ok()?.amount).ok()
        })
    }

    pub fn show(&self, amount: Amount) -> String {
        format!("{} {}", amount.in_units(), self.currency())
    }

    pub fn describe_room(&self, account: &str) -> String {
        let left =
            if self.room > Amount::ZERO { self.show(self.room) } else { format!("no {}", self.currency()) };
        if let (None, Some(Overage { price, limit: Some((limit, unused)), .. })) = (self.cap, &self.overage) {
            let [limit, unused] =
                [*limit, unused.or_zero_if_negative()].map(|amount| amount.in_full(&price.money));
            return format!(
                "The account {account} has {unused} left of its monthly limit of {limit}, so it has \
                    {left} available"
            );
        }
        match self.cap {
            Some(cap) => format!(
                "Your {} on {account}, {} {}, leaves {left}",
                cap.bound.noun(),
                self.show(cap.limit),
                cap.bound.in_words()
            ),
            None if self.is_funded => format!("The account {account} has {left} available"),
            None => format!(
                "The account {account} has no current allocation of {} on this cluster",
                self.currency()
            ),
        }
    }

    pub fn describe_ceiling(&self, account: &str) -> String {
        let whose = match (self.cap, &self.overage) {
            (Some(_), _) => "your cap on ",
            (None, Some(_)) => "the monthly limit of ",
            _ => "",
        };
        format!(
            "This job could cost {}, and {whose}{account} can never allow more than {}.",
            self.show(self.cost),
            self.show(self.ever)
        )
    }

    pub fn describe_shortfall(&self, account: &str) -> String {
        format!(
            "{}; this job needs {}, and is {} short.",
            self.describe_room(account),
            self.show(self.cost),
            self.show(self.shortfall)
        )
    }
}
