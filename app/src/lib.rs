//! The portal: pages rendered on the server by Leptos, and the words of its mail.

mod address;
mod components;
mod figures;
mod form;
mod frame;
pub mod letters;
mod pages;
mod phrases;
mod portal;
mod problem;
mod session_store;
pub mod table;
mod visit;

pub use pages::router;
pub use portal::{Persona, Portal, PublicUrl};
pub use problem::status_of;
