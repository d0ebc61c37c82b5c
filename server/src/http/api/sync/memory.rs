//! The allocator keeps freed memory for seconds, which makes most work quicker. In the sync of a long queue, that would
//! add each stage's memory to that of the next.

use std::ffi::c_long;
use std::sync::{Mutex, PoisonError};

use mimalloc::sys::mi_option_purge_delay;

/// How many guards there are, and the allocator's usual delay.
static GUARDS: Mutex<(usize, c_long)> = Mutex::new((0, 0));

/// While one of these exists, freed memory goes back to the system at once.
pub(super) struct PromptRelease(());

impl PromptRelease {
    pub(super) fn begin() -> Self {
        let (count, usual) = &mut *GUARDS.lock().unwrap_or_else(PoisonError::into_inner);
        if *count == 0 {
            *usual = mimalloc::option_get(mi_option_purge_delay);
            mimalloc::collect(true);
            mimalloc::option_set(mi_option_purge_delay, 0);
        }
        *count += 1;
        Self(())
    }
}

impl Drop for PromptRelease {
    fn drop(&mut self) {
        let (count, usual) = &mut *GUARDS.lock().unwrap_or_else(PoisonError::into_inner);
        *count -= 1;
        if *count == 0 {
            mimalloc::option_set(mi_option_purge_delay, *usual);
        }
    }
}
