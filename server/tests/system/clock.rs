//! A server whose clock is wrong.
