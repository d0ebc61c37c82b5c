//! Loading the roles that people hold.

use std::collections::HashMap;

use bursar_domain::access::{Actor, Role, Target};
use bursar_domain::{AccountId, PersonId};

use crate::store::db::Sql;
use crate::{Read, Result};

/// Loads the roles of some people. Someone who holds none is left out.
pub(crate) async fn actors(
    read: &Read,
    people: impl IntoIterator<Item = PersonId>,
) -> Result<HashMap<PersonId, Actor>> {
    let (centre, people) = (read.centre.id, Sql::ids(people));
    let query = sql!(
        "WITH RECURSIVE below (person_id, role, department_id) AS (
            SELECT person_id, role, department_id FROM department_roles WHERE centre_id = ? AND person_id IN ?
            UNION SELECT b.person_id, b.role, d.id FROM below b JOIN departments d ON d.centre_id = ? AND d.parent_id = b.department_id)
         SELECT b.person_id, b.role, a.id FROM below b JOIN accounts a ON a.centre_id = ? AND a.department_id = b.department_id
         UNION ALL SELECT m.person_id, CASE WHEN j.is_class AND m.role = 'member' THEN 'student' ELSE m.role END, a.id FROM members m
            JOIN people p ON p.centre_id = m.centre_id AND p.id = m.person_id
            JOIN projects j ON j.centre_id = m.centre_id AND j.id = m.project_id
            JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
            WHERE m.centre_id = ? AND m.person_id IN ? AND NOT p.is_removed AND COALESCE(p.sponsor_id, j.id) = j.id
         UNION ALL SELECT id, 'admin', NULL FROM people WHERE centre_id = ? AND id IN ? AND is_admin",
        centre, people.clone(), centre, centre, centre, people.clone(), centre, people
    );
    let mut roles: HashMap<PersonId, Vec<(Role, Target)>> = HashMap::new();
    for (person, role, account) in query.values::<(PersonId, Role, Option<AccountId>)>(read.db()).await? {
        roles.entry(person).or_default().push((role, account.map_or(Target::Centre, Target::Account)));
    }
    Ok(roles.into_iter().map(|(person, roles)| (person, Actor::with_roles(roles))).collect())
}
