//! Buying and selling while nothing crashes.

use std::net::TcpListener;
use std::path::Path;

use anyhow::{Context, Result};
use assize_agent::peer::{AskQuote, Call, Endpoints, MAX_REQUEST_BYTES, Outcome};
use assize_client::Failure;
use assize_credential::submission::SUBMISSIONS_PATH;
use assize_devnet::{Backend, Daemon, Launch, eventually, free_address, free_port};
use assize_wire::{Hash, Wire};
use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::bazaar::{Bazaar, FUNDS, refusal, text};
use crate::cases::second_commitment;

pub async fn a_retry_never_pays_twice(bazaar: &Bazaar, buyer: &Daemon) -> Result<()> {
    let order = bazaar.order(0, "translate", "grüezi\r\n");
    let answers = try_join_all((0..4).map(|_| Daemon::expect_ok(buyer.buy("first", &order, 60)))).await?;
    assert!(answers.iter().all(|answer| *answer == answers[0]));
    assert_eq!((text(&answers[0]["state"]), text(&answers[0]["content"])), ("delivered", "GRüEZI\r\n"));
    assert_eq!(buyer.get(&format!("/v1/purchases/{}", text(&answers[0]["id"]))).await?, answers[0]);
    assert_eq!(refusal(buyer.buy("first", &bazaar.order(0, "translate", "other"), 60)).await?, "key_reused");
    assert_eq!((bazaar.tokens(1).await?, bazaar.times_served("grüezi\r\n")), (FUNDS - 25, 1));

    let keys = ["a", "b", "c"];
    let buy = |key| Daemon::expect_ok(buyer.buy(key, &bazaar.order(0, "translate", key), 60));
    let contents: Vec<_> =
        try_join_all(keys.map(buy)).await?.iter().map(|answer| answer["content"].clone()).collect();
    assert_eq!(contents, ["A", "B", "C"]);
    assert_eq!((bazaar.tokens(1).await?, bazaar.tokens(0).await?), (FUNDS - 100, FUNDS + 100));

    let started = std::time::Instant::now();
    buy("timed").await?;
    println!("one purchase took {:?}", started.elapsed());
    Ok(())
}

pub async fn bad_orders_are_refused_before_any_payment(bazaar: &Bazaar, buyer: &Daemon) -> Result<()> {
    let (before, order) = (bazaar.tokens(1).await?, bazaar.order(0, "translate", "never"));
    let changes = [
        ("max_price", json!("24.999999"), "price_too_high"),
        ("max_price", json!("25.0000001"), "malformed"),
        ("max_prize", json!("25"), "malformed"),
        ("request_base64", json!("AA=="), "malformed"),
        ("capability", json!("juggle"), "seller_unknown_capability"),
        ("rail", json!("monero"), "unknown_rail"),
        ("agent", json!(bazaar.scene.buyer.public()), "not_registered"),
        ("agent", json!(bazaar.key(6)), "unreachable"),
        ("request", json!("x".repeat(MAX_REQUEST_BYTES + 1)), "too_large"),
    ];
    for (member, value, code) in changes {
        let mut order = order.clone();
        order[member] = value;
        assert_eq!(refusal(buyer.buy("bad", &order, 60)).await?, code, "{member}");
    }
    assert_eq!(refusal(buyer.post("/v1/purchases", &order)).await?, "malformed");
    let stranger = reqwest::Client::builder().no_proxy().build()?;
    let unsigned =
        || stranger.post(format!("{}/v1/purchases", buyer.url)).header("Idempotency-Key", "bad").json(&order);
    assert_eq!(refusal(unsigned()).await?, "unauthenticated");
    assert_eq!(refusal(unsigned().bearer_auth(Hash::ZERO)).await?, "unauthenticated");
    assert_eq!((bazaar.tokens(1).await?, bazaar.times_served("never")), (before, 0));
    Ok(())
}

