//! Adding, correcting and removing a project's research grants.

use bursar_domain::outcomes::{Award, line};
use bursar_domain::{ProjectId, quoted};
use bursar_macros::{boxed, use_case};
use rust_decimal::Decimal;

use crate::directory::accounts::Account;
use crate::directory::outcomes::project_to_manage;
use crate::store::db::{from_json, to_json};
use crate::store::entities::research_grant::{Column, Entity, Model};
use crate::tables::sheet;
use crate::{Change, Error, Read, Result, Write};

pub(crate) struct Listed {
    pub id: i64,
    pub project: ProjectId,
    pub award: Award,
}

/// Loads the grants of one project or of all, in the order in which they were entered.
#[boxed]
pub(crate) async fn listed(read: &Read, project: Option<ProjectId>) -> Result<Vec<Listed>> {
    let rows = read
        .select::<Entity>()
        .filter_some(project.map(|id| sea_orm::ColumnTrait::eq(&Column::ProjectId, id)));
    let listed =
        |row: Model| Ok(Listed { id: row.id, project: row.project_id, award: from_json(&row.award)? });
    rows.order_by(Column::Id).all().await?.into_iter().map(listed).collect()
}

pub(crate) fn tidy(award: Award) -> Result<Award> {
    let text = |field, text: Option<String>| {
        line(&text.unwrap_or_default()).map_err(|cause| Error::in_field(field, cause))
    };
    let currency = award.currency.as_str().to_uppercase().parse()?;
    let places = sheet::money_places(&currency).ok_or_else(|| {
        Error::in_field(
            "currency",
            format!("{} is not the code of a currency, like USD or EUR", quoted(award.currency.as_str())),
        )
    })?;
    if award.through < award.from {
        return Err(Error::in_field("through", "the grant's last day is before its first"));
    } else if award.amount.to_places(places)? != award.amount {
        return Err(Error::in_field(
            "amount",
            format!("an amount of {currency} cannot have more than {places} decimal places"),
        ));
    } else if award.credit_percent.is_some_and(|own| !(Decimal::ZERO..=Decimal::ONE_HUNDRED).contains(&own)) {
        return Err(Error::in_field("credit_percent", "the credit must be from 0 to 100%"));
    }
    Ok(Award {
        title: text("title", Some(award.title))?
            .ok_or_else(|| Error::in_field("title", "a grant needs a title"))?,
        funder: text("funder", award.funder)?,
        number: text("number", award.number)?,
        investigator: text("investigator", award.investigator)?,
        credit_percent: award.credit_percent.map(|own| own.normalize()),
        currency,
        ..award
    })
}

#[derive(Clone, Copy)]
pub enum Meant<'a> {
    New,
    /// The grant with this number is corrected.
    Stored(&'a str),
    /// The project's record of the same award is corrected, if it has one. It keeps the details that are not given.
    Same,
}

/// Returns the grant's number.
#[use_case]
pub async fn save(write: &Write, account: &Account, meant: Meant<'_>, award: Award) -> Result<i64> {
    let (project_id, mut award) = (project_to_manage(write, account)?, tidy(award)?);
    let all = listed(write, Some(project_id)).await?;
    let same = all.iter().find(|own| own.award.is_same_as(&award));
    let stored = match meant {
        Meant::New => None,
        Meant::Stored(id) => {
            Some(all.iter().find(|own| own.id.to_string() == id).ok_or_else(Error::no_such_page)?)
        }
        Meant::Same => same,
    };
    if let Some(same) = same.filter(|same| stored.is_none_or(|own| own.id != same.id)) {
        return Err(Error::Conflict(format!(
            "the project lists this grant already, as {}; correct that one instead",
            quoted(&same.award.title)
        )));
    } else if let (Meant::Same, Some(Listed { award: known, .. })) = (meant, stored) {
        award.number = award.number.or(known.number.clone());
        award.funder = award.funder.or(known.funder.clone());
        award.investigator = award.investigator.or(known.investigator.clone());
        (award.direct_costs, award.credit_percent) =
            (award.direct_costs.or(known.direct_costs), award.credit_percent.or(known.credit_percent));
    }
    let id = match stored {
        Some(own) if own.award == award => return Ok(own.id),
        Some(own) => own.id,
        None => write.next_id::<Entity>().await?,
    };
    let (title, amount) = (quoted(&award.title), award.amount.in_full(&award.currency));
    let verb = if stored.is_some() { "corrected" } else { "added" };
    write.record(Change::event(
        "project",
        &account.name,
        format!("research grant {title} of {amount} {verb}"),
    ));
    write
        .save(Model { centre_id: write.centre.id, id, project_id, award: to_json(&award)? })
        .await
        .map(|()| id)
}

#[use_case]
pub async fn remove(write: &Write, account: &Account, id: &str) -> Result<()> {
    let all = listed(write, Some(project_to_manage(write, account)?)).await?;
    let own = all.iter().find(|own| own.id.to_string() == id).ok_or_else(Error::no_such_page)?;
    write.record(Change::event(
        "project",
        &account.name,
        format!("research grant {} removed", quoted(&own.award.title)),
    ));
    write.delete::<Entity>().where_eq(Column::Id, own.id).run().await.map(drop)
}
