//! By how much an import or a revision has changed the accounts' charges.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::{AccountId, Amount, Calendar, Currency, Usage};
use bursar_macros::boxed;

use super::roll_ups::ByAccount;
use crate::store::entities::account;
use crate::tables::table::{Cell, Kind, Table, Value};
use crate::{Read, Result, row};

/// Changes in usage by currency, and then by the account's name.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct ChargeChanges(BTreeMap<Currency, BTreeMap<String, Usage>>);

impl ChargeChanges {
    #[boxed]
    pub(crate) async fn of(read: &Read, usage: ByAccount) -> Result<Self> {
        let ids: Vec<AccountId> = usage.keys().map(|(account, _)| *account).collect();
        let names = read.select::<account::Entity>().where_in(account::Column::Id, ids);
        let (names, mut changes): (HashMap<AccountId, String>, _) = (
            names.values([account::Column::Id, account::Column::Name]).await?.into_iter().collect(),
            Self::default(),
        );
        for ((account, currency), usage) in usage.into_iter().filter(|(_, usage)| *usage != Usage::default())
        {
            changes
                .0
                .entry(currency)
                .or_default()
                .insert(names.get(&account).cloned().unwrap_or_default(), usage);
        }
        Ok(changes)
    }

    /// Adds further changes. Unless it keeps their names, the accounts are taken as one.
    pub(crate) fn add(&mut self, other: Self, keeps_names: bool) -> Result<()> {
        for (currency, accounts) in other.0 {
            let own = self.0.entry(currency).or_default();
            for (name, usage) in accounts {
                own.entry(if keeps_names { name } else { String::new() }).or_default().add(usage)?;
            }
        }
        Ok(())
    }

    /// Lists the totals, as in `1,200.00 SU, 12.00 USD`.
    pub(crate) fn totals(&self) -> Option<String> {
        let total = |(currency, accounts): (&Currency, &BTreeMap<String, Usage>)| {
            let sum = Amount::sum(accounts.values().map(|usage| usage.charged))
                .ok()
                .filter(|sum| *sum != Amount::ZERO)?;
            Some(format!("{} {currency}", sum.in_units()))
        };
        Some(self.0.iter().filter_map(total).collect::<Vec<_>>().join(", "))
            .filter(|totals| !totals.is_empty())
    }

    /// The end of a sentence that gives the totals, and the accounts that change most.
    pub(crate) fn in_brief(&self) -> String {
        const MAX_NAMED: usize = 5;
        let Some(totals) = self.totals() else { return String::new() };
        let mut parts = Vec::new();
        for (currency, accounts) in &self.0 {
            let mut largest: Vec<_> =
                accounts.iter().filter(|(_, usage)| usage.charged != Amount::ZERO).collect();
            largest.sort_by_key(|(_, usage)| std::cmp::Reverse(usage.charged.steps().unsigned_abs()));
            parts.extend(
                largest
                    .iter()
                    .take(MAX_NAMED)
                    .map(|(name, usage)| format!("{name} {} {currency}", usage.charged.in_units())),
            );
            parts.extend(largest.get(MAX_NAMED).map(|_| format!("{} more", largest.len() - MAX_NAMED)));
        }
        format!(", which changes the charges by {totals} ({})", parts.join("; "))
    }

    pub fn table(&self, calendar: &Calendar) -> Table {
        let columns = [
            ("account", "Account", Kind::Text),
            ("runs", "Jobs", Kind::Number),
            ("core_hours", "Core-hours", Kind::Number),
            ("charged", "Charge", Kind::Number),
            ("currency", "Currency", Kind::Text),
        ];
        let mut table = Table::new("What it would charge", calendar, columns);
        for (currency, accounts) in &self.0 {
            for (name, usage) in accounts {
                table.rows.push(row![
                    name.as_str(),
                    usage.runs,
                    Value::in_units_of(usage.core_seconds, 3600),
                    Cell::exact(usage.charged, currency),
                    currency.as_str()
                ]);
            }
        }
        table
    }
}
