//! Limits on how often signing in may be tried. Each process counts for itself.

use std::net::IpAddr;
use std::num::NonZeroU32;

use bursar_domain::Name;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

/// This quota is generous, because a whole class may sign in from one address at once.
const STEPS_FROM_AN_ADDRESS: Quota = Quota::per_minute(NonZeroU32::new(120).expect("it is above 0"));
const MAILS_FOR_A_NAME: Quota = Quota::per_hour(NonZeroU32::new(6).expect("it is above 0"));
const MAX_KEYS: usize = 100_000;

/// Both limits are counted for each centre, so that trouble at one does not lock people out of another.
pub(crate) struct Throttle {
    by_address: DefaultKeyedRateLimiter<(String, Option<IpAddr>)>,
    by_name: DefaultKeyedRateLimiter<(String, String)>,
}

impl Default for Throttle {
    fn default() -> Self {
        Self {
            by_address: RateLimiter::keyed(STEPS_FROM_AN_ADDRESS),
            by_name: RateLimiter::keyed(MAILS_FOR_A_NAME),
        }
    }
}

impl Throttle {
    pub(crate) fn allows_step_from(&self, centre: String, client: Option<IpAddr>) -> bool {
        allows(&self.by_address, &(centre, client))
    }

    /// An attempt counts whether or not the person exists, so a refusal does not reveal who does.
    pub(crate) fn allows_mail_for(&self, centre: &str, name: &str) -> bool {
        allows(&self.by_name, &(centre.to_owned(), Name::key_of(name)))
    }
}

fn allows<Key: Clone + Eq + std::hash::Hash>(limiter: &DefaultKeyedRateLimiter<Key>, key: &Key) -> bool {
    if limiter.len() > MAX_KEYS {
        limiter.retain_recent();
    }
    limiter.check_key(key).is_ok()
}
