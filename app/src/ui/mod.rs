//! The parts that pages and emails are made of: the frame, components, forms, tables, charts and shared sentences.

mod banners;
pub(crate) mod charts;
#[expect(unreachable_pub, reason = "Leptos generates public items for each component")]
pub(crate) mod components;
pub(crate) mod error_page;
pub mod form;
pub(crate) mod frame;
pub(crate) mod html;
pub mod invoice;
mod pdf;
pub(crate) mod phrases;
pub mod table;
