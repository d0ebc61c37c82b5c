//! Works out again from the readings all that is stored about storage, and compares the two.

use bursar_domain::Period;
use bursar_macros::boxed;

use crate::books::storage::readings::{self, Totals};
use crate::books::storage::summary_is_wrong;
use crate::directory::filesystems;
use crate::store::entities::storage_directory::{Column, Entity};
use crate::{Read, Result};

const DIRECTORIES_AT_ONCE: usize = 500;

#[boxed]
pub(super) async fn differences(read: &Read) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for filesystem in filesystems::all(read).await? {
        let (name, mut totals) = (&filesystem.name, Totals::new());
        let rows = read
            .select::<Entity>()
            .where_eq(Column::FilesystemId, filesystem.id)
            .order_by(Column::Id)
            .all()
            .await?;
        for some in rows.chunks(DIRECTORIES_AT_ONCE) {
            let series =
                readings::series(read, some.iter().map(|row| row.id).collect(), Period::ALWAYS).await?;
            for row in some {
                let own = series.get(&row.id).map_or(&[][..], Vec::as_slice);
                readings::count(&mut totals, read.calendar(), own, 1);
                if readings::described(row, own).as_ref() != Some(row)
                    || row.name_key != filesystem.place().key_of(&row.name)
                {
                    found.push(format!("{name}: the directory {} does not match its snapshots", row.name));
                }
            }
        }
        let stored = readings::days(read, filesystem.id).await?;
        let days = std::collections::BTreeSet::from_iter(totals.keys().chain(stored.keys()));
        for day in days.into_iter().filter(|day| totals.get(day) != stored.get(day)) {
            found.push(format!(
                "{name}: the total for {} does not match its snapshots",
                read.calendar().day_of(*day)
            ));
        }
    }
    found.extend(
        summary_is_wrong(read)
            .await?
            .then(|| "the summary of storage does not match its quotas and snapshots".into()),
    );
    Ok(found)
}
