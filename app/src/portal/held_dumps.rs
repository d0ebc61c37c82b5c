//! The dump that an admin has previewed, until they confirm it. It is too large for a form to carry, and is kept off the disk.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bursar_bank::Result;
use bursar_bank::store::secrets;
use bursar_bank::workflows::adoption::coldfront::Dump;
use bursar_domain::CentreId;

const KEPT_FOR: Duration = Duration::from_secs(3_600);

type Held = HashMap<CentreId, (String, Arc<Dump>)>;

/// Each centre has at most one.
#[derive(Clone, Default)]
pub(crate) struct HeldDumps(Arc<Mutex<Held>>);

impl HeldDumps {
    fn all(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the key by which the dump is taken.
    pub(crate) fn hold(&self, centre: CentreId, dump: Arc<Dump>) -> Result<String> {
        let key = secrets::random_secret()?;
        self.all().insert(centre, (key.clone(), dump));
        let (dumps, own) = (self.clone(), key.clone());
        tokio::spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            dumps.all().retain(|_, (key, _)| *key != own);
        });
        Ok(key)
    }

    pub(crate) fn get(&self, centre: CentreId, key: &str) -> Option<Arc<Dump>> {
        self.all().get(&centre).filter(|(own, _)| own == key).map(|(_, dump)| dump.clone())
    }
}
