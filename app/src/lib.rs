//! The portal: its pages, which Leptos renders on the server, its emails, and the actions and listings that it shares
//! with the API.
//!
//! The modules are layers, and each uses only those before it: `routes`, `portal`, `ui`, `listings`, `emails`,
//! `actions`, `pages`.

#![warn(unreachable_pub)]

pub mod actions;
pub mod emails;
pub mod listings;
mod pages;
mod portal;
mod routes;
pub mod ui;

pub use pages::router;
pub use portal::oidc::probe_provider;
pub use portal::{Persona, Portal, PublicUrl};
pub use routes::{doi_in_path, placeholders};
pub use ui::error_page::{ErrorPage, status_of};
