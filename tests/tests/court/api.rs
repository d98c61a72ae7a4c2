//! The API's own promises: limits, paging, and a log that no follower can skip in.

use anyhow::Result;
use assize_client::Client;
use assize_court::command::Action;
use assize_court::memory::MemoryCourt;
use assize_devnet::eventually;
use assize_protocol::Amount;
use assize_tests::Scene;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use serde_json::json;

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
