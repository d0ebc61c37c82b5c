//! Requests, rounds, budgets and caps that are changed a second time.
