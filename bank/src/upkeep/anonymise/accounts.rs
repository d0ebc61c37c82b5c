//! Renaming a person's own accounts after their pseudonym.

use bursar_domain::{AccountId, Name, PersonId};

use super::scrub::Scrubber;
use crate::books::funding;
use crate::directory::accounts;
use crate::store::entities::{account_alias, project, publication, research_grant, scheduler_account};
use crate::{Result, Write, workflows};

/// Names a person's own accounts after their pseudonym, with no alias, and returns the names that each had.
pub(super) async fn anonymise_personal(
    write: &Write,
    person: PersonId,
    pseudonym: &str,
) -> Result<Vec<(AccountId, String)>> {
    let condition = "AND p.is_personal AND p.id IN (SELECT project_id FROM members WHERE centre_id = ? AND person_id = ? AND role = 'pi')";
    let own = accounts::select(write, sql!(condition, write.centre.id, person)).await?;
    let mut names: Vec<_> = own.iter().map(|account| (account.id, account.name.clone())).collect();
    for (account, former) in accounts::aliases(write, &accounts::scope_over(&own)).await? {
        names.extend(former.into_iter().map(|name| (account, name)));
    }
    for account in &own {
        let suffix = account.suffix();
        let number = account.project_id.map_or(0, i64::from);
        workflows::accounts::set_name(write, account, &format!("{pseudonym}-{number}{suffix}").parse()?)
            .await?;
        let project = write.update::<project::Entity>().where_eq(project::Column::Id, account.project_id);
        project
            .set(project::Column::Title, None::<String>)
            .set(project::Column::FormerNames, "[]")
            .run()
            .await?;
    }
    // A paper or a grant on their own account would say who the pseudonym is.
    let projects = Vec::from_iter(own.iter().filter_map(|account| account.project_id));
    write
        .delete::<publication::Entity>()
        .where_in(publication::Column::ProjectId, projects.clone())
        .run()
        .await?;
    write
        .delete::<research_grant::Entity>()
        .where_in(research_grant::Column::ProjectId, projects)
        .run()
        .await?;
    let ids = own.iter().map(|account| account.id);
    write.delete::<account_alias::Entity>().where_in(account_alias::Column::AccountId, ids).run().await?;
    let keys = names.iter().map(|(_, name)| Name::key_of(name));
    write
        .delete::<scheduler_account::Entity>()
        .where_in(scheduler_account::Column::NameKey, keys)
        .run()
        .await?;
    Ok(names)
}

pub(super) async fn anonymise_keys(write: &Write, account: AccountId, scrubber: &Scrubber) -> Result<()> {
    funding::rekey(write, account, |key| Some(scrubber.clean_as(key, true))).await
}
