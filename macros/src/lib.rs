//! The attributes and derives of Bursar's bank.

mod boxing;

use proc_macro::TokenStream;
use syn::{ItemFn, parse_macro_input};

/// Makes an `async fn` return a boxed future.
///
/// The compiler builds the body of an `async fn` again in every crate and codegen unit that awaits it. A boxed one is
/// built once, and costs an allocation for each call.
#[proc_macro_attribute]
pub fn boxed(_: TokenStream, function: TokenStream) -> TokenStream {
    boxing::expand(parse_macro_input!(function as ItemFn), false).into()
}

/// Marks an `async fn` that other crates call. It is [`macro@boxed`], and runs in a debug span of its own name. The span
/// has no fields, as arguments may be personal or secret.
#[proc_macro_attribute]
pub fn use_case(_: TokenStream, function: TokenStream) -> TokenStream {
    boxing::expand(parse_macro_input!(function as ItemFn), true).into()
}
