//! What a queue's waiting jobs could cost, and whose jobs wait for a weekly limit.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::{AccountId, Amount, ClusterId, Currency, PersonId, ProjectId};

use crate::directory::projects;
use crate::store::entities::waiting_cost::{Column, Entity, Model};
use crate::workflows::scheduling::Member;
use crate::{Result, Write};

/// A currency, the number of jobs that are priced in it, and their cost.
type Cost = (Currency, i64, Amount);

#[derive(Default)]
pub(super) struct Backlog {
    costs: BTreeMap<(AccountId, PersonId), Vec<Cost>>,
    pub braked: BTreeSet<(PersonId, ProjectId)>,
}

impl Backlog {
    pub(super) fn add(&mut self, member: Member, tasks: i64, cost_of_each: &[(Currency, Amount)]) {
        let own = self.costs.entry((member.account, member.person)).or_default();
        for (currency, each) in cost_of_each {
            let cost = each.saturating_times(tasks);
            match own.iter_mut().find(|(other, ..)| other == currency) {
                Some((_, jobs, sum)) => (*jobs, *sum) = (*jobs + tasks, sum.saturating_plus(cost)),
                None => own.push((currency.clone(), tasks, cost)),
            }
        }
    }

    /// Replaces what the cluster's last queue had.
    pub(super) async fn save(&self, write: &Write, cluster_id: ClusterId) -> Result<()> {
        write.delete::<Entity>().where_eq(Column::ClusterId, cluster_id).run().await?;
        let (centre_id, mut rows) = (write.centre.id, Vec::new());
        for (&(account_id, person_id), own) in &self.costs {
            rows.extend(own.iter().cloned().map(|(currency, jobs, amount)| Model {
                centre_id,
                account_id,
                person_id,
                cluster_id,
                currency,
                jobs,
                amount,
            }));
        }
        write.insert_all(rows).await?;
        projects::note_braked(write, &self.braked).await
    }
}
