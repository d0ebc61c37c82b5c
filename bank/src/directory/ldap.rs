//! What is stored about a centre's LDAP directory: the Unix groups that are kept in it, and how the last sync went.

use bursar_domain::{Name, ProjectId};
use bursar_macros::boxed;
use serde::{Deserialize, Serialize};

use crate::store::db::from_json;
use crate::store::entities::{ldap_state, project, unix_group};
use crate::{Read, Result};

/// Something about one project that the last sync could not put right.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub project: ProjectId,
    /// It is about the group that the project follows, and not about its Unix group.
    pub is_of_following: bool,
    pub text: String,
}

#[boxed]
pub(crate) async fn state(read: &Read) -> Result<ldap_state::Model> {
    Ok(read.select::<ldap_state::Entity>().one().await?.unwrap_or(ldap_state::Model {
        centre_id: read.centre.id,
        keeps_groups: false,
        syncs_asked: 0,
        tried_at: None,
        succeeded_at: None,
        failure: None,
        changed_at: None,
        last_changes: None,
        problems: "[]".into(),
    }))
}

pub(crate) fn problems(state: &ldap_state::Model) -> Result<Vec<Problem>> {
    from_json(&state.problems)
}

/// Lists every group that has ever been kept, the earliest first.
#[boxed]
pub(crate) async fn groups(read: &Read) -> Result<Vec<unix_group::Model>> {
    read.select::<unix_group::Entity>().order_by(unix_group::Column::Id).all().await
}

pub(crate) fn is_kept_as(group: &unix_group::Model, name: &str) -> bool {
    !group.is_released && Name::key_of(&group.name) == Name::key_of(name)
}

/// Names the group that a project follows, unless the last sync could not go by it.
#[boxed]
pub(crate) async fn group_in_charge(read: &Read, row: &project::Model) -> Result<Option<String>> {
    let Some(group) = &row.followed_group else { return Ok(None) };
    let state = state(read).await?;
    let is_in_doubt = state.failure.is_some()
        || problems(&state)?.iter().any(|own| own.project == row.id && own.is_of_following);
    Ok((!is_in_doubt).then(|| group.clone()))
}
