//! The portal's addresses, as types, so that a link cannot be misspelt.
//!
//! An action declares the pattern of its own page. That page has a type here only if other code links to it without
//! having the action at hand.

mod address;
mod admin;
mod centre;
mod offices;
mod operator;
mod projects;
mod requests;

pub(crate) use address::{Address, ESCAPED, fill};
pub use address::{doi_in_path, placeholders};
pub(crate) use admin::*;
pub(crate) use centre::*;
pub(crate) use offices::*;
pub(crate) use operator::*;
pub(crate) use projects::*;
pub(crate) use requests::*;

/// Returns a pattern without its centre, which is how actions and admin sections declare their pages.
pub(crate) const fn below_centre(pattern: &'static str) -> &'static str {
    pattern.split_at("/{centre}".len()).1
}

/// Declares path types. Each prints as its address, and a handler can take it as its first argument.
///
/// The derive of `TypedPath` would leave a backslash in a name as it is, which a browser takes for a slash.
macro_rules! paths {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),+ } = $pattern:literal;)*) => {$(
        $(#[$doc])*
        #[derive(serde::Deserialize)]
        pub(crate) struct $name {
            $(pub $field: $type),+
        }

        // Some paths are only linked to, and some are only routed.
        #[allow(dead_code)]
        impl $name {
            pub(crate) const PATH: &str = $pattern;

            pub(crate) fn new($($field: impl Into<$type>),+) -> Self {
                Self { $($field: $field.into()),+ }
            }
        }

        impl axum_extra::routing::TypedPath for $name {
            const PATH: &str = $pattern;
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&super::fill($pattern, |name| match name {
                    $(stringify!($field) => Some(self.$field.to_string()),)+
                    _ => None,
                }))
            }
        }

        impl<S: Send + Sync> axum::extract::FromRequestParts<S> for $name {
            type Rejection = axum::extract::rejection::PathRejection;

            async fn from_request_parts(
                parts: &mut axum::http::request::Parts,
                state: &S,
            ) -> Result<Self, Self::Rejection> {
                axum::extract::Path::from_request_parts(parts, state).await.map(|path| path.0)
            }
        }
    )*};
}
use paths;
