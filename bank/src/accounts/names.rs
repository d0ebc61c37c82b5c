//! Renaming. An old name stays as an alias, so logs, scripts and links that use it keep working.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Name, PersonId};

use super::{Account, UNASSIGNED, named, select, with_siblings};
use crate::db::Sql;
use crate::{Change, Error, Read, Result, Write, funding};

/// Renames all the accounts of its project: `NAME-hi` follows `NAME`.
pub async fn rename(write: &Write, account: &Account, name: &Name) -> Result<()> {
    write.require_admin()?;
    if Name::key_of(&account.name) == UNASSIGNED {
        return Err(Error::Conflict(format!("{UNASSIGNED} keeps its name")));
    }
    let accounts = with_siblings(write, account).await?;
    for each in &accounts {
        let suffix = each.suffix();
        let name: Name = format!("{name}{suffix}").parse()?;
        refuse_taken(write, each, &name, "new_name").await?;
        if name.as_str() != each.name {
            set_name(write, each, &name).await?;
            if name.key() != Name::key_of(&each.name) {
                insert_alias(write, each.id, &Name::key_of(&each.name)).await?;
            }
            write.record(Change::event("account", &each.name, format!("renamed to {name}")));
        }
    }
    Ok(())
}

pub(crate) async fn add_alias(write: &Write, account: &Account, alias: &Name) -> Result<()> {
    if !refuse_taken(write, account, alias, "aliases").await? {
        write.record(Change::event("account", &account.name, format!("alias {alias}")));
        insert_alias(write, account.id, &alias.key()).await?;
    }
    Ok(())
}

/// Returns whether it is one of the account's own names already.
async fn refuse_taken(read: &Read, account: &Account, name: &Name, field: &'static str) -> Result<bool> {
    match named(read, name.as_str()).await? {
        Some(other) if other.id == account.id => Ok(true),
        None if name.key() != UNASSIGNED => Ok(false),
        _ => Err(Error::in_field(field, format!("{name} is or was the name of another account"))),
    }
}

async fn set_name(write: &Write, account: &Account, name: &Name) -> Result<()> {
    let centre = write.centre.id;
    sql!("DELETE FROM account_aliases WHERE centre_id = ? AND name_key = ?", centre, name.key())
        .run(write.db())
        .await?;
    let update = "UPDATE accounts SET name = ?, name_key = ? WHERE centre_id = ? AND id = ?";
    sql!(update, name.as_str(), name.key(), centre, account.id).run(write.db()).await?;
    funding::rename_own_keys(write, account.id, name).await
}

pub(super) async fn insert_alias(write: &Write, account: AccountId, key: &str) -> Result<()> {
    let insert = "INSERT INTO account_aliases (centre_id, name_key, account_id) VALUES (?, ?, ?)";
    sql!(insert, write.centre.id, key, account).run(write.db()).await.map(drop)
}

/// As keys, in order.
pub(crate) async fn aliases(read: &Read, scope: &Scope) -> Result<HashMap<AccountId, Vec<String>>> {
    let query = sql!("SELECT account_id, name_key FROM account_aliases WHERE centre_id = ?", read.centre.id);
    let mut aliases: HashMap<AccountId, Vec<String>> = HashMap::new();
    for (account, key) in
        query.within(scope, "account_id").then(sql!("ORDER BY name_key")).values(read.db()).await?
    {
        aliases.entry(account).or_default().push(key);
    }
    Ok(aliases)
}

/// Names a person's own accounts after their pseudonym, with no alias, and returns the names that each had.
pub(crate) async fn anonymise_personal(
    write: &Write,
    person: PersonId,
    pseudonym: &str,
) -> Result<Vec<(AccountId, String)>> {
    let condition = "AND p.is_personal AND p.id IN (SELECT project_id FROM members WHERE centre_id = ? AND person_id = ? AND role = 'pi')";
    let own = select(write, sql!(condition, write.centre.id, person)).await?;
    let mut names: Vec<_> = own.iter().map(|account| (account.id, account.name.clone())).collect();
    for (account, former) in aliases(write, &super::scope_over(&own)).await? {
        names.extend(former.into_iter().map(|name| (account, name)));
    }
    for account in &own {
        let suffix = account.suffix();
        let number = account.project_id.map_or(0, i64::from);
        set_name(write, account, &format!("{pseudonym}-{number}{suffix}").parse()?).await?;
        sql!(
            "UPDATE projects SET title = NULL WHERE centre_id = ? AND id = ?",
            write.centre.id,
            account.project_id
        )
        .run(write.db())
        .await?;
    }
    let ids: Vec<AccountId> = own.iter().map(|account| account.id).collect();
    sql!(
        "DELETE FROM account_aliases WHERE centre_id = ? AND account_id IN ?",
        write.centre.id,
        Sql::ids(ids)
    )
    .run(write.db())
    .await?;
    Ok(names)
}
