//! What a centre asks about its projects' research, and what each has answered.

mod custom_fields;
mod details;

use bursar_domain::outcomes::{ReviewSchedule, USUAL_SCIENCES};
use bursar_domain::{Currency, Name, Title, long_day, parse_day, quoted};
use bursar_macros::use_case;
use jiff::civil::Date;
use sea_orm::ColumnTrait;

pub use custom_fields::{
    CustomField, FieldDeclaration, custom_fields, declare_field, find_field, remove_field, values_of,
};
pub(crate) use custom_fields::{all_values, set_value};
pub use details::{Description, describe};
pub(crate) use details::{Details, all_details, details, project_to_manage, project_to_see};

use crate::directory::currencies;
use crate::store::db::{from_json, to_json};
use crate::store::entities::{outcome_setting, project_detail};
use crate::{Change, Error, Read, Result, Write};

#[derive(Default)]
pub struct Settings {
    pub is_on: bool,
    /// With none of its own, a centre has the usual fields of science.
    pub sciences: Vec<String>,
    pub review: Option<ReviewSchedule>,
    pub review_blocks_requests: bool,
}

#[use_case]
pub async fn settings(read: &Read) -> Result<Settings> {
    let Some(row) = read.select::<outcome_setting::Entity>().one().await? else {
        return Ok(Settings::default());
    };
    Ok(Settings {
        is_on: row.is_on,
        sciences: from_json(&row.sciences)?,
        review: row.first_review_due.as_deref().map(parse_day).transpose()?.map(ReviewSchedule),
        review_blocks_requests: row.review_blocks_requests,
    })
}

/// Whether the centre has asked for outcomes, or has any. Until then its pages do not mention them.
#[use_case]
pub async fn are_in_use(read: &Read) -> Result<bool> {
    let tables = ["project_details", "custom_fields", "publications", "research_grants"];
    let asked = sql!(
        "SELECT 1 FROM outcome_settings WHERE centre_id = ? AND (is_on OR first_review_due IS NOT NULL)",
        read.centre.id
    );
    let any = tables.into_iter().fold(asked, |all, table| {
        all.then(sql!(format!("UNION ALL SELECT 1 FROM {table} WHERE centre_id = ?"), read.centre.id))
    });
    any.then(sql!("LIMIT 1")).exists(read.db()).await
}

/// A field that is `None` stays as it is, and `Some(None)` clears it.
#[derive(Default)]
pub struct Declaration {
    pub is_on: Option<bool>,
    pub sciences: Option<Vec<Title>>,
    pub first_review_due: Option<Option<Date>>,
    pub review_blocks_requests: Option<bool>,
}

#[use_case]
pub async fn declare(write: &Write, wanted: Declaration) -> Result<()> {
    write.require_admin()?;
    let (mut own, mut change) = (settings(write).await?, Change::to("centre", &write.centre.slug, false));
    let sciences = wanted.sciences.map(|all| distinct("fields_of_science", &all)).transpose()?;
    change.switch(
        &mut own.is_on,
        wanted.is_on,
        "projects list their outcomes",
        "projects are not asked for outcomes",
    );
    change.set(&mut own.sciences, sciences, |all| match all.len() {
        0 => "the usual fields of science".into(),
        count => format!("a list of fields of science, with {count} in it"),
    });
    change.edit(
        &mut own.review,
        wanted.first_review_due.map(|day| day.map(ReviewSchedule)),
        "annual reviews",
        |first| format!("first due on {}", long_day(first.0)),
    );
    change.switch(
        &mut own.review_blocks_requests,
        wanted.review_blocks_requests,
        "an overdue review blocks new requests",
        "an overdue review blocks nothing",
    );
    write.record(change);
    write
        .save(outcome_setting::Model {
            centre_id: write.centre.id,
            is_on: own.is_on,
            sciences: to_json(&own.sciences)?,
            first_review_due: own.review.map(|first| first.0.to_string()),
            review_blocks_requests: own.review_blocks_requests,
        })
        .await
}

/// Checks a list from which people choose one.
fn distinct(field: &'static str, choices: &[Title]) -> Result<Vec<String>> {
    const MAX_CHOICES: usize = 1_000;
    let mut seen = std::collections::HashSet::new();
    match choices.iter().find(|own| !seen.insert(Name::key_of(own.as_str()))) {
        _ if choices.len() > MAX_CHOICES => {
            Err(Error::in_field(field, "the list is over the limit of 1,000 choices"))
        }
        Some(twice) => Err(Error::in_field(field, format!("the list has {} twice", quoted(twice.as_str())))),
        None => Ok(choices.iter().map(Title::to_string).collect()),
    }
}

/// Lists the fields of science that can be chosen: the centre's, and then any other that a project has.
#[use_case]
pub async fn sciences(read: &Read) -> Result<Vec<String>> {
    use project_detail::{Column, Entity};
    let mut all = settings(read).await?.sciences;
    if all.is_empty() {
        all = USUAL_SCIENCES.map(String::from).into();
    }
    let used = read.select::<Entity>().filter(Column::Science.is_not_null()).distinct();
    let mut used: Vec<String> = used.values([Column::Science]).await?;
    used.retain(|own| !all.iter().any(|listed| Name::key_of(listed) == Name::key_of(own)));
    used.sort();
    Ok([all, used].concat())
}

/// The currency of a research grant that names none.
#[use_case]
pub async fn usual_money(read: &Read) -> Result<Currency> {
    Ok(currencies::money_currencies(read).await?.into_iter().next().unwrap_or("USD".parse()?))
}
