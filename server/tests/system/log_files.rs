//! Logs as other sites' schedulers write them.
