//! The ways in which programs turn a file's bytes into text.

use encoding_rs::{UTF_8, UTF_16LE};

/// Bytes that do not fit the encoding become U+FFFD under each of these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// UTF-8 as Node reads it. A byte-order mark stays in the text.
    Utf8Lossy,
    /// The same, for a reader that refuses the file if any byte does not fit, as Rust's does.
    Utf8,
    /// UTF-16LE behind its byte-order mark, and otherwise as `Utf8Lossy`: Claude Code's settings.
    Utf8OrUtf16Le,
    /// Whatever a byte-order mark announces, and UTF-8 without one. The mark is removed.
    Marked,
}

impl Encoding {
    pub fn decode(self, bytes: &[u8]) -> String {
        match self {
            Self::Marked => UTF_8.decode(bytes).0,
            Self::Utf8OrUtf16Le if Self::marked(bytes) == Some(UTF_16LE.name()) => UTF_16LE.decode(bytes).0,
            Self::Utf8Lossy | Self::Utf8 | Self::Utf8OrUtf16Le => UTF_8.decode_without_bom_handling(bytes).0,
        }
        .into_owned()
    }

    /// The name of the encoding that a byte-order mark announces, such as `UTF-16LE`.
    pub fn marked(bytes: &[u8]) -> Option<&'static str> {
        encoding_rs::Encoding::for_bom(bytes).map(|(encoding, _)| encoding.name())
    }
}
