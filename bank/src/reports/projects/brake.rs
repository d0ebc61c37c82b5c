//! A project's weekly limit, and the members who have reached it.

use bursar_domain::{Currency, Instant};
use bursar_macros::use_case;

use crate::directory::accounts::Account;
use crate::tables::{Quantity, Report, Row};
use crate::workflows::brake;
use crate::{BrakeState, Read, Result};

/// A project's weekly limit.
#[derive(Row)]
pub struct BrakeRow {
    /// This is null if the project has no limit.
    #[row("Weekly limit: the % of the funds that a member may use in seven days without asking")]
    pub percent: Option<i64>,
}

pub fn brake(read: &Read, account: &Account) -> Report<BrakeRow> {
    let mut report = Report::new("Weekly limit", read.calendar());
    report.rows.push(BrakeRow { percent: account.brake_percent });
    report
}

/// A member who has reached the weekly limit, or about whom the PI has decided. There is a row for each currency.
#[derive(Row)]
pub struct BrakedRow {
    #[row("Member", person)]
    pub member: String,
    #[row("State")]
    pub state: BrakeState,
    /// This is null while there is no answer.
    #[row("Until")]
    pub ends_at: Option<Instant>,
    /// This and the next two are null while the member may go on.
    #[row("Used or reserved in seven days")]
    pub used: Option<Quantity>,
    #[row("Limit")]
    pub limit: Option<Quantity>,
    #[row("Currency")]
    pub currency: Option<Currency>,
}

#[use_case]
pub async fn braked(read: &Read, account: &Account) -> Result<Report<BrakedRow>> {
    let mut report = Report::new("Members at the weekly limit", read.calendar());
    for each in brake::braked(read, Some(account)).await? {
        let (state, ends_at) = (each.state, (each.state != BrakeState::Waiting).then_some(each.ends_at));
        let bare = || BrakedRow {
            member: each.member.username.clone(),
            state,
            ends_at,
            used: None,
            limit: None,
            currency: None,
        };
        report.rows.extend(each.allowances.is_empty().then(bare));
        for own in &each.allowances {
            let [used, limit] = [own.charged.plus(own.reserved)?, own.limit]
                .map(|amount| Some(Quantity::new(amount, &own.currency)));
            report.rows.push(BrakedRow { used, limit, currency: Some(own.currency.clone()), ..bare() });
        }
    }
    Ok(report)
}
