//! The stored thing that an action is about, and what its form takes from it.

use bursar_bank::tables::paging::Window;
use bursar_bank::tables::{AnyRow, CellValue, Report};
use bursar_bank::{Error, Read, Result};
use bursar_domain::Name;

use super::Action;
use crate::listings::Listing;
use crate::portal::Portal;
use crate::routes::placeholders;
use crate::ui::form::Form;
use crate::ui::table;

#[derive(Clone, Copy)]
pub struct Subject {
    pub listing: &'static Listing,
    /// This makes a form of the row's fields that pick it out or fill in the action's fields.
    pub(super) as_form: fn(&AnyRow, &Read) -> Form,
}

/// `subject!(listings::QUEUES, QueueRow { cluster, queue, max_hours })` names the fields of a listing's row that the
/// action takes. Each goes to the form's field or the path's parameter of the same name. It fails to compile if the
/// listing has other rows, or the row has no such field.
macro_rules! subject {
    ($listing:path, $row:ty $({ $($field:ident),+ })?) => {{
        assert!($listing.row_type().is(<$row as bursar_bank::tables::Row>::TYPE), "the listing has other rows");
        Some($crate::actions::subject::Subject {
            listing: &$listing,
            as_form: |_row, _read| {
                let values = _row.downcast::<$row>().map(|_row| {
                    [$($((stringify!($field).to_owned(), $crate::actions::subject::as_typed(&_row.$field, _read))),+)?]
                });
                $crate::ui::form::Form::of(values.into_iter().flatten())
            },
        })
    }};
}

pub(super) use subject;

/// Writes a value as someone would type it into a field.
pub(super) fn as_typed(value: &impl CellValue, read: &Read) -> String {
    value.word().map_or_else(|| table::plain(&value.cell().value, read.calendar()), str::to_owned)
}

/// The one row that an action's path and keys name.
pub struct SubjectRow {
    pub report: Report<AnyRow>,
    pub(crate) values: Form,
}

impl Action {
    /// Refuses what the actor may not do as if it were not there. Returns the subject's row, if there is one.
    pub async fn find_subject(
        &self,
        portal: &Portal,
        read: &Read,
        form: &Form,
    ) -> Result<Option<SubjectRow>> {
        if !self.is_open_to(read, form).await? {
            return Err(Error::no_such_page());
        }
        self.subject_row(portal, read, form).await
    }

    /// Returns the subject's row to anyone who may see it, whether or not they may change it.
    pub async fn subject_row(&self, portal: &Portal, read: &Read, form: &Form) -> Result<Option<SubjectRow>> {
        let Some(Subject { listing, as_form }) = self.subject else {
            return Ok(None);
        };
        let path =
            Form::of(placeholders(self.page).map(|name| (name.to_owned(), form.text(name).to_owned())));
        let mut report = listing.report(portal, read, &path, &Window::default()).await?;
        // The listing has resolved an account's name itself, former names included.
        let names = placeholders(self.page).filter(|name| *name != "name").chain(self.keys.iter().copied());
        let names: Vec<&str> = names.collect();
        let is_meant = |(_, values): &(AnyRow, Form)| {
            names
                .iter()
                .all(|name| values.sent(name).map(Name::key_of) == Some(Name::key_of(form.text(name))))
        };
        let with_values = |row| {
            let values = as_form(&row, read);
            (row, values)
        };
        match std::mem::take(&mut report.rows).into_iter().map(with_values).find(is_meant) {
            Some((row, values)) => {
                report.rows.push(row);
                Ok(Some(SubjectRow { report, values }))
            }
            None if self.keys.is_empty() => Err(Error::no_such_page()),
            None => Ok(None),
        }
    }
}