pub async fn a_sale_can_be_refunded_once(bazaar: &Bazaar, seller: &Daemon, buyer: &Daemon) -> Result<()> {
    let before = bazaar.tokens(1).await?;
    let failed = Daemon::expect_ok(buyer.buy("fails", &bazaar.order(0, "translate", "fail"), 60)).await?;
    assert_eq!((text(&failed["state"]), text(&failed["reason"]["code"])), ("refunded", "service_failed"));
    assert_eq!((bazaar.tokens(1).await?, bazaar.times_served("fail")), (before, 1));

    let path = format!("/v1/sales/{}/refund", text(&seller.get("/v1/sales").await?[0]["id"]));
    let refunds = try_join_all((0..3).map(|_| Daemon::expect_ok(seller.post(&path, &json!({}))))).await?;
    assert!(refunds.iter().all(|refund| refund["refund_tx"] == refunds[0]["refund_tx"]));
    assert_eq!(bazaar.tokens(1).await?, before + 25);
    Ok(())
}

pub async fn a_payment_is_served_once(bazaar: &Bazaar) -> Result<()> {
    let (buyer, served) = (&bazaar.scene.buyer, bazaar.backend.requests().len());
    let purchase = bazaar.paid_request(buyer, 0).await?;

    // Anyone can point at a transfer, and must not use it up by that.
    let stranger = bazaar.network().cast.person("stranger", 0);
    let stolen = second_commitment(bazaar, &stranger, &stranger, &purchase).await?;
    assert_eq!(bazaar.submit(0, &stolen).await?.unwrap_err(), "seller_payment_wrong_payer");

    let second = second_commitment(bazaar, buyer, buyer, &purchase).await?;
    let (first, second) = tokio::try_join!(bazaar.submit(0, &purchase), bazaar.submit(0, &second))?;
    let (Ok(won), Err(lost)) = (if first.is_ok() { (first, second) } else { (second, first) }) else {
        panic!("exactly one of two commitments must be served")
    };
    assert!(matches!(won.outcome, Some(Outcome::Delivered(_))));
    assert_eq!((lost.as_str(), bazaar.backend.requests().len()), ("seller_payment_replay", served + 1));

    let (foreign, _) = bazaar.network().offer(buyer, &bazaar.network().cast.agent(1)).await?;
    let foreign = assize_protocol::purchase::Purchase { offer: foreign, ..purchase };
    assert_eq!(bazaar.submit(0, &foreign).await?.unwrap_err(), "seller_foreign_offer");
    Ok(())
}

pub async fn a_strangers_endpoint_leads_nowhere_private(bazaar: &Bazaar) -> Result<()> {
    let listener = TcpListener::bind(&bazaar.addresses[5])?;
    listener.set_nonblocking(true)?;
    let careful = bazaar.buyer(2, |settings| settings["buy"] = json!({})).await?;
    assert_eq!(
        refusal(careful.buy("inward", &bazaar.order(5, "translate", "x"), 60)).await?,
        "private_endpoint"
    );

    let challenge =
        bazaar.network().client.challenge(&bazaar.scene.buyer.key, bazaar.key(0), "translate").await?;
    let ask = AskQuote { challenge: challenge.signed, rail: bazaar.network().rail() };
    let by_name = format!("http://localhost:{}", listener.local_addr()?.port());
    assert_eq!(Endpoints::new(false)?.call(&by_name, &ask).await.unwrap_err().code(), "private_endpoint");

    let target = format!("http://{}/v1/quote", bazaar.addresses[5]);
    let redirector = Backend::start(move |_| (307, target.clone().into()))?;
    assert_eq!(Endpoints::new(true)?.call(redirector.url(), &ask).await.unwrap_err().code(), "bad_reply");
    assert_eq!(redirector.requests().len(), 1);
    assert!(listener.accept().is_err(), "something connected");
    Ok(())
}

pub async fn the_seller_and_the_mint_limit_a_noisy_client(bazaar: &Bazaar) -> Result<()> {
    let client = &bazaar.network().client;
    let mint = client.lineage().current().mint.url.replace("http://", "");
    for (address, path) in [(&bazaar.addresses[0], AskQuote::PATH), (&mint, SUBMISSIONS_PATH)] {
        // A body of unknown length costs a fifth of the burst.
        let request = |connection: &str| {
            format!(
                "POST {path} HTTP/1.1\r\nhost: test\r\nx-forwarded-for: 203.0.113.1\r\nconnection: {connection}\r\ntransfer-encoding: chunked\r\n\r\n0\r\n\r\n"
            )
        };
        let (mut socket, mut replies) = (TcpStream::connect(address).await?, Vec::new());
        socket.write_all((request("keep-alive").repeat(11) + &request("close")).as_bytes()).await?;
        socket.read_to_end(&mut replies).await?;
        let replies = String::from_utf8_lossy(&replies);
        assert!(replies.starts_with("HTTP/1.1 400") && replies.contains("rate_limited"), "{replies}");
    }

    let limiting = Backend::start(|_| (429, Failure::new(Failure::RATE_LIMITED, "slow down").encode()))?;
    let challenge = client.challenge(&bazaar.scene.buyer.key, bazaar.key(0), "translate").await?;
    let ask = AskQuote { challenge: challenge.signed, rail: bazaar.network().rail() };
    assert!(Endpoints::new(true)?.call(limiting.url(), &ask).await.unwrap_err().is_transient());
    Ok(())
}

