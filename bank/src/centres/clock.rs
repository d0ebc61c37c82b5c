//! Recovering from a clock that ran far ahead.
//!
//! Only what Bursar did by itself as time passed is taken back, and it is done again when that time really comes.
//! What people did keeps its date, except a cut-over that was meant to be at once.

use bursar_domain::Instant;
use bursar_domain::access::Scope;
use bursar_domain::books::Dated;
use futures_util::future::BoxFuture;

use super::Centre;
use crate::credentials::Kind;
use crate::db::Sql;
use crate::funding::{self, Funder};
use crate::{Change, Error, Read, Result, Write, accounts, alerts, billing, ledger, outbox, reservations};

/// A clock that is no further than this behind the books is a little slow, and undoes nothing.
const SLOW_SECONDS: i64 = Instant::DAY_SECONDS;
/// The books note the time this often.
const NOTED_SECONDS: i64 = 3600;
/// A centre that was at work on more days than this has really lived through them.
const MOST_MISTAKEN_DAYS: i64 = 30;
const REASON: &str = "the clock had been ahead";

/// Lets a later transaction find out that this one's clock was ahead.
pub(crate) async fn note_time(write: &Write) -> Result<()> {
    if write.now.seconds_since(write.centre.closed_through) > NOTED_SECONDS {
        super::note_closed(write).await?;
    }
    Ok(())
}

/// Whether the books are far ahead of the clock, and nothing shows that it is the clock which is wrong now.
pub(crate) async fn was_ahead(read: &Read) -> Result<bool> {
    if read.centre.closed_through.seconds_since(read.now) <= SLOW_SECONDS
        || billing::locked_until(read).await? > Some(read.now)
    {
        return Ok(false);
    }
    // A clock that jumps ahead leaves a gap behind it. Work on the very next day shows that this time has really passed.
    let (soon, tomorrow) = (read.now.plus_seconds(NOTED_SECONDS), read.now.plus_seconds(SLOW_SECONDS));
    let later = sql!(
        "SELECT COUNT(DISTINCT written_at / 86400), MIN(written_at) FROM entries WHERE centre_id = ? AND written_at > ?",
        read.centre.id,
        soon
    );
    let (days, first) = later.first::<(i64, Option<Instant>)>(read.db()).await?.unwrap_or_default();
    Ok(days <= MOST_MISTAKEN_DAYS && first.is_none_or(|first| first > tomorrow))
}

/// Puts the centre as it would be if no clock had been later than now. The future is boxed, since it is large and
/// every transaction would otherwise have room for it.
pub(crate) fn set_back(mut write: Write) -> BoxFuture<'static, Result<()>> {
    Box::pin(async move {
        if !was_ahead(&write).await? {
            return Ok(());
        }
        let reached = bursar_domain::long_day(write.calendar().day_of(write.centre.closed_through));
        write.set_centre(Centre { closed_through: write.now, ..write.centre.clone() });
        super::note_closed(&write).await?;
        for statement in corrections(&write) {
            statement.run(write.db()).await?;
        }
        ledger::replay_everything(&write, REASON).await?;
        let revived = reservations::revive(&write, REASON).await?;
        outbox::set_back(&write, &revived).await?;
        alerts::set_back(&write).await?;
        let details = format!(
            "the clock has gone back from {reached}, so what was closed or ended after the present time is taken back"
        );
        write.record(Change::event("centre", &write.centre.slug, details));
        write.commit().await
    })
}

/// Balances that were adopted as of a wrong clock's time would leave every job until then uncharged. A cut-over that
/// was chosen for a later day is not at the very second at which it was entered.
///
/// It has a transaction of its own, so that an opening balance which does not fit today's funding stops nothing else.
pub(crate) fn redate_openings(write: Write) -> BoxFuture<'static, Result<()>> {
    Box::pin(async move {
        match open_now(&write).await {
            Ok(()) => write.commit().await,
            Err(Error::Invalid { .. } | Error::Conflict(_)) => Ok(()),
            Err(error) => Err(error),
        }
    })
}

async fn open_now(write: &Write) -> Result<()> {
    let times = sql!(
        "SELECT DISTINCT written_at FROM audit WHERE centre_id = ? AND written_at > ?",
        write.centre.id,
        write.now
    );
    let (times, mut funder): (Vec<Instant>, _) = (times.values(write.db()).await?, Funder::new(write));
    for account in accounts::within(write, &Scope::WholeCentre).await? {
        for opening in account.terms.openings.iter().filter(|opening| times.contains(&opening.at)) {
            let key = funding::opening_key(&account, &opening.currency);
            let through =
                funding::find(write, &key).await.ok().map(|(_, own)| write.calendar().last_day(own.period));
            funder.set_opening_balance(&account, Dated { at: write.now, ..opening.clone() }, through).await?;
        }
    }
    funder.finish(REASON).await
}

fn corrections(read: &Read) -> Vec<Sql> {
    let (centre, now) = (read.centre.id, read.now);
    let links = Sql::texts(Kind::LINKS.map(|kind| kind.to_string()));
    let soon = now.plus_seconds(crate::requests::REMINDER_SECONDS);
    let mut all = vec![
        sql!(
            "UPDATE holds SET is_lost = FALSE WHERE centre_id = ? AND is_lost AND expires_at > ?",
            centre,
            now
        ),
        sql!("UPDATE reviews SET is_reminded = FALSE WHERE centre_id = ? AND due_at > ?", centre, soon),
        sql!(
            "UPDATE requests SET reminded_deadline_at = NULL WHERE centre_id = ? AND reminded_deadline_at > ?",
            centre,
            soon
        ),
        // Without its mail, withdrawing that does not send the last summary again.
        sql!(
            "UPDATE mailings SET due_at = ?, mail_id = NULL WHERE centre_id = ? AND due_at > ?",
            now,
            centre,
            now
        ),
        // A sign-in link lasts only as long as it was meant to.
        sql!(
            "UPDATE credentials SET expires_at = expires_at - created_at + ? WHERE centre_id = ? AND created_at > ? AND kind IN ?",
            now,
            centre,
            now,
            links
        ),
        sql!("UPDATE centres SET verified_at = ? WHERE id = ? AND verified_at > ?", now, centre, now),
    ];
    for (table, column) in [
        ("clusters", "heard_at"),
        ("clusters", "synced_at"),
        ("credentials", "created_at"),
        ("deferrals", "deferred_at"),
        ("imports", "updated_at"),
    ] {
        let update = format!("UPDATE {table} SET {column} = ? WHERE centre_id = ? AND {column} > ?");
        all.push(sql!(update, now, centre, now));
    }
    all
}
