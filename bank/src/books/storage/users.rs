//! Who uses the most of a project's storage.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::{Permission, Target};
use bursar_domain::storage::UserUse;
use bursar_domain::{DirectoryId, Name};
use bursar_macros::boxed;
use sea_orm::ColumnTrait;

use super::Holding;
use crate::store::db::from_json;
use crate::store::entities::storage_directory::{Column, Entity};
use crate::{Read, Result};

/// Lists the users of each holding as its latest snapshot has them, the largest first. A student sees only their own use.
#[boxed]
pub(crate) async fn largest_users(read: &Read, holdings: &[Holding]) -> Result<Vec<Vec<UserUse>>> {
    let ids = holdings.iter().flat_map(Holding::present).map(|own| own.id);
    let rows =
        read.select::<Entity>().where_in(Column::Id, Vec::from_iter(ids)).filter(Column::Users.is_not_null());
    let rows: HashMap<DirectoryId, String> =
        rows.values([Column::Id, Column::Users]).await?.into_iter().collect();
    let me = read.person().map(|own| Name::key_of(&own.username));
    let users_of = |holding: &Holding| {
        let sees_all = holding
            .project
            .as_ref()
            .is_some_and(|(id, _)| read.actor().may(Permission::ViewOthers, Target::Account(*id)));
        let mut sums: BTreeMap<String, UserUse> = BTreeMap::new();
        for text in holding.present().filter_map(|own| rows.get(&own.id)) {
            for own in from_json::<Vec<UserUse>>(text)? {
                let add = |sum: &mut UserUse| {
                    sum.bytes = sum.bytes.saturating_plus(own.bytes);
                    sum.files = sum.files.into_iter().chain(own.files).reduce(i64::saturating_add);
                };
                sums.entry(Name::key_of(&own.username)).and_modify(add).or_insert_with(|| own.clone());
            }
        }
        let mut all = Vec::from_iter(
            sums.into_iter().filter(|(key, _)| sees_all || Some(key) == me.as_ref()).map(|(_, own)| own),
        );
        all.sort_by_key(|own| std::cmp::Reverse(own.bytes));
        Ok(all)
    };
    holdings.iter().map(users_of).collect()
}
