//! Erasing who someone was. Their usage stays, under a pseudonym.

mod accounts;
mod audit;
mod reasons;
mod rules;
mod scrub;
mod storage;
mod texts;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, PersonId};
use bursar_macros::use_case;
use sea_orm::sea_query::Func;
use sea_orm::{ColumnTrait, ExprTrait};

use rules::OnAnonymise;
pub(crate) use rules::rules;

use crate::books::allocations;
use crate::directory::people::{self, ErasedName};
use crate::store::entities::{
    account, account_alias, allocation, cluster, currency, person, project, provider, queue, round, run,
    waived_job,
};
use crate::store::long_changes;
use crate::store::secrets;
use crate::tables::{Report, Row};
use crate::{Change, Error, Read, Result, Write, directory};
use audit::Forgotten;
use scrub::Scrubber;

/// A typed reason that named the person.
#[derive(Row)]
pub struct RewordingRow {
    #[row("Now", prose)]
    pub before: String,
    #[row("Afterwards", prose)]
    pub after: String,
}

pub struct Anonymised {
    pub pseudonym: String,
    /// The typed reasons that named them, before and after.
    pub reasons: Report<RewordingRow>,
    /// The projects whose titles name them. A title is its project's own, so it stays.
    pub titles: Vec<String>,
}

/// The person must have been removed. A username that `is_a_word` is left in text that may be about others.
#[use_case]
pub async fn anonymise(write: &Write, username: &str, is_a_word: bool) -> Result<Anonymised> {
    write.require_admin()?;
    long_changes::refuse_meanwhile(write).await?;
    let row = people::required_row(write, username).await?;
    let person = row.id;
    // The pseudonym is not random, so that a preview shows the one that they will get.
    let pseudonym =
        format!("anonymous-{}", &secrets::hash(&format!("{} {}", write.centre.slug, person.0))[..8]);
    if !row.is_removed {
        return Err(Error::Conflict(format!(
            "the user {} can still sign in; remove them first",
            row.username
        )));
    } else if row.username == pseudonym {
        return Err(Error::Conflict(format!("the user {pseudonym} has been anonymised already")));
    }
    let mut rows =
        write.select::<person::Entity>().where_eq(person::Column::MergedIntoId, person).all().await?;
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
    let username_key = Func::lower(waived_job::Column::Username.into_expr());
    let waived = write
        .update::<waived_job::Entity>()
        .filter(username_key.is_in(rows.iter().map(|row| row.name_key.clone())));
    waived.set(waived_job::Column::Username, &pseudonym).set(waived_job::Column::Reason, "").run().await?;
    let runs = write.update::<run::Entity>().where_eq(run::Column::PersonId, person);
    runs.set(run::Column::JobName, None::<String>).run().await?;
    for (index, row) in rows.into_iter().enumerate() {
        let username = if index == 0 { pseudonym.clone() } else { format!("{pseudonym}-{index}") };
        let name_key = username.clone();
        let nameless =
            person::Model { full_name: None, full_name_key: None, email: None, sponsor_id: None, ..row };
        write.save(person::Model { username, name_key, ..nameless }).await?;
    }
    let allocations =
        allocations::allocations(write, &Scope::Accounts(own_accounts.iter().copied().collect())).await?;
    belongings.extend(allocations.into_iter().map(|allocation| allocation.key));
    for account in &own_accounts {
        accounts::anonymise_keys(write, *account, &scrubber).await?;
    }
    texts::forget_requests(write, person, &scrubber).await?;
    texts::forget_reservations(write, person, &scrubber).await?;
    texts::forget_pull_backs(write, &scrubber).await?;
    texts::forget_join_requests(write, &scrubber).await?;
    storage::forget(write, &own_accounts, &scrubber).await?;
    apply_rules(write, person, &scrubber).await?;
    texts::forget_set_aside(write, &scrubber).await?;
    texts::forget_views(write, person, &scrubber).await?;
    texts::forget_mail(write, person, &scrubber).await?;
    let reasons = reasons::forget_reasons(write, person, &own_accounts, &scrubber).await?;
    let forgotten =
        Forgotten { usernames: &usernames, belongings: &belongings, scrubber: &scrubber, reasons: &reasons };
    audit::forget_in_audit(write, &forgotten).await?;
    write.record(Change::event("person", &pseudonym, "anonymised"));

    let mut report = Report::new("Typed reasons that name them", write.calendar());
    report.rows.extend(reasons.0.into_iter().map(|(before, after)| RewordingRow { before, after }));
    let titles = titles_naming(write, &Scrubber::new(&names, &[], &[], pseudonym.clone())).await?;
    Ok(Anonymised { pseudonym, reasons: report, titles })
}

async fn apply_rules(write: &Write, person: PersonId, scrubber: &Scrubber) -> Result<()> {
    for (table, rule) in rules() {
        match rule {
            OnAnonymise::Clean(column) => scrubber.clean_column(write, table, column).await?,
            OnAnonymise::DeleteOwn => {
                let delete = format!("DELETE FROM {table} WHERE centre_id = ? AND person_id = ?");
                sql!(delete, write.centre.id, person).run(write.db()).await?;
            }
            OnAnonymise::NoNames | OnAnonymise::OwnStep | OnAnonymise::Keep => {}
        }
    }
    Ok(())
}

/// What everyone and everything else in the centre is called, and the single words of other people's names.
async fn names_of_others(
    read: &Read,
    person: PersonId,
    own: &[AccountId],
) -> Result<(Vec<String>, Vec<String>)> {
    let mut others = read.select::<person::Entity>().all().await?;
    others.retain(|row| row.merged_into_id.unwrap_or(row.id) != person);
    let full_names = others.iter().filter_map(|row| row.full_name.as_deref());
    let words = full_names.flat_map(|name| name.split([' ', ','])).map(str::to_owned).collect();
    let mut names: Vec<String> =
        others.into_iter().flat_map(|row| [Some(row.username), row.full_name, row.email]).flatten().collect();
    let allocations =
        read.select::<allocation::Entity>().where_not_in(allocation::Column::AccountId, own.iter().copied());
    let projects = read.select::<project::Entity>().filter(project::Column::Title.is_not_null());
    for more in [
        allocations.values::<String>([allocation::Column::Name]).await?,
        projects.values([project::Column::Title]).await?,
        read.select::<account::Entity>().values([account::Column::Name]).await?,
        read.select::<account_alias::Entity>().values([account_alias::Column::NameKey]).await?,
        read.select::<cluster::Entity>().values([cluster::Column::Name]).await?,
        read.select::<queue::Entity>().values([queue::Column::Name]).await?,
        read.select::<round::Entity>().values([round::Column::Name]).await?,
        read.select::<provider::Entity>().values([provider::Column::Name]).await?,
        read.select::<currency::Entity>().values([currency::Column::Code]).await?,
    ] {
        names.extend(more);
    }
    names.push(read.centre.slug.clone());
    Ok((names, words))
}

async fn titles_naming(read: &Read, scrubber: &Scrubber) -> Result<Vec<String>> {
    let is_naming = |title: &str| scrubber.clean(title) != title;
    let mut all = directory::accounts::within(read, &Scope::WholeCentre).await?;
    all.retain(|account| !account.is_high_priority && account.title.as_deref().is_some_and(is_naming));
    Ok(all.into_iter().map(|account| account.name).collect())
}
