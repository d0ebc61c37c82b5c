//! Rewrites an `async fn` as a function that returns a boxed future.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{GenericParam, ItemFn, Lifetime, ReturnType, Type, parse_quote};

pub fn expand(mut function: ItemFn, has_span: bool) -> TokenStream {
    let signature = &mut function.sig;
    if signature.asyncness.take().is_none() {
        return syn::Error::new_spanned(&signature.ident, "only an async fn can be boxed")
            .into_compile_error();
    }
    // The future borrows every argument, so all of them must outlive it.
    let mut elided = Elided::default();
    signature.inputs.iter_mut().for_each(|input| elided.visit_fn_arg_mut(input));
    let has_self =
        signature.receiver().is_some() || signature.output.to_token_stream().to_string().contains("Self");
    let mut outliving: Vec<TokenStream> = Vec::from_iter(has_self.then(|| quote!(Self)));
    signature.generics.type_params_mut().for_each(|each| each.bounds.push(parse_quote!('future)));
    outliving.extend(signature.generics.lifetimes().map(|each| each.lifetime.to_token_stream()));
    outliving.extend(elided.0.iter().map(ToTokens::to_token_stream));
    for lifetime in elided.0.into_iter().chain([parse_quote!('future)]) {
        signature.generics.params.insert(0, GenericParam::Lifetime(syn::LifetimeParam::new(lifetime)));
    }
    let bounds = outliving.iter().map(|each| -> syn::WherePredicate { parse_quote!(#each: 'future) });
    signature.generics.make_where_clause().predicates.extend(bounds);

    let output: Type = match &signature.output {
        ReturnType::Type(_, output) => (**output).clone(),
        ReturnType::Default => parse_quote!(()),
    };
    signature.output = parse_quote!(-> ::futures_util::future::BoxFuture<'future, #output>);
    let (name, statements) = (signature.ident.to_string(), &function.block.stmts);
    let mut future = quote!(async move {
        // This never returns, but tells the compiler what `?` converts to.
        if let Some(output) = None::<#output> {
            return output;
        }
        #(#statements)*
    });
    if has_span {
        future = quote!(::tracing::Instrument::instrument(#future, ::tracing::debug_span!(#name)));
    }
    let ItemFn { attrs, vis, sig, .. } = &function;
    quote!(#(#attrs)* #[inline(never)] #vis #sig { Box::pin(#future) })
}

/// Gives a name to each lifetime that the arguments leave out.
#[derive(Default)]
struct Elided(Vec<Lifetime>);

impl Elided {
    fn next(&mut self) -> Lifetime {
        let lifetime = Lifetime::new(&format!("'elided{}", self.0.len()), Span::call_site());
        self.0.push(lifetime.clone());
        lifetime
    }
}

impl VisitMut for Elided {
    fn visit_receiver_mut(&mut self, receiver: &mut syn::Receiver) {
        if let Some((_, lifetime @ None)) = &mut receiver.reference {
            *lifetime = Some(self.next());
        }
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        if reference.lifetime.is_none() {
            reference.lifetime = Some(self.next());
        }
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = self.next();
        }
    }

    fn visit_type_impl_trait_mut(&mut self, bounds: &mut syn::TypeImplTrait) {
        visit_mut::visit_type_impl_trait_mut(self, bounds);
        bounds.bounds.push(parse_quote!('future));
    }

    // A lifetime that a callback leaves out is the callback's own.
    fn visit_parenthesized_generic_arguments_mut(&mut self, _: &mut syn::ParenthesizedGenericArguments) {}

    fn visit_type_bare_fn_mut(&mut self, _: &mut syn::TypeBareFn) {}
}
