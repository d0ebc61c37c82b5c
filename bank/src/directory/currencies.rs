//! The currencies that a centre has.

use bursar_domain::{Currency, Name};
use bursar_macros::{boxed, use_case};

use crate::store::entities::currency;
use crate::tables::sheet::is_money;
use crate::{Error, Read, Result, Write};

/// Lists the centre's currencies, SU first.
#[use_case]
pub async fn currencies(read: &Read) -> Result<Vec<Currency>> {
    let mut all: Vec<Currency> = read.select::<currency::Entity>().values([currency::Column::Code]).await?;
    all.sort_by_key(|currency| (!currency.is_su(), currency.clone()));
    Ok(all)
}

/// The centre's currency of that code, or SU if none is named.
#[use_case]
pub async fn currency(read: &Read, code: Option<&str>) -> Result<Currency> {
    let Some(code) = code else {
        return Ok(Currency::su());
    };
    let all = currencies(read).await?;
    all.iter().find(|known| Name::key_of(known.as_str()) == Name::key_of(code)).cloned().ok_or_else(|| {
        let known = all.iter().map(Currency::as_str).collect::<Vec<_>>().join(", ");
        Error::in_field("currency", format!("{}; the centre has {known}", Error::no_such("currency", code)))
    })
}

#[boxed]
pub(crate) async fn find_or_create_currency(write: &Write, wanted: Currency) -> Result<Currency> {
    match currency(write, Some(wanted.as_str())).await {
        Err(Error::Invalid { .. }) => {
            write.insert(currency::Model { centre_id: write.centre.id, code: wanted.clone() }).await?;
            Ok(wanted)
        }
        found => found,
    }
}

#[use_case]
pub async fn money_currencies(read: &Read) -> Result<Vec<Currency>> {
    Ok(currencies(read).await?.into_iter().filter(is_money).collect())
}
