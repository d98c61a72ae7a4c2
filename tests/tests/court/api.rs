//! The API's own promises: limits, paging, and a log that no follower can skip in.

use anyhow::Result;
use assize_client::{Client, mutation};
use assize_court::command::Action;
use assize_court::memory::MemoryCourt;
use assize_court::tally::Choice;
use assize_devnet::eventually;
use assize_protocol::Amount;
use assize_tests::Scene;
use assize_wire::{Keypair, Text};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use crate::{PROGRAM, code};

#[tokio::test]
async fn with_two_writers_a_follower_that_keeps_resuming_sees_every_entry_in_order() -> Result<()> {
    let Scene { network, buyer, .. } = Scene::start(PROGRAM, 0, |_| ()).await?;
    let (_second, url) = network.add_court_node("second")?;
    let second = eventually("the second node", async || {
        Ok(Some(Client::connect(&url, network.client.network()).await?))
    })
    .await?;
    let nodes = [&network.client, &second];
    let donate = async |node: &Client| {
        node.act(&buyer.key, Action::FundTreasury { amount: Amount::new(1) }, None).await
    };
    let writing = try_join_all((0..60).map(|turn| donate(nodes[turn % 2])));

    let following = async {
        let (mut court, mut donations) = (MemoryCourt::new(second.genesis())?, 0);
        for node in nodes.into_iter().cycle() {
            let page = node.log(court.size()).await?.try_next().await?.unwrap();
            for entry in &page.entries {
                let command = assize_court::verified::Verified::of_entry(entry)?;
                donations += usize::from(matches!(command.action(), Action::FundTreasury { .. }));
                court.replay(entry)?;
            }
            assert_eq!(court.checkpoint(), *page.checkpoint.body());
            if donations == 60 {
                break;
            }
        }
        anyhow::Ok(())
    };
    tokio::try_join!(async { Ok(writing.await?) }, following)?;
    Ok(())
}

#[tokio::test]
async fn lists_are_paged_and_oversized_queries_are_refused() -> Result<()> {
    let Scene { network, members, .. } = Scene::start(PROGRAM, 5, |_| ()).await?;
    let (client, api) = (&network.client, network.client.graphql());
    let query = "query($after: String) { list: members(first: 2, after: $after) { nodes { key } pageInfo { hasNextPage endCursor } } }";
    let mut keys: Vec<_> = members.iter().map(|member| member.public()).collect();
    keys.sort();
    assert_eq!(
        client.all_pages(query, json!({})).await?,
        keys.iter().map(|key| json!({ "key": key })).collect::<Vec<_>>()
    );

    let numbered = |count: usize, part: &dyn Fn(usize) -> String| (0..count).map(part).collect::<String>();
    let doubling = numbered(40, &|n| format!("fragment f{n} on Query {{ ...f{0} ...f{0} }}", n + 1))
        + "fragment f40 on Query { treasury }";
    for (query, expected) in [
        (format!("{{ treasury {} }}", "@a".repeat(10_000)), "too_large"),
        (format!("{{ {} }}", numbered(10_000, &|n| format!("a{n}: treasury "))), "too_large"),
        (format!("{{ {} }}", numbered(33, &|n| format!("a{n}: treasury "))), "too_large"),
        (format!("{{ case(id: {}", "[".repeat(10_000)), "too_large"),
        (format!("{{ ...f0 }} {doubling}"), "too_large"),
        (format!("{{ treasury }} {doubling}"), "too_large"),
        ("{ ...a } fragment a on Query { ...a }".to_owned(), "too_large"),
        ("{ cases(first: 201) { nodes { id } } }".to_owned(), "too_large"),
        ("{ cases(after: \"x\") { nodes { id } } }".to_owned(), "bad_cursor"),
        ("{ member(key: \"00\") { key } }".to_owned(), "bad_query"),
        ("{ inclusion(index: 5, size: 18446744073709551615) { path } }".to_owned(), "out_of_range"),
    ] {
        assert_eq!(code(api.request(&query, json!({}), None).await), expected, "{query:.80}");
        // Over the size of a message, a WebSocket is simply closed.
        let over_websocket = code(api.subscribe(&query, json!({})).await?.next().await.unwrap());
        assert_eq!(
            over_websocket,
            if query.len() > 64 << 10 { "unreachable" } else { expected },
            "{query:.80}"
        );
    }
    let huge = json!({ "document": "00".repeat(9 << 20) });
    assert!(
        api.request(
            "mutation($document: Bytes!) { uploadDocument(case: 1, document: $document) }",
            huge,
            None
        )
        .await
        .is_err()
    );
    assert_eq!(api.get::<Amount>("{ treasury }", json!({}), "/treasury").await?, Amount::ZERO);
    Ok(())
}

#[tokio::test]
async fn a_prepared_ballot_is_answered_with_the_same_bytes_as_any_other() -> Result<()> {
    let scene = Scene::start(PROGRAM, 22, |_| ()).await?;
    let (file, client, http) = (scene.seated_case().await?, &scene.network.client, reqwest::Client::new());
    let (jurors, url) = (scene.seats(&file), format!("{}/graphql", scene.network.court_url));
    let post = async |query: &str, variables: &Value| {
        let reply = http.post(&url).json(&json!({ "query": query, "variables": variables })).send().await?;
        anyhow::Ok((reply.status(), reply.headers()["content-type"].clone(), reply.text().await?))
    };
    let ballot = async |juror: &Keypair, reasons: Option<&Text>| {
        let (ballot, document) = client.ballot(juror, juror.public(), &file, Choice::Harm, reasons).await?;
        anyhow::Ok(mutation(
            &client.sign(juror, Action::Ballot(ballot)),
            document.as_ref(),
            "at: index canonical",
        ))
    };
    let (query, first) = ballot(&jurors[0], None).await?;
    assert!(post(&query, &first).await?.2.starts_with(r#"{"data":{"receipt":{"at":"#));

    let changed = |pointer: &str, value: Value| {
        let mut variables = first.clone();
        *variables.pointer_mut(pointer).unwrap() = value;
        variables
    };
    let requests = [
        (first.clone(), r#""at":"#),
        (ballot(&jurors[1], Some(&"plainly".into())).await?.1, r#""at":"#),
        (changed("/juror", format!("0X{}", jurors[0].public()).to_uppercase().into()), r#""at":"#),
        (changed("/case", file.case.id.to_string().into()), r#""at":"#),
        (ballot(&jurors[0], None).await?.1, "already_voted"),
        (ballot(&scene.buyer.key, None).await?.1, "not_seated"),
        (changed("/round", 1.into()), "bad_signature"),
        (changed("/round", 256.into()), "bad_query"),
        (changed("/by/nonce", "00".into()), "bad_query"),
    ];
    for (number, (variables, expected)) in requests.iter().enumerate() {
        // The first has been seen before, and so is prepared. The comment makes the second a new text.
        let (prepared, general) =
            (post(&query, variables).await?, post(&format!("{query} #{number}"), variables).await?);
        assert!(prepared.2.contains(expected), "{number}: {prepared:?}");
        assert!(prepared == general || *expected == "bad_query", "{number}: {prepared:?} and {general:?}");
    }
    assert!(client.case(file.case.id).await?.current_round().seats[1].reasons.is_some());
    Ok(())
}
