//! A signed command as a GraphQL mutation.

use assize_court::command::{Action, Ballot, Command, Filing, Opening, Ruling};
use assize_court::evidence::Document;
use assize_wire::{Bytes, Signed};
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The name of a variant as a GraphQL enum value.
pub(crate) fn enum_value(variant: impl Serialize) -> Value {
    json!(variant).as_str().map(str::to_uppercase).into()
}

/// The query and variables that submit `signed`, selecting `selection` of its receipt as `receipt`.
pub fn mutation(signed: &Signed<Command>, document: Option<&Document>, selection: &str) -> (String, Value) {
    let Command { network, nonce, expires_at, action } = signed.body();
    let by = json!({
        "network": network, "nonce": nonce, "expiresAt": expires_at,
        "signer": signed.signer(), "signature": signed.endorsement.signature,
    });
    let document = json!(document.map(Bytes::of));
    let case = |case: &u64| ("case", "Long!", json!(case));
    let round = |round: &u8| ("round", "Int!", json!(round));
    let amount = |name, amount| (name, "Amount!", json!(amount));
    let attached = |name| (name, "Bytes!", document.clone());

    let (name, mut arguments) = match action {
        Action::File(Filing { agent, bond, category, .. }) => (
            "fileReport",
            vec![
                ("agent", "PublicKey!", json!(agent)),
                amount("bond", bond),
                ("category", "Category!", enum_value(category)),
                attached("report"),
            ],
        ),
        Action::AddDocument { case: id, .. } => ("addDocument", vec![case(id), attached("document")]),
        Action::Settle { case: id, terms } => ("settle", vec![case(id), ("terms", "Hash!", json!(terms))]),
        Action::ClaimRefund { case: id, .. } => ("claimRefund", vec![case(id), attached("refund")]),
        Action::Appeal { case: id, bond, .. } => {
            ("appeal", vec![case(id), amount("bond", bond), attached("grounds")])
        }
        Action::Abandon { case: id } => ("abandon", vec![case(id)]),
        Action::Ballot(Ballot { case: id, round: number, juror, commitment, shares, .. }) => (
            "castBallot",
            vec![
                case(id),
                round(number),
                ("juror", "PublicKey!", json!(juror)),
                ("commitment", "Hash!", json!(commitment)),
                ("shares", "[SealedShare!]!", json!(shares)),
                ("reasons", "Bytes", document.clone()),
            ],
        ),
        Action::Open(Opening { case: id, round: number, juror, choice, salt }) => (
            "openBallot",
            vec![
                case(id),
                round(number),
                ("juror", "PublicKey!", json!(juror)),
                ("choice", "Choice!", enum_value(choice)),
                ("salt", "Salt!", json!(salt)),
            ],
        ),
        Action::Rule(Ruling { case: id, round: number, verdict, .. }) => (
            "rule",
            vec![case(id), round(number), ("verdict", "Verdict!", enum_value(verdict)), attached("reasons")],
        ),
        Action::Stake { amount: units } => ("stake", vec![amount("amount", units)]),
        Action::SetVotingKey { key } => ("setVotingKey", vec![("key", "PublicKey", json!(key))]),
        Action::Pause => ("pause", vec![]),
        Action::Resume => ("resume", vec![]),
        Action::Leave => ("leave", vec![]),
        Action::Unstake => ("unstake", vec![]),
        Action::Withdraw { to, amount: units } => {
            ("withdraw", vec![("to", "EvmAddress!", json!(to)), amount("amount", units)])
        }
        Action::FundTreasury { amount: units } => ("fundTreasury", vec![amount("amount", units)]),
        _ => ("submit", vec![("command", "Bytes!", json!(Bytes::of(signed)))]),
    };
    if name != "submit" {
        arguments.push(("by", "Signing!", by));
    }
    let declared: Vec<_> = arguments.iter().map(|(name, kind, _)| format!("${name}: {kind}")).collect();
    let passed: Vec<_> = arguments.iter().map(|(name, ..)| format!("{name}: ${name}")).collect();
    let query = format!(
        "mutation({}) {{ receipt: {name}({}) {{ {selection} }} }}",
        declared.join(", "),
        passed.join(", ")
    );
    (
        query,
        arguments.into_iter().map(|(name, _, value)| (name.to_owned(), value)).collect::<Map<_, _>>().into(),
    )
}
