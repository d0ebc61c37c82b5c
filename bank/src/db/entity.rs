//! Entities whose every query is limited to the transaction's centre.

use sea_orm::sea_query::OnConflict;
use sea_orm::{
    ColumnTrait, EntityTrait, IntoActiveModel, Iterable, ModelTrait, PrimaryKeyToColumn, QueryFilter, Select,
};

use crate::{Read, Result, Write};

pub trait InCentre: EntityTrait {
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

        impl $crate::db::InCentre for Entity {
            const CENTRE: Column = Column::CentreId;
        }
    };
}

impl Read {
    pub(crate) fn select<E: InCentre>(&self) -> Select<E> {
        E::find().filter(E::CENTRE.eq(self.centre.id))
    }

    pub(crate) async fn all_where<E: InCentre>(
        &self,
        condition: sea_orm::sea_query::Expr,
    ) -> Result<Vec<E::Model>> {
        Ok(self.select::<E>().filter(condition).all(self.db()).await?)
    }

    pub(crate) async fn one_where<E: InCentre>(
        &self,
        condition: sea_orm::sea_query::Expr,
    ) -> Result<Option<E::Model>> {
        Ok(self.select::<E>().filter(condition).one(self.db()).await?)
    }
}

impl Write {
    /// Inserts the row, or replaces the one with its primary key.
    pub(crate) async fn save<M, E>(&self, row: M) -> Result<()>
    where
        M: ModelTrait<Entity = E> + IntoActiveModel<E::ActiveModel>,
        E: EntityTrait<Model = M>,
    {
        let key = E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column);
        let is_key = |column: &E::Column| E::PrimaryKey::from_column(*column).is_some();
        let others = E::Column::iter().filter(|column| !is_key(column));
        let on_conflict = OnConflict::columns(key).update_columns(others).to_owned();
        E::insert(row.into_active_model()).on_conflict(on_conflict).exec_without_returning(self.db()).await?;
        Ok(())
    }
}

/// For the columns that hold a type of the domain.
pub fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(crate::Error::internal)
}

pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(crate::Error::internal)
}
