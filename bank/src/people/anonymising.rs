//! Erasing who someone was. Their usage stays, under a pseudonym.

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, PersonId};
use sea_orm::ColumnTrait;

use super::entity::{Column, Entity, Model};
use super::erased_names::ErasedName;
use super::required_row;
use crate::audit::{self, Forgotten, Scrubber};
use crate::db::Sql;
use crate::table::{Kind, Table};
use crate::{
    Change, Error, Read, Result, Write, accounts, credentials, funding, ledger, outbox, providers, row,
};

pub struct Anonymised {
    pub pseudonym: String,
    /// The typed reasons that named them, before and after.
    pub reasons: Table,
    /// The projects whose titles name them. A title is its project's own, so it stays.
    pub titles: Vec<String>,
}

/// For someone who has been removed. A username that `is_a_word` is left in text that may be about others.
pub async fn anonymise(write: &Write, username: &str, is_a_word: bool) -> Result<Anonymised> {
    write.require_admin()?;
    let row = required_row(write, username).await?;
    let (centre, person) = (write.centre.id, row.id);
    // It is not random, so that a preview shows the one that they will get.
    let pseudonym =
        format!("anonymous-{}", &credentials::hash(&format!("{} {}", write.centre.slug, person.0))[..8]);
    if !row.is_removed {
        return Err(Error::Conflict(format!("{} can still sign in; remove them first", row.username)));
    } else if row.username == pseudonym {
        return Err(Error::Conflict(format!("{pseudonym} has been anonymised already")));
    }
    let mut rows = write.all_where::<Entity>(Column::MergedIntoId.eq(person)).await?;
    rows.insert(0, row);
    let usernames: Vec<String> = rows.iter().map(|row| row.username.clone()).collect();
    let account_names = accounts::anonymise_personal(write, person, &pseudonym).await?;
    let own_accounts: Vec<AccountId> = account_names.iter().map(|(account, _)| *account).collect();
    let mut belongings: Vec<String> = account_names.iter().map(|(_, name)| name.clone()).collect();

    let mut names =
        [&usernames[..], &belongings[..], &audit::recorded_names(write, &usernames).await?[..]].concat();
    names.extend(rows.iter().flat_map(|row| [row.full_name.clone(), row.email.clone()]).flatten());
    let (others, mut words) = names_of_others(write, person, &own_accounts).await?;
    words.extend(usernames.iter().filter(|_| is_a_word).cloned());
    let scrubber = Scrubber::new(&names, &others, &words, pseudonym.clone());

    let erased = usernames.iter().map(|name| (name, None));
    for (name, account) in erased.chain(account_names.iter().map(|(account, name)| (name, Some(*account)))) {
        ErasedName::of(name, person, account, write.now).store(write).await?;
    }
    let keys = Sql::texts(rows.iter().map(|row| row.name_key.clone()));
    let waived =
        "UPDATE waived_jobs SET username = ?, reason = '' WHERE centre_id = ? AND LOWER(username) IN ?";
    sql!(waived, &pseudonym, centre, keys).run(write.db()).await?;
    sql!("UPDATE runs SET job_name = NULL WHERE centre_id = ? AND person_id = ?", centre, person)
        .run(write.db())
        .await?;
    for (index, row) in rows.into_iter().enumerate() {
        let username = if index == 0 { pseudonym.clone() } else { format!("{pseudonym}-{index}") };
        let name_key = username.clone();
        let nameless = Model { full_name: None, full_name_key: None, email: None, sponsor_id: None, ..row };
        write.save(Model { username, name_key, ..nameless }).await?;
    }
    let allocations =
        funding::allocations(write, &Scope::Accounts(own_accounts.iter().copied().collect())).await?;
    belongings.extend(allocations.into_iter().map(|allocation| allocation.key));
    for account in &own_accounts {
        funding::anonymise_keys(write, *account, &scrubber).await?;
    }
    crate::requests::forget(write, person, &scrubber).await?;
    crate::reservations::forget(write, person, &scrubber).await?;
    scrubber.clean_column(write, "maintenance", "title").await?;
    crate::imports::forget(write, &scrubber).await?;
    providers::forget(write, person).await?;
    crate::stats::forget_views(write, person, &scrubber).await?;
    outbox::forget(write, person, &scrubber).await?;
    let reasons = ledger::forget_reasons(write, person, &own_accounts, &scrubber).await?;
    let forgotten =
        Forgotten { usernames: &usernames, belongings: &belongings, scrubber: &scrubber, reasons: &reasons };
    audit::forget(write, &forgotten).await?;
    write.record(Change::event("person", &pseudonym, "anonymised"));

    let columns = [("before", "Now", Kind::Prose), ("after", "Afterwards", Kind::Prose)];
    let mut table = Table::new("Typed reasons that name them", write.calendar(), columns);
    table.rows.extend(reasons.0.into_iter().map(|(before, after)| row![before, after]));
    let titles = titles_naming(write, &Scrubber::new(&names, &[], &[], pseudonym.clone())).await?;
    Ok(Anonymised { pseudonym, reasons: table, titles })
}

/// What everyone and everything else in the centre is called, and the single words of other people's names.
async fn names_of_others(
    read: &Read,
    person: PersonId,
    own: &[AccountId],
) -> Result<(Vec<String>, Vec<String>)> {
    let (centre, own) = (read.centre.id, Sql::ids(own.iter().copied()));
    let people = "SELECT username, full_name, email FROM people WHERE centre_id = ? AND COALESCE(merged_into_id, id) <> ?";
    let people: Vec<(Option<String>, Option<String>, Option<String>)> =
        sql!(people, centre, person).values(read.db()).await?;
    let full_names = people.iter().filter_map(|(_, name, _)| name.as_deref());
    let words = full_names.flat_map(|name| name.split([' ', ','])).map(str::to_owned).collect();
    let mut names: Vec<String> = people.into_iter().flat_map(<[_; 3]>::from).flatten().collect();
    let things = sql!(
        "SELECT name FROM accounts WHERE centre_id = ?
         UNION SELECT name_key FROM account_aliases WHERE centre_id = ?
         UNION SELECT name FROM allocations WHERE centre_id = ? AND NOT (account_id IN ?)
         UNION SELECT title FROM projects WHERE centre_id = ? AND title IS NOT NULL",
        centre,
        centre,
        centre,
        own,
        centre
    );
    names.extend(things.values::<String>(read.db()).await?);
    for (table, column) in [
        ("clusters", "name"),
        ("queues", "name"),
        ("rounds", "name"),
        ("providers", "name"),
        ("currencies", "code"),
    ] {
        let query = sql!(format!("SELECT {column} FROM {table} WHERE centre_id = ?"), centre);
        names.extend(query.values::<String>(read.db()).await?);
    }
    names.push(read.centre.slug.clone());
    Ok((names, words))
}

async fn titles_naming(read: &Read, scrubber: &Scrubber) -> Result<Vec<String>> {
    let is_naming = |title: &str| scrubber.clean(title) != title;
    let mut all = accounts::within(read, &Scope::WholeCentre).await?;
    all.retain(|account| !account.is_high_priority && account.title.as_deref().is_some_and(is_naming));
    Ok(all.into_iter().map(|account| account.name).collect())
}
