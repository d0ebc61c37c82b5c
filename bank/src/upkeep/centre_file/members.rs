//! The parts of a centre file about who may stay how long.

use std::collections::HashMap;

use bursar_domain::access::Role;
use bursar_domain::{Instant, Name, ProjectId, parse_day};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::Applier;
use super::syntax::Project;
use super::values::{Text, text_of_day};
use crate::directory::accounts::Account;
use crate::directory::people;
use crate::directory::projects::{self, LastDay};
use crate::store::db::Sql;
use crate::store::entities::project;
use crate::{Departure, Error, Read, Result};

/// In place of a day, this word says that there is none.
const NO_DAY: &str = "none";
/// In place of a member's day, this word says that they leave with the class's term.
const WITH_TERM: &str = "term";

/// A username, or a table that has a last day too.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, remote = "Self")]
pub(super) struct Member {
    pub username: Text<Name>,
    pub through: Option<Through>,
}

impl<'de> Deserialize<'de> for Member {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Member;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a username, or a table like { username = \"cy\", through = 2027-05-31 }")
            }

            fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Member, E> {
                Ok(Member { username: Text(text.parse().map_err(E::custom)?), through: None })
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Member, A::Error> {
                Member::deserialize(MapAccessDeserializer::new(table))
            }
        }

        deserializer.deserialize_any(Either)
    }
}

pub(super) struct Through(pub LastDay);

impl<'de> Deserialize<'de> for Through {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(match text_of_day(deserializer)?.as_str() {
            NO_DAY => LastDay::Never,
            WITH_TERM => LastDay::Usual,
            day => LastDay::On(parse_day(day).map_err(D::Error::custom)?),
        }))
    }
}

impl Through {
    pub(super) fn day(&self) -> Option<jiff::civil::Date> {
        if let LastDay::On(day) = self.0 { Some(day) } else { None }
    }
}

/// Two last days for one person would undo each other at every apply.
pub(super) fn last_days(project: &Project) -> Result<HashMap<String, LastDay>> {
    let mut all = HashMap::new();
    for Member { username, through } in project.managers.iter().chain(&project.members) {
        if through
            .as_ref()
            .is_some_and(|own| all.insert(username.0.key(), own.0).is_some_and(|other| other != own.0))
        {
            return Err(Error::in_field("members", format!("the member {} has two last days", username.0)));
        }
    }
    Ok(all)
}

impl Applier<'_> {
    /// Whether someone's last day on a project has passed. What a file says of them there is then passed over, so that the
    /// file still applies.
    pub(super) async fn has_left(&self, account: &Account, username: &Name) -> Result<bool> {
        let (Some(project), Some(person)) =
            (account.project_id, people::by_username(self.write, username.as_str()).await?)
        else {
            return Ok(false);
        };
        projects::has_expired(self.write, project, person.id).await
    }
}

/// Adds each project's managers and members with their last days, and how it takes new members.
pub(super) async fn export(read: &Read, accounts: &[Account], file: &mut Value) -> Result<()> {
    let (centre, calendar) = (read.centre.id, read.calendar());
    let query = sql!(
        "SELECT m.project_id, m.role, p.username, m.ends_at, m.is_end_own FROM (
            SELECT project_id, person_id, role, ends_at, is_end_own FROM members WHERE centre_id = ? AND role <> 'pi'
            UNION ALL SELECT project_id, person_id, role, ended_at, TRUE FROM former_members WHERE centre_id = ? AND cause IN ?) m
         JOIN people p ON p.centre_id = ? AND p.id = m.person_id ORDER BY p.name_key",
        centre, centre, Sql::texts(Departure::BY_DATE.map(|cause| cause.to_string())), centre
    );
    let mut lists = HashMap::<(ProjectId, bool), Vec<Value>>::new();
    for (project, role, username, end, is_own) in
        query.values::<(ProjectId, Role, String, Option<Instant>, bool)>(read.db()).await?
    {
        let through = end.map_or(json!(NO_DAY), |end| json!(calendar.last_day_before(end)));
        let member = if is_own { json!({"username": username, "through": through}) } else { json!(username) };
        lists.entry((project, role == Role::Manager)).or_default().push(member);
    }
    let ids: HashMap<_, _> =
        accounts.iter().filter_map(|own| Some((own.name.as_str(), own.project_id?))).collect();
    let rows: HashMap<_, _> =
        read.select::<project::Entity>().all().await?.into_iter().map(|row| (row.id, row)).collect();
    for project in file["projects"].as_array_mut().into_iter().flatten() {
        let row = &rows[&ids[project["name"].as_str().unwrap_or_default()]];
        project["managers"] = json!(lists.remove(&(row.id, true)));
        project["members"] = json!(lists.remove(&(row.id, false)));
        project["listed"] = json!(row.is_unlisted.then_some(false));
        project["term_ends"] = json!(row.term_ends_at.map(|end| calendar.last_day_before(end)));
        project["follows_group"] = json!(row.followed_group);
    }
    Ok(())
}
