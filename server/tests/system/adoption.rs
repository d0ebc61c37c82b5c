//! Bringing accounts and balances over from Slurm and Gold.
