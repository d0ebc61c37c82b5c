//! Pulling back the funds that are due. Nothing is taken until someone who decides confirms it.

use bursar_domain::access::{Permission, Target};
use bursar_domain::{Currency, Share};
use bursar_macros::use_case;

use super::of_account;
use crate::books::funding::{self, Return};
use crate::directory::accounts::Account;
use crate::directory::projects;
use crate::store::db::to_json;
use crate::store::entities::pull_back::Model;
use crate::tables::{ExactQuantity, Report, Row};
use crate::{Change, Error, PullBackState, Result, Write};

/// An allocation from which funds are pulled back.
#[derive(Row)]
pub struct PulledRow {
    #[row("Account")]
    pub account: String,
    #[row("Allocation", allocation)]
    pub allocation: String,
    /// Reserved funds count as used.
    #[row("% used")]
    pub used_percent: Option<Share>,
    #[row("Pulled back")]
    pub amount: ExactQuantity,
    #[row("Currency")]
    pub currency: Currency,
    #[row("Rule", prose)]
    pub rule: String,
    /// If the PI and managers have no email address, only the project's page has warned them.
    #[row("PI can be emailed")]
    pub has_email: bool,
}

#[use_case]
pub async fn confirm(write: &Write, office: &Account) -> Result<Report<PulledRow>> {
    write.require(Permission::Decide, Target::Account(office.id))?;
    let mut due = of_account(write, office).await?;
    due.retain(|own| own.is_due(write.now) && own.office.id == office.id);
    if due.is_empty() {
        return Err(Error::Conflict(
            "nothing is due to be pulled back. An allocation is due on its rule's day, once its PI has had two weeks' \
             warning and any request for an exemption has been answered"
                .into(),
        ));
    }
    let (mut report, mut returns, mut rows) =
        (Report::new("Funds to pull back", write.calendar()), Vec::new(), Vec::new());
    let leaders = projects::leaders_of_each(write, due.iter().map(|own| own.account.id).collect()).await?;
    for own in &due {
        let (allocation, rule, used) =
            (&own.allocation, own.rule.in_words(), own.progress.map(|own| own.used_share));
        let reason = format!(
            "Pulled back with {}% used, under the rule that {rule}",
            used.unwrap_or_default().percent(1)
        );
        write.record(Change::event(
            "account",
            &own.account.name,
            format!("{}: {reason}", own.loss.in_full(&allocation.currency)),
        ));
        returns.push(Return { allocation, amount: own.loss, reason });
        rows.push(Model {
            state: PullBackState::PulledBack,
            pulled: own.loss,
            rule: to_json(&own.rule)?,
            ..own.row.clone()
        });
        report.rows.push(PulledRow {
            account: own.account.name.clone(),
            allocation: allocation.key.clone(),
            used_percent: used,
            amount: ExactQuantity::new(own.loss, &allocation.currency),
            currency: allocation.currency.clone(),
            rule,
            has_email: leaders.get(&own.account.id).into_iter().flatten().any(|own| own.email.is_some()),
        });
    }
    write.save_all(rows).await?;
    funding::send_back(write, returns, "unused funds were pulled back").await.map(|()| report)
}
