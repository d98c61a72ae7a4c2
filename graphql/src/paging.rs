//! Lists are Relay connections, read forward.

use std::str::FromStr;

use async_graphql::OutputType;
use async_graphql::connection::{Connection, Edge};

use crate::error::{ApiError, Result};

pub const MAX_PAGE: usize = 200;

pub type Page<T> = Connection<String, T>;

/// How many rows to fetch for a page of `first`: one more, to learn whether another page follows.
pub fn lookahead(first: usize) -> Result<usize> {
    if first <= MAX_PAGE {
        Ok(first + 1)
    } else {
        Err(ApiError::new("too_large", format_args!("a page has at most {MAX_PAGE} items")))
    }
}

/// What a page of `first` items costs, each costing `each`.
pub fn cost(first: usize, each: usize) -> usize {
    first.min(MAX_PAGE).saturating_mul(each)
}

pub fn cursor<T: FromStr>(after: &Option<String>) -> Result<Option<T>> {
    let parsed = after.as_deref().map(str::parse).transpose();
    parsed.map_err(|_| ApiError::new("bad_cursor", "`after` is not a cursor of this list"))
}

pub fn page<T: OutputType>(
    first: usize,
    after: &Option<String>,
    rows: impl IntoIterator<Item = (impl ToString, T)>,
) -> Page<T> {
    let mut edges: Vec<_> =
        rows.into_iter().map(|(cursor, node)| Edge::new(cursor.to_string(), node)).collect();
    let mut page = Connection::new(after.is_some(), edges.len() > first);
    edges.truncate(first);
    page.edges = edges;
    page
}
