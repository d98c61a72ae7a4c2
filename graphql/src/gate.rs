//! The limits on an operation, checked before the library spends time on it, over HTTP and WebSocket alike.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use assize_node::Court;
use async_graphql::parser::types::{ExecutableDocument, Selection, SelectionSet};
use async_graphql::{Data, Executor, Pos, Request, Response, ValidationMode};
use futures::StreamExt;
use futures::stream::{self, BoxStream};

use crate::Schema;
use crate::error::ApiError;
use crate::prepared::PreparedBallot;

/// The standard introspection query is the largest and deepest in real use.
const MAX_QUERY_BYTES: usize = 16 << 10;
pub const MAX_DEPTH: usize = 16;
pub const MAX_DIRECTIVES: usize = 4;
/// Fields and spreads, with each fragment counted as often as it is used.
const MAX_SELECTIONS: usize = 500;
/// Fields at the top of an operation, each of which may go to the database.
const MAX_ROOT_FIELDS: usize = 32;
/// The parser recurses on brackets, so they are counted before it runs.
const MAX_BRACKETS: usize = 256;
/// A field costs 1, times the size of each page that it is in.
pub const MAX_COST: usize = 20_000;
/// The cost of a field that reads documents or asks a chain node.
pub const HEAVY: usize = 5_000;
/// What such a field takes from the client's allowance.
pub const HEAVY_UNITS: u32 = 50;
/// The cost of a field that can be megabytes long, so that aliases cannot multiply it without bound.
pub const BULKY: usize = 1_000;

/// How many query texts are remembered as sound. Past it, the memory starts again empty.
const KNOWN_QUERIES: usize = 256;

/// Parsing and validating a ballot's query costs more than checking its signature, and clients send
/// the same few texts over and over. So a text that has once run without an error is kept parsed, and
/// from then on gets only the checks that its variables can affect: their types, and the cost.
#[derive(Clone)]
pub struct Gate {
    court: Arc<Court>,
    strict: Schema,
    for_known: Schema,
    known: Arc<RwLock<HashMap<String, Known>>>,
}

struct Known {
    document: ExecutableDocument,
    ballot: Option<Arc<PreparedBallot>>,
}

impl Gate {
    pub fn new(court: &Arc<Court>) -> Self {
        let schema = |mode| crate::schema().data(court.clone()).validation_mode(mode).finish();
        Self {
            court: court.clone(),
            strict: schema(ValidationMode::Strict),
            for_known: schema(ValidationMode::Fast),
            known: Arc::default(),
        }
    }

    fn if_known<T>(&self, query: &str, take: impl FnOnce(&Known) -> T) -> Option<T> {
        self.known.read().expect("no holder of this lock panics").get(query).map(take)
    }

    pub fn prepared_ballot(&self, query: &str) -> Option<Arc<PreparedBallot>> {
        self.if_known(query, |known| known.ballot.clone())?
    }

    async fn execute_new(&self, mut request: Request) -> Result<Response, ApiError> {
        let (document, text) = (admit(&mut request)?.clone(), request.query.clone());
        let response = self.strict.execute(request).await;
        if response.is_ok() {
            let mut known = self.known.write().expect("no holder of this lock panics");
            if known.len() == KNOWN_QUERIES {
                known.clear();
            }
            known.insert(text, Known { ballot: PreparedBallot::of(&document).map(Arc::new), document });
        }
        Ok(response)
    }
}

pub fn refusal(error: ApiError) -> Response {
    Response::from_errors(vec![async_graphql::Error::from(error).into_server_error(Pos::default())])
}

fn too_large(what: &str, limit: usize) -> ApiError {
    ApiError::new("too_large", format_args!("the query has too many {what}: the limit is {limit}"))
}

/// Counts down `budget` through `set`, and gives how many fields it has at its own level. It stops at
/// zero, so neither a cycle of fragments nor their doubling can take long.
fn spend(document: &ExecutableDocument, set: &SelectionSet, budget: &mut usize) -> Option<usize> {
    set.items.iter().try_fold(0, |fields, selection| {
        *budget = budget.checked_sub(1)?;
        Some(
            fields
                + match &selection.node {
                    Selection::Field(field) => {
                        spend(document, &field.node.selection_set.node, budget).map(|_| 1)?
                    }
                    Selection::InlineFragment(inline) => {
                        spend(document, &inline.node.selection_set.node, budget)?
                    }
                    Selection::FragmentSpread(spread) => {
                        match document.fragments.get(&spread.node.fragment_name.node) {
                            Some(fragment) => spend(document, &fragment.node.selection_set.node, budget)?,
                            None => 0,
                        }
                    }
                },
        )
    })
}

fn admit(request: &mut Request) -> Result<&ExecutableDocument, ApiError> {
    if request.query.len() > MAX_QUERY_BYTES {
        return Err(too_large("bytes (pass documents as variables)", MAX_QUERY_BYTES));
    }
    if request.query.bytes().filter(|byte| b"{[".contains(byte)).count() > MAX_BRACKETS {
        return Err(too_large("opening brackets", MAX_BRACKETS));
    }
    let document = request.parsed_query().map_err(|error| ApiError::new("bad_query", error.message))?;
    let mut budget = MAX_SELECTIONS;
    for (_, operation) in document.operations.iter() {
        let roots = spend(document, &operation.node.selection_set.node, &mut budget)
            .ok_or_else(|| too_large("fields", MAX_SELECTIONS))?;
        if roots > MAX_ROOT_FIELDS {
            return Err(too_large("top-level fields", MAX_ROOT_FIELDS));
        }
    }
    // The library also walks the fragments that no operation uses.
    let mut budget = MAX_SELECTIONS * 4;
    let walked = document
        .fragments
        .values()
        .try_for_each(|fragment| spend(document, &fragment.node.selection_set.node, &mut budget).map(drop));
    walked.map(|()| document).ok_or_else(|| too_large("fields", MAX_SELECTIONS))
}

/// The library's own errors, about the query's shape or its arguments, get a code too.
fn with_codes(mut response: Response) -> Response {
    for error in response.errors.iter_mut().filter(|error| error.extensions.is_none()) {
        error.extensions.get_or_insert_default().set("code", "bad_query");
    }
    response
}

impl Executor for Gate {
    async fn execute(&self, mut request: Request) -> Response {
        if let Err(error) = self.court.await_reading().await {
            return refusal(error.into());
        }
        with_codes(match self.if_known(&request.query, |known| known.document.clone()) {
            Some(document) => {
                request.set_parsed_query(document);
                self.for_known.execute(request).await
            }
            None => self.execute_new(request).await.unwrap_or_else(refusal),
        })
    }

    fn execute_stream(
        &self,
        mut request: Request,
        session: Option<Arc<Data>>,
    ) -> BoxStream<'static, Response> {
        let (court, schema) = (self.court.clone(), self.strict.clone());
        let admitted = async move {
            admit(&mut request)?;
            court.await_reading().await?;
            Ok(Executor::execute_stream(&schema, request, session).map(with_codes).boxed())
        };
        let refused = |error| stream::iter([refusal(error)]).boxed();
        stream::once(admitted).flat_map(move |responses| responses.unwrap_or_else(refused)).boxed()
    }
}
