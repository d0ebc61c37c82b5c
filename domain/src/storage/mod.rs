//! Storage: sizes, quotas, what a file system charges, and how fast a directory grows.

mod bytes;
mod place;
mod quotas;
mod readings;
mod terms;

pub use bytes::Bytes;
pub use place::Place;
pub use quotas::{Limit, Quota, Size, combined};
pub use readings::{Counted, Growth, Reading, UserUse};
pub use terms::{Billing, ByteDays, DefaultQuota, System, Tariff, Terms};
