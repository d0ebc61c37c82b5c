//! The portal: pages rendered on the server by Leptos, and the words of its mail.

mod address;
mod components;
pub mod deeds;
mod figures;
pub mod form;
mod frame;
mod html;
pub mod letters;
pub mod listings;
mod oidc;
mod pages;
mod phrases;
mod portal;
mod problem;
mod session_store;
pub mod table;
mod throttle;
pub mod uploads;
mod visit;

pub use address::placeholders;
pub use oidc::probe_provider;
pub use pages::{MOST_FORM_BYTES, router};
pub use portal::{Persona, Portal, PublicUrl};
pub use problem::{Problem, status_of};
