//! The docket's lists, for the pages and the command line alike.

use assize_client::{Client, ClientError};
use assize_wire::PublicKey;
use serde_json::{Value, json};

const CASES: &str = "nodes { id agent category filedAt phase verdict } pageInfo { hasNextPage endCursor }";

/// A page of the docket, under `cases`.
pub async fn cases(client: &Client, after: &Option<String>) -> Result<Value, ClientError> {
    let query = format!("query($after: String) {{ cases(after: $after) {{ {CASES} }} }}");
    client.graphql().request(&query, json!({ "after": after }), None).await
}

/// An agent's record with a page of its cases, under `agent`.
pub async fn agent(client: &Client, key: PublicKey, after: &Option<String>) -> Result<Value, ClientError> {
    let query = format!(
        "query($key: PublicKey!, $after: String) {{ agent(key: $key) {{ standing isFinal settlements refunds cases(after: $after) {{ {CASES} }} }} }}"
    );
    client.graphql().request(&query, json!({ "key": key, "after": after }), None).await
}
