//! A prepared `castBallot`. Ballots are the bulk of all writes, and the library's general executor costs more
//! than a ballot's signature and rules together. A query text that the library has accepted, and that only
//! passes variables to `castBallot`, is from then on run straight from its JSON.

use std::io::Write;

use assize_court::log::Receipt;
use assize_wire::Wire;
use async_graphql::parser::types::{ExecutableDocument, Field, OperationType, Selection, SelectionSet};
use async_graphql::{Name, PathSegment, Pos, Positioned, Response};

use crate::error::ApiError;

/// The fields of [`crate::mutation::BallotArguments`].
const ARGUMENTS: [&str; 7] = ["case", "round", "juror", "commitment", "shares", "reasons", "by"];

enum ReceiptField {
    Index,
    Canonical,
}

pub struct PreparedBallot {
    position: Pos,
    /// Under what name the receipt is returned, and each of its fields.
    key: Name,
    selected: Vec<(Name, ReceiptField)>,
}

/// The fields of a set that has no fragment and no directive.
fn plain_fields(set: &SelectionSet) -> Option<Vec<&Positioned<Field>>> {
    let fields = set.items.iter().map(|selection| match &selection.node {
        Selection::Field(field) if field.node.directives.is_empty() => Some(field),
        _ => None,
    });
    fields.collect()
}

impl PreparedBallot {
    /// `None` unless every argument comes from the variable of its own name, which has no default.
    pub fn of(document: &ExecutableDocument) -> Option<Self> {
        let [(_, operation)] = document.operations.iter().collect::<Vec<_>>()[..] else { return None };
        let [root] = plain_fields(&operation.node.selection_set.node)?[..] else { return None };
        let is_passed = |name: &&str| {
            let variable = async_graphql_value::Value::Variable(Name::new(name));
            root.node.get_argument(name).is_some_and(|value| value.node == variable)
        };
        let is_plain = operation.node.ty == OperationType::Mutation
            && root.node.name.node == "castBallot"
            && ARGUMENTS.iter().all(is_passed)
            && operation
                .node
                .variable_definitions
                .iter()
                .all(|variable| variable.node.default_value.is_none());

        let mut selected = Vec::new();
        for field in plain_fields(&root.node.selection_set.node)? {
            let key = &field.node.response_key().node;
            if selected.iter().any(|(earlier, _)| earlier == key) {
                return None;
            }
            selected.push(match field.node.name.node.as_str() {
                "index" => (key.clone(), ReceiptField::Index),
                "canonical" => (key.clone(), ReceiptField::Canonical),
                _ => return None,
            });
        }
        is_plain.then(|| Self { position: root.pos, key: root.node.response_key().node.clone(), selected })
    }

    /// The very bytes that the library would answer with. Neither a name nor hex needs escaping in JSON.
    pub fn answer(&self, outcome: Result<Receipt, ApiError>) -> std::io::Result<Vec<u8>> {
        let receipt = match outcome {
            Ok(receipt) => receipt,
            Err(error) => {
                let mut error = async_graphql::Error::from(error).into_server_error(self.position);
                error.path = vec![PathSegment::Field(self.key.to_string())];
                return Ok(serde_json::to_vec(&Response::from_errors(vec![error]))?);
            }
        };
        let mut json = Vec::with_capacity(4 << 10);
        write!(json, r#"{{"data":{{"{}":"#, self.key)?;
        for (number, (key, field)) in self.selected.iter().enumerate() {
            write!(json, r#"{}"{key}":"#, if number == 0 { '{' } else { ',' })?;
            match field {
                ReceiptField::Index => write!(json, "{}", receipt.inclusion.index)?,
                ReceiptField::Canonical => write!(json, r#""{}""#, assize_wire::Bytes(receipt.encode()))?,
            }
        }
        json.extend(b"}}}");
        Ok(json)
    }
}

#[cfg(test)]
mod tests {
    use async_graphql::parser::parse_query;

    use super::PreparedBallot;

    #[test]
    fn only_a_plain_ballot_is_prepared() {
        let plain = "mutation($case: Long!) { castBallot(case: $case, round: $round, juror: $juror,
            commitment: $commitment, shares: $shares, reasons: $reasons, by: $by) { index } }";
        let is_prepared = |query: &str| PreparedBallot::of(&parse_query(query).unwrap()).is_some();
        assert!(is_prepared(plain));
        for (part, changed) in [
            ("Long!", "Long = 1"),
            ("round: $round", "round: 0"),
            ("round: $round", "round: $case"),
            ("reasons: $reasons,", ""),
            ("castBallot", "castBallot: openBallot"),
            ("{ index }", "@skip(if: true) { index }"),
            ("{ index }", "{ index } pause(by: $by) { index }"),
            ("index", "index index"),
            ("index", "index @include(if: false)"),
            ("index", "... on Receipt { index }"),
            ("index", "path"),
        ] {
            assert!(!is_prepared(&plain.replace(part, changed)), "{changed}");
        }
    }
}