pub async fn purchases_are_listed_from_either_end(buyer: &Daemon) -> Result<()> {
    let list = async |query: String| {
        anyhow::Ok(Vec::<Value>::deserialize(buyer.get(&format!("/v1/purchases{query}")).await?)?)
    };
    let oldest_first = list(String::new()).await?;
    let [first, between @ .., last] = &oldest_first[..] else { panic!("{oldest_first:?}") };
    let newest_first = list(format!("?before={}", last["position"])).await?;
    assert!(!between.is_empty() && newest_first.iter().rev().eq([first].into_iter().chain(between)));
    Ok(())
}

pub async fn bad_settings_name_their_cause(bazaar: &Bazaar) -> Result<()> {
    let mut good = bazaar.settings(6, None).await?;
    good["sell"] = bazaar.sell_section(6);
    let (short, long) = (bazaar.write("short", "secret")?, bazaar.write("long", Hash::ZERO)?);
    let changes = [
        ("/api", json!({ "listen": "192.0.2.1:1", "token_file": long }), "loopback"),
        ("/api", json!({ "listen": free_address()?, "token_file": short }), "32 or more"),
        ("/buy", json!({ "lowest_standng": "good" }), "lowest_standng"),
        ("/sell/services/0/prices", json!({ "usdc": "0" }), "above zero"),
        ("/sell/services/0/prices", json!({ "monero": "1" }), "no node for XMR"),
        ("/database_url", json!(bazaar.network().postgres.url("agent_0")), "belongs to agent"),
    ];
    for (pointer, value, cause) in changes {
        let mut settings = good.clone();
        match pointer {
            "/api" => settings["api"] = value,
            _ => *settings.pointer_mut(pointer).context(pointer)? = value,
        }
        let error = bazaar.launch("unfit", settings).await.err().context("the daemon started")?;
        assert!(error.to_string().contains(cause), "{error}");
    }
    Ok(())
}

pub async fn the_python_examples_trade(bazaar: &Bazaar, buyer: &Daemon) -> Result<()> {
    let (examples, port) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples"), free_port()?);
    for example in ["seller.py", "buyer.py"] {
        assert!(std::fs::read_to_string(examples.join(example))?.lines().count() < 50);
    }
    let url = format!("http://127.0.0.1:{port}");
    let seller = bazaar.seller(3, |settings| settings["sell"]["services"][0]["url"] = json!(url)).await?;
    let buy = async |max_price: &str| {
        let mut command = tokio::process::Command::new("python3");
        command.arg(examples.join("buyer.py")).arg(&buyer.url).arg(&buyer.token_file);
        anyhow::Ok(
            command
                .args(["python", &bazaar.key(3).to_string(), "translate", max_price, "grüezi"])
                .output()
                .await?,
        )
    };
    assert!(String::from_utf8(buy("1").await?.stderr)?.contains("price_too_high"));

    // The agent's code starts late, and the daemon waits for it.
    let late_start = async {
        eventually("the sale", async || Ok(seller.get("/v1/sales").await?.get(0).cloned())).await?;
        let launch = Launch::new("python3", bazaar.network().folder().join("python.log"));
        launch.arg(examples.join("seller.py")).arg(port.to_string()).spawn()
    };
    let (output, _code) = tokio::try_join!(buy("25"), late_start)?;
    let printed: Value = serde_json::from_slice(&output.stdout).with_context(|| format!("{output:?}"))?;
    assert_eq!(printed["content"], "GRÜEZI");
    assert_eq!(buy("25").await?.stdout, output.stdout);
    assert_eq!(bazaar.tokens(3).await?, FUNDS + 25);
    Ok(())
}
