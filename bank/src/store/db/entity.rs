//! What every entity has in common.

use sea_orm::EntityTrait;

use crate::{Error, Result};

/// An entity whose rows each belong to one centre. Only such a one can be queried through a transaction.
pub(crate) trait InCentre: EntityTrait {
    const CENTRE: Self::Column;
}

/// Completes an entity, which has no relations: joins are written in SQL.
macro_rules! complete_entity {
    () => {
        #[derive(Debug, Clone, Copy, sea_orm::EnumIter, sea_orm::DeriveRelation)]
        pub enum Relation {}

        impl sea_orm::ActiveModelBehavior for ActiveModel {}
    };
    (in centre) => {
        complete_entity!();

        impl $crate::store::db::InCentre for Entity {
            const CENTRE: Column = Column::CentreId;
        }
    };
}

/// Writes a value for a column that holds JSON.
pub(crate) fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::internal)
}

pub(crate) fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(Error::internal)
}
