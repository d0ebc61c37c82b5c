//! What an applicant has had before, and what they did with it.

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, Currency, Period, Share};
use bursar_macros::use_case;

use crate::books::{allocations, usage};
use crate::directory::accounts;
use crate::tables::table::{Cell, Kind, Table};
use crate::workflows::requests::Request;
use crate::{Read, Result, row};

/// The grants and parts of the request's project and of those that the applicant leads, and the last twelve months
/// of each. A committee sees all of that, and anyone else what they may see anyway.
#[use_case]
pub async fn past_use(read: &Read, request: &Request) -> Result<Table> {
    let (centre, calendar, applicant) = (read.centre.id, read.calendar(), request.applicant.id);
    let led = sql!(
        "SELECT a.id FROM accounts a WHERE a.centre_id = ? AND a.project_id IN (
            SELECT project_id FROM members WHERE centre_id = ? AND person_id = ? AND role = 'pi'
            UNION SELECT project_id FROM accounts WHERE centre_id = ? AND id = ?)",
        centre,
        centre,
        applicant,
        centre,
        request.row.account_id
    );
    let sees_all = request.rights.judge && request.committee.is_some();
    let seen = if sees_all {
        Scope::WholeCentre
    } else {
        read.actor().scope(bursar_domain::access::Permission::ViewOthers)
    };
    let scope = seen.narrowed_to(led.values::<AccountId>(read.db()).await?);
    let columns = [
        ("account", "Account", Kind::Text),
        ("what", "What", Kind::Text),
        ("from", "From", Kind::Time),
        ("through", "Through", Kind::Time),
        ("granted", "Granted", Kind::Number),
        ("used", "Used", Kind::Number),
        ("used_percent", "Share used", Kind::Number),
        ("currency", "Currency", Kind::Text),
    ];
    let mut table = Table::new("Past awards and use", calendar, columns);
    let (pots, first_day) =
        (allocations::pots(read, &scope).await?, calendar.month_of(read.now).plus(-11).first_day());
    let (moved, year) = (
        allocations::net_moved(read, &pots).await?,
        Period { start: calendar.start_of(first_day), ..Period::ALWAYS },
    );
    let months = usage::months(read, &scope, &Currency::su(), year).await?;
    let recent = |account: Cell, what: &str, used: Amount| {
        row![
            account,
            what,
            first_day,
            read.today(),
            Cell::EMPTY,
            Cell::amount(used, &Currency::su()),
            Cell::EMPTY,
            "SU"
        ]
    };
    for account in accounts::within(read, &scope).await? {
        for pot in pots.iter().rev().filter(|pot| {
            pot.allocation.account == account.id
                && pot.allocation.kind.is_one_time()
                && !pot.allocation.is_cancelled()
        }) {
            let (own, (from, through)) =
                (&pot.allocation, allocations::days_of(pot.allocation.period, calendar));
            let granted = own.amount.plus(moved.get(&own.id).copied().unwrap_or_default())?;
            let share = Share::of(pot.spent.steps(), granted.steps());
            let [granted, used] = [granted, pot.spent].map(|amount| Cell::amount(amount, &own.currency));
            table.rows.push(row![
                account.name.as_str(),
                own.key.as_str(),
                from,
                through,
                granted,
                used,
                share,
                own.currency.as_str()
            ]);
        }
        let used = Amount::sum(
            months.iter().filter(|month| month.account == account.id).map(|month| month.charged),
        )?;
        table.rows.extend((used > Amount::ZERO).then(|| recent(account.name.into(), "All its jobs", used)));
    }
    let own = "SELECT CAST(SUM(charged) AS BIGINT) FROM usage_months WHERE centre_id = ? AND person_id = ? AND currency = 'SU' AND starts_at >= ?";
    let own = sql!(own, centre, applicant, year.start)
        .within(&seen, "account_id")
        .aggregate::<Amount>(read.db())
        .await?;
    table.rows.extend(own.map(|used| recent(Cell::nothing("Any"), "The applicant's own jobs", used)));
    Ok(table)
}
