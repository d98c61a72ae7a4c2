//! One client's noise, hang-ups, bad commands or silence cost the others nothing.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result};
use assize_client::{mutation, random};
use assize_court::case::Phase;
use assize_court::command::{Action, Decision, NewMember};
use assize_court::records::MemberKind;
use assize_court::tally::{Choice, Verdict};
use assize_court::verified::Verified;
use assize_devnet::eventually;
use assize_protocol::Amount;
use assize_store::Store;
use assize_tests::{Scene, load};
use assize_wire::{Keypair, PublicKey};
use futures::future::{join_all, try_join_all};
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use sqlx::postgres::PgListener;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::{ClientRequestBuilder, Message};
use tokio_tungstenite::{WebSocketStream, client_async};

use crate::{PROGRAM, code};

/// What a proxy would call the noisy client. Nothing is ever sent there.
const NOISY: &str = "203.0.113.9";
const DONATION: Action = Action::FundTreasury { amount: Amount::new(1) };

fn address_of(scene: &Scene) -> &str {
    scene.network.court_url.trim_start_matches("http://")
}

/// The noisy client's WebSocket, with `count` subscriptions to `query`. It reads only when told to.
async fn subscribe(scene: &Scene, query: &str, count: usize) -> Result<WebSocketStream<TcpStream>> {
    let socket = TcpSocket::new_v4()?;
    socket.set_recv_buffer_size(64 << 10)?;
    let request = ClientRequestBuilder::new(format!("ws://{}/graphql", address_of(scene)).parse()?)
        .with_sub_protocol("graphql-transport-ws")
        .with_header("x-forwarded-for", NOISY);
    let (mut socket, _) = client_async(request, socket.connect(address_of(scene).parse()?).await?).await?;
    socket.send(Message::text(r#"{"type":"connection_init"}"#)).await?;
    socket.next().await.context("no acknowledgement")??;
    for id in 0..count {
        let start = json!({ "type": "subscribe", "id": id.to_string(), "payload": { "query": query } });
        socket.send(Message::text(start.to_string())).await?;
    }
    Ok(socket)
}

async fn next_payload(socket: &mut WebSocketStream<TcpStream>) -> Result<Value> {
    loop {
        if let Message::Text(text) = socket.next().await.context("the court hung up")?? {
            return Ok(serde_json::from_str::<Value>(&text)?["payload"].take());
        }
    }
}

#[tokio::test]
async fn a_noisy_client_is_refused_while_jurors_vote_and_replicas_follow() -> Result<()> {
    let scene = Scene::start(PROGRAM, 22, |options| options.parameters.appeal_window = 600).await?;
    let (file, http, refusals) = (scene.seated_case().await?, reqwest::Client::new(), Cell::new(0));
    let junk = scene.network.client.sign(&Keypair::from_secret(&random()), DONATION);
    let (query, variables) = mutation(&junk, None, "index");
    // Padded, so that even a slow machine sends enough to pass the rate.
    let body = " ".repeat(128 << 10) + &json!({ "query": query, "variables": variables }).to_string();
    let flood = async |_| -> Result<()> {
        loop {
            let request = http.post(format!("{}/graphql", scene.network.court_url)).body(body.clone());
            let reply = request.header("x-forwarded-for", NOISY).send().await?;
            if reply.status() == 429 {
                let error = reply.json::<Value>().await?["errors"][0].take();
                assert_eq!(error["extensions"]["code"], "rate_limited");
                refusals.set(refusals.get() + usize::from(error["message"].to_string().contains("a second")));
                // A real one has a machine of its own, and does not take the court's processor.
                sleep(Duration::from_millis(100)).await;
            }
        }
    };
    let hearing = async {
        eventually("the flood to meet the limit", async || Ok((refusals.get() > 0).then_some(()))).await?;
        // Each vote returns only once the replicas have followed and cosigned it.
        scene.vote(file.case.id, &scene.seats(&file), Choice::Harm).await?;
        scene.network.reach(file.case.id, 0, Phase::AppealWindow).await
    };
    tokio::select! {
        ended = try_join_all((0..200).map(flood)) => panic!("the flood ended: {ended:?}"),
        decided = hearing => assert_eq!(decided?.case.verdict, Some(Verdict::Revocation)),
    }
    Ok(())
}

#[tokio::test]
async fn subscriptions_are_limited_for_a_connection_and_for_a_client() -> Result<()> {
    let scene = Scene::start(PROGRAM, 0, |_| ()).await?;
    let mut held = Vec::new();
    for _ in 0..8 {
        let mut socket = subscribe(&scene, "subscription { timeline(case: 9) { index } }", 33).await?;
        assert_eq!(next_payload(&mut socket).await?["errors"][0]["extensions"]["code"], "too_large");
        held.push(socket);
    }
    let one_more =
        async || next_payload(&mut subscribe(&scene, "subscription { overlays { size } }", 1).await?).await;
    assert_eq!(one_more().await?["errors"][0]["extensions"]["code"], "rate_limited");
    held.pop();
    eventually("its subscriptions to be freed", async || {
        Ok(one_more().await?["data"]["overlays"]["size"].as_u64())
    })
    .await?;
    Ok(())
}

#[tokio::test]
async fn a_subscriber_that_stops_reading_is_dropped_and_holds_little_memory() -> Result<()> {
    let scene = Scene::start(PROGRAM, 0, |_| ()).await?;
    let client = &scene.network.client;
    try_join_all((0..300).map(async |_| client.submit(&client.sign(&scene.buyer.key, DONATION), None).await))
        .await?;
    let before = load::resident_mib(scene.network.court.pid())?;

    // Its first items alone are more than the kernel's buffers hold, and every tick brings 32 more.
    let query = "subscription { log(from: 0) { canonicalEntries entries { canonical } } }";
    let stalled = subscribe(&scene, query, 32).await?;
    let ends = [stalled.get_ref().peer_addr()?, stalled.get_ref().local_addr()?]
        .map(|end| format!(":{:04X} ", end.port()));
    // Reading would unblock it, so the kernel's table is asked whether the court's end is still there.
    let is_held = || -> Result<bool> {
        let table = std::fs::read_to_string("/proc/net/tcp")?;
        Ok(table.lines().any(|row| row.split_once(&ends[0]).is_some_and(|(_, rest)| rest.contains(&ends[1]))))
    };
    assert!(is_held()?);
    // Meanwhile the replicas go on following, or none of these would be cosigned.
    for _ in 0..10 {
        timeout(Duration::from_secs(15), client.act(&scene.buyer.key, DONATION, None)).await??;
        sleep(Duration::from_secs(1)).await;
    }
    let grown = load::resident_mib(scene.network.court.pid())? - before;
    assert!(grown < 100.0, "the court grew by {grown} MiB");
    eventually("the subscriber to be dropped", async || Ok((!is_held()?).then_some(()))).await
}

#[tokio::test]
async fn a_client_that_hangs_up_at_any_point_loses_no_later_write() -> Result<()> {
    let scene = Scene::start(PROGRAM, 0, |_| ()).await?;
    let client = &scene.network.client;
    let donations: Vec<_> = (0..60).map(|_| client.sign(&scene.buyer.key, DONATION)).collect();
    for (turn, request) in load::requests(&donations).iter().enumerate() {
        let mut socket = TcpStream::connect(address_of(&scene)).await?;
        // The first ten hang up inside the request, and the rest ever later after it.
        socket.write_all(&request[..request.len() * (turn + 1).min(10) / 10]).await?;
        sleep(Duration::from_millis(turn as u64 / 10)).await;
        socket2::SockRef::from(&socket).set_linger(Some(Duration::ZERO))?;
    }

    // Each is applied once, whether or not its first sending got through.
    try_join_all(donations.iter().map(|donation| client.send(donation, None))).await?;
    let mut network = scene.network;
    network.postgres.restart().await?;
    let treasury =
        async || Ok(Some(network.client.graphql().get("{ treasury }", json!({}), "/treasury").await?));
    assert_eq!(eventually::<Amount>("the database", treasury).await?, Amount::new(60));
    Ok(())
}

#[tokio::test]
async fn a_bad_command_never_fails_its_batch_and_a_batch_sends_one_notice() -> Result<()> {
    let Scene { mut network, buyer, .. } = Scene::start(PROGRAM, 0, |_| ()).await?;
    let (client, stranger) = (network.client.clone(), Keypair::from_secret(&random()));
    let with_nul = NewMember { key: PublicKey(random()), operator: "a\0b".into(), kind: MemberKind::Replica };
    let donate = async |key| client.submit(&client.sign(key, DONATION), None).await;
    let (_, refused, accepted) = tokio::join!(
        network.govern(Decision::AdmitMembers(vec![with_nul])),
        join_all((0..20).map(|_| donate(&stranger))),
        try_join_all((0..20).map(|_| donate(&buyer.key))),
    );
    assert!(refused.into_iter().all(|outcome| code(outcome) == "insufficient_funds"));
    assert_eq!(accepted?.len(), 20);
    assert!(!network.court.log_tail().contains("a batch failed"));

    // With the court stopped, every notice is this test's own.
    network.court.kill()?;
    let url = network.postgres.url("court");
    let mut appender = Store::open(&url, client.genesis()).await?.appender();
    let mut listener = PgListener::connect(&url).await?;
    listener.listen("assize").await?;
    let mut batch = appender.begin().await?;
    for _ in 0..50 {
        batch.apply(&Verified::new(client.sign(&buyer.key, DONATION))?).await?;
    }
    batch.commit().await?;
    network.postgres.query("court", "NOTIFY assize, 'end'").await?;
    assert_eq!([listener.recv().await?.payload(), listener.recv().await?.payload()], ["", "end"]);
    Ok(())
}
