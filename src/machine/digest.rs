//! Content digests.

use std::path::Path;

use sha2::{Digest, Sha256};

use super::Machine;

pub fn hex(bytes: &[u8]) -> String {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| char::from(DIGITS[usize::from(digit)]))
        .collect()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

impl Machine {
    /// Hex SHA-256 of an ordinary file of any size.
    pub fn digest(&self, path: &Path) -> Option<String> {
        let mut hasher = Sha256::new();
        std::io::copy(&mut self.open(path).ok()?, &mut hasher).ok()?;
        Some(hex(&hasher.finalize()))
    }
}
