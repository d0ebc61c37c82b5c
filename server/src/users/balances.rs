//! `mybalance` and `gbalance`.

use bursar_bank::directory::accounts::{Account, Holder};
use bursar_bank::reports::ledger::BalanceQuery;
use bursar_bank::{Read, Result, reports};
use bursar_domain::Amount;
use bursar_domain::books::Funds;
use clap::{Args, ValueEnum};

use super::layout::{Style, amount, columns};
use super::{GoldFlags, chosen_accounts};

#[derive(Args)]
pub struct Flags {
    /// Show only this account
    #[arg(short)]
    project: Option<String>,
    /// Show only the accounts of this user
    #[arg(short)]
    user: Option<String>,
    /// Count only the funds that can be used on this cluster
    #[arg(short)]
    machine: Option<String>,
    /// Count the credit limit as part of the balance
    #[arg(long)]
    available: bool,
    /// Show only the sum of all the accounts
    #[arg(long, conflicts_with = "show")]
    total: bool,
    /// The columns to show, separated by commas
    #[arg(
        long,
        value_delimiter = ',',
        ignore_case = true,
        default_value = "Id,Name,Amount,Reserved,Balance,CreditLimit,Available"
    )]
    show: Vec<Column>,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    gold: GoldFlags,
}

#[derive(Clone, Copy, ValueEnum, strum::IntoStaticStr)]
#[value(rename_all = "PascalCase")]
enum Column {
    Id,
    Name,
    Amount,
    Reserved,
    Balance,
    CreditLimit,
    Available,
    #[value(alias = "Projects")]
    Project,
    Machines,
    Description,
}

pub async fn mybalance(read: &Read, me: Option<&str>, GoldFlags { hours, .. }: GoldFlags) -> Result<String> {
    let mut rows = Vec::new();
    for account in chosen_accounts(read, me, None, None).await? {
        let mut funds = reports::funding::explain(read, &account).await?.funds;
        funds.retain(|(currency, ..)| currency.is_su());
        let balances = funds.into_iter().map(|(_, cluster, funds)| (cluster, funds)).collect::<Vec<_>>();
        for (cluster, funds) in if balances.is_empty() { vec![Default::default()] } else { balances } {
            rows.push(vec![
                account.name.clone(),
                cluster.unwrap_or("ANY".into()),
                spendable(&funds, funds.balance, hours),
            ]);
        }
    }
    Ok(columns(&["Project", "Machines", "Balance"], rows, Style::default()))
}

pub async fn gbalance(
    read: &Read,
    Flags { project, user, machine, available, total, show, style, gold }: Flags,
) -> Result<String> {
    let query = BalanceQuery { account: project, user, cluster: machine.clone(), at: None };
    let funded =
        reports::ledger::funds(read, &query).await?.into_iter().filter(|(_, currency, _)| currency.is_su());
    let mut all: Vec<(Account, Funds)> = funded.map(|(account, _, funds)| (account, funds)).collect();
    let funded: std::collections::HashSet<_> = all.iter().map(|(account, _)| account.id).collect();
    let unfunded = reports::ledger::accounts_for(read, &query).await?.into_iter().filter(|account| {
        matches!(account.holder, Holder::Project | Holder::Person) && !funded.contains(&account.id)
    });
    all.extend(unfunded.map(|account| (account, Funds::default())));
    all.retain(|(account, _)| query.account.is_some() || !account.holder.passes_funds_on());
    all.sort_by_key(|(account, _)| account.id);
    let balance = |funds: &Funds| if available { funds.available } else { funds.balance };
    if total {
        let sum = Amount::sum(all.iter().map(|(_, funds)| balance(funds)))?;
        return Ok(columns(&["Balance"], vec![vec![amount(sum, gold.hours)]], style));
    }
    let cell = |(account, funds): &(Account, Funds), column: &Column| match column {
        Column::Id => account.id.0.to_string(),
        Column::Name | Column::Project => account.name.clone(),
        Column::Machines => machine.clone().unwrap_or("ANY".into()),
        Column::Description => account.title.clone().unwrap_or_default(),
        Column::Amount => amount(funds.amount, gold.hours),
        Column::Reserved => amount(funds.held, gold.hours),
        Column::Balance => spendable(funds, balance(funds), gold.hours),
        Column::CreditLimit => amount(funds.credit_limit, gold.hours),
        Column::Available => spendable(funds, funds.available, gold.hours),
    };
    let rows = all.iter().map(|row| show.iter().map(|column| cell(row, column)).collect()).collect();
    Ok(columns(&show.iter().map(Into::into).collect::<Vec<&str>>(), rows, style))
}

fn spendable(funds: &Funds, figure: Amount, hours: bool) -> String {
    if funds.is_unlimited { "Unlimited".into() } else { amount(figure, hours) }
}
