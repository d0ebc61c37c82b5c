//! Background tasks, and how their failures are shown.
