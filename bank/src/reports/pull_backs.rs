//! Pull-back rules, and the allocations that have been warned under them.

use bursar_domain::pull_back::{Against, When};
use bursar_domain::{Currency, Share};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::directory::accounts::Account;
use crate::tables::table::Link;
use crate::tables::{ExactQuantity, Linked, Report, Row};
use crate::workflows::pull_backs;
use crate::{PullBackState, Read, Result};

/// A rule by which a committee or department takes back a share of an allocation that is little used.
#[derive(Row)]
pub struct PullBackRuleRow {
    /// A rule has either this or `at_percent`.
    #[row("On")]
    pub on: Option<Date>,
    #[row("After this % of the time")]
    pub at_percent: Option<i32>,
    #[row("If less than this % is used")]
    pub used_under: i32,
    #[row("Compared with")]
    pub against: Against,
    #[row("% of the rest that is lost")]
    pub loses: i32,
}

#[use_case]
pub async fn rules(read: &Read, office: &Account) -> Result<Report<PullBackRuleRow>> {
    let mut report = Report::new("Pull-back rules", read.calendar());
    for rule in pull_backs::rules_of(read, office).await? {
        let (on, at_percent) = match rule.when {
            When::On(day) => (Some(day), None),
            When::AtPercent(percent) => (None, Some(percent)),
        };
        let (used_under, against, loses) = (rule.used_under, rule.against, rule.loses);
        report.rows.push(PullBackRuleRow { on, at_percent, used_under, against, loses });
    }
    Ok(report)
}

/// An allocation whose PI has been warned under a pull-back rule.
#[derive(Row)]
pub struct PullBackRow {
    #[row("No.", text)]
    pub pull_back: i64,
    #[row("Account")]
    pub account: Linked,
    #[row("Allocation", allocation)]
    pub allocation: String,
    /// Nothing can be taken before this day.
    #[row("Due")]
    pub due: Date,
    #[row("State")]
    pub state: PullBackState,
    /// Reserved funds count as used. This is null once the matter is over.
    #[row("% used")]
    pub used_percent: Option<Share>,
    /// What would be lost now, or once the matter is over what was lost.
    #[row("At risk, or taken")]
    pub amount: ExactQuantity,
    #[row("Currency")]
    pub currency: Currency,
    #[row("Rule", prose)]
    pub rule: String,
    #[row("Reason for an exemption", prose)]
    pub reason: Option<String>,
    #[row("Answer", prose)]
    pub note: Option<String>,
}

/// Lists those of a project, a committee or a department. The open ones come first, and then the latest.
#[use_case]
pub async fn list(read: &Read, account: &Account) -> Result<Report<PullBackRow>> {
    let (mut report, mut all) =
        (Report::new("Pull-backs", read.calendar()), pull_backs::of_account(read, account).await?);
    all.sort_by_key(|own| (!own.state.is_open(), std::cmp::Reverse(own.due_at)));
    for own in all {
        let link = read.scope().contains(own.account.id).then(|| Link::Project(own.account.name.clone()));
        report.rows.push(PullBackRow {
            pull_back: own.id,
            account: Linked { value: own.account.name, link },
            allocation: own.allocation.key,
            due: read.calendar().day_of(own.due_at),
            state: own.state,
            used_percent: own.progress.map(|own| own.used_share),
            amount: ExactQuantity::new(own.loss, &own.allocation.currency),
            currency: own.allocation.currency,
            rule: own.rule.in_words(),
            reason: own.reason,
            note: own.note,
        });
    }
    Ok(report)
}
