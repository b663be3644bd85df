//! Plain types shared by every stage. Nothing here reads, starts or prints anything.

mod call;
mod chain;
mod codes;
mod confinement;
mod control;
mod destination;
mod fact;
mod harm;
mod hook;
mod inspection;
mod later;
mod lists;
mod origin;
mod past;
mod purpose;
mod route;
mod rules;
mod setup;
mod status;
mod survey;
mod table;
mod trial;
mod usage;

pub use call::*;
pub use chain::*;
pub use codes::*;
pub use confinement::*;
pub use control::*;
pub use destination::*;
pub use fact::*;
pub use harm::*;
pub use hook::*;
pub use inspection::*;
pub use later::*;
pub use lists::*;
pub use origin::*;
pub use past::*;
pub use purpose::*;
pub use route::*;
pub use rules::*;
pub use setup::*;
pub use status::*;
pub use survey::*;
pub use table::*;
pub use trial::*;
pub use usage::*;

/// Declares a fieldless enum whose variants have one spelling in JSON, TOML and text.
macro_rules! spelled {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $text)] $variant),+ }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use spelled;
