//! Figures that pages, summaries and alerts must agree on.
