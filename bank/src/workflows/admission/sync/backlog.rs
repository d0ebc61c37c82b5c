//! What is kept of a queue's waiting jobs: what they could cost, and whose wait for a weekly limit.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::admission::Admitter;
use bursar_domain::{AccountId, Amount, ClusterId, Currency, PersonId, ProjectId};

use crate::directory::projects;
use crate::store::db::Sql;
use crate::store::entities::waiting_cost::{Column, Entity, Model};
use crate::workflows::scheduling::Member;
use crate::{Result, Write};

/// One member's jobs that are priced in a currency.
struct Cost {
    currency: Currency,
    jobs: i64,
    amount: Amount,
    startable: Amount,
}

#[derive(Default)]
pub(super) struct Backlog {
    costs: BTreeMap<(AccountId, PersonId), Vec<Cost>>,
    pub braked: BTreeSet<(PersonId, ProjectId)>,
}

impl Backlog {
    pub(super) fn add(
        &mut self,
        member: Member,
        tasks: i64,
        cost_of_each: &[(Currency, Amount)],
        is_blocked: bool,
    ) {
        let all = self.costs.entry((member.account, member.person)).or_default();
        for (currency, each) in cost_of_each {
            let amount = each.saturating_times(tasks);
            let startable = if is_blocked { Amount::ZERO } else { amount };
            match all.iter_mut().find(|own| own.currency == *currency) {
                Some(own) => {
                    (own.jobs, own.amount) = (own.jobs + tasks, own.amount.saturating_plus(amount));
                    own.startable = own.startable.saturating_plus(startable);
                }
                None => all.push(Cost { currency: currency.clone(), jobs: tasks, amount, startable }),
            }
        }
    }

    /// No more of a member's jobs can start than their cap and weekly limit have room for.
    pub(super) fn keep_to_allowances(&mut self, admitter: &Admitter) {
        for (&(account, person), all) in &mut self.costs {
            for limit in admitter.allowances_on(person, account) {
                for own in all.iter_mut().filter(|own| own.currency == limit.currency) {
                    own.startable = own.startable.min(limit.room().unwrap_or_default().or_zero_if_negative());
                }
            }
        }
    }

    /// Replaces what the cluster's last queue had. Most of it has seldom changed.
    pub(super) async fn save(&self, write: &Write, cluster_id: ClusterId) -> Result<()> {
        let stored = write.select::<Entity>().where_eq(Column::ClusterId, cluster_id).all().await?;
        let mut stored: BTreeMap<_, _> = stored
            .into_iter()
            .map(|row| ((row.account_id, row.person_id, row.currency.clone()), row))
            .collect();
        let (centre_id, mut changed) = (write.centre.id, Vec::new());
        for (&(account_id, person_id), all) in &self.costs {
            for &Cost { ref currency, jobs, amount, startable } in all {
                let former = stored.remove(&(account_id, person_id, currency.clone()));
                let currency = currency.clone();
                let row =
                    Model { centre_id, account_id, person_id, cluster_id, currency, jobs, amount, startable };
                changed.extend((former.as_ref() != Some(&row)).then_some(row));
            }
        }
        write.save_all(changed).await?;
        let gone = stored
            .into_keys()
            .map(|(account, person, currency)| values![centre_id, account, person, cluster_id, currency]);
        let key = "centre_id, account_id, person_id, cluster_id, currency";
        Sql::delete_keys(write.db(), "waiting_costs", key, gone.collect(), "TRUE").await?;
        projects::note_braked(write, &self.braked).await
    }
}
