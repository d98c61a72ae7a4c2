//! The court's GraphQL API. Mutations carry their signer's signature, so there are no sessions.

mod error;
mod gate;
mod graphiql;
mod http;
mod mutation;
mod paging;
mod prepared;
mod query;
mod scalars;
mod subscription;
mod types;
mod websocket;

use std::sync::Arc;

use assize_limits::Allowance;
use assize_node::Court;
use async_graphql::{Context, SchemaBuilder};

pub use http::serve;

type Schema = async_graphql::Schema<query::Query, mutation::Mutation, subscription::Subscription>;

fn schema() -> SchemaBuilder<query::Query, mutation::Mutation, subscription::Subscription> {
    Schema::build(query::Query, mutation::Mutation, subscription::Subscription)
        .limit_depth(gate::MAX_DEPTH)
        .limit_complexity(gate::MAX_COST)
        .limit_directives(gate::MAX_DIRECTIVES)
}

/// The schema in GraphQL's own language.
pub fn sdl() -> String {
    schema().finish().sdl()
}

/// The court, for a unit of the client's allowance: each field that asks for it may go to the database.
fn court<'a>(context: &Context<'a>) -> &'a Arc<Court> {
    charge(context, 1);
    context.data_unchecked()
}

fn charge(context: &Context<'_>, units: u32) {
    context.data_unchecked::<Arc<Allowance>>().charge(units);
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_checked_in_schema_is_current() {
        assert!(super::sdl() == include_str!("../schema.graphql"), "run `make schema`");
    }
}
