//! Making secrets, and hashing them so that only the hash is stored.

use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// 192 random bits, in hexadecimal.
pub fn random_secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(hex::encode(bytes))
}

pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
