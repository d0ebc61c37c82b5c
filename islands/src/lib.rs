//! The components that also run in the browser. Each only watches fields of a plain form and shows what they come
//! to, by the rules of `domain`, so the form works the same without it.

mod calculator;
mod fields;
mod totals;

pub use calculator::{Calculator, ClusterPrices, Prices};
pub use fields::Typed;
pub use totals::{Sum, Totals};

/// Empty, like [`MODULE`], in a build with no WebAssembly target.
#[cfg(not(target_arch = "wasm32"))]
pub const BINDINGS: &str = include_str!(concat!(env!("OUT_DIR"), "/islands.js"));
#[cfg(not(target_arch = "wasm32"))]
pub const MODULE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/islands_bg.wasm"));

#[cfg(target_arch = "wasm32")]
#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    leptos::mount::hydrate_islands();
}
