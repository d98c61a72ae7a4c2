//! `#[derive(Wire)]`. Keys are sorted here, at compile time, so decoding only compares bytes.
//!
//! A struct is an object of its fields, and a struct with one unnamed field is that field. A variant
//! without data is its snake-case name; any other is an object from that name to its data.

use heck::ToSnakeCase;
use proc_macro2::{Literal, TokenStream};
use quote::quote;
use syn::{Data, DataEnum, DeriveInput, Fields, parse_macro_input};

#[proc_macro_derive(Wire)]
pub fn derive_wire(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    let (encode, decode) = match &input.data {
        Data::Struct(data) => {
            let Shape { pattern, encode, decode } = shape(&quote!(Self), &data.fields);
            (quote!(let #pattern = self; #encode), quote!(Ok(#decode)))
        }
        Data::Enum(data) => variants(data),
        Data::Union(_) => panic!("a union has no canonical encoding"),
    };
    let name = &input.ident;
    let is_wrapper = matches!(&input.data, Data::Struct(data) if matches!(data.fields, Fields::Unnamed(_)));
    let inline = is_wrapper.then(|| quote!(#[inline]));
    quote! {
        impl ::assize_wire::Wire for #name {
            #inline
            fn write(&self, __out: &mut ::assize_wire::Writer) { #encode }
            #inline
            fn read(__in: &mut ::assize_wire::Reader<'_>)
                -> ::core::result::Result<Self, ::assize_wire::DecodeError> { #decode }
        }
    }
    .into()
}

struct Shape {
    pattern: TokenStream,
    encode: TokenStream,
    decode: TokenStream,
}

fn shape(path: &TokenStream, fields: &Fields) -> Shape {
    match fields {
        Fields::Unnamed(only) if only.unnamed.len() == 1 => Shape {
            pattern: quote!(#path(inner)),
            encode: quote!(::assize_wire::Wire::write(inner, __out);),
            decode: quote!(#path(::assize_wire::Wire::read(__in)?)),
        },
        Fields::Named(fields) => {
            let mut names: Vec<_> = fields.named.iter().filter_map(|field| field.ident.as_ref()).collect();
            // An encoded key starts with its length, so shorter names come first.
            names.sort_by_key(|name| (name.to_string().len(), name.to_string()));
            let keys: Vec<_> = names.iter().map(ToString::to_string).collect();
            let count = names.len();
            Shape {
                pattern: quote!(#path { #(#names),* }),
                encode: quote! {
                    __out.object(#count);
                    #(__out.string(#keys); ::assize_wire::Wire::write(#names, __out);)*
                },
                decode: quote!({
                    __in.object_of(#count)?;
                    #path { #(#names: __in.field(#keys)?),* }
                }),
            }
        }
        _ => panic!("use named fields, or exactly one unnamed field"),
    }
}

fn variants(data: &DataEnum) -> (TokenStream, TokenStream) {
    let (mut encoders, mut decoders) = (Vec::new(), Vec::new());
    for variant in &data.variants {
        let name = &variant.ident;
        let key = name.to_string().to_snake_case();
        let bytes = Literal::byte_string(key.as_bytes());
        if variant.fields.is_empty() {
            encoders.push(quote!(Self::#name => __out.string(#key),));
            decoders.push(quote!((#bytes, false) => Ok(Self::#name),));
        } else {
            let Shape { pattern, encode, decode } = shape(&quote!(Self::#name), &variant.fields);
            encoders.push(quote!(#pattern => { __out.object(1); __out.string(#key); #encode }));
            decoders.push(quote!((#bytes, true) => Ok(#decode),));
        }
    }
    let unknown = quote!(_ => Err(::assize_wire::DecodeError::Expected("a known variant")));
    (quote!(match self { #(#encoders)* }), quote!(match __in.variant()? { #(#decoders)* #unknown }))
}
