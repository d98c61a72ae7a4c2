//! From the command line: the endings that need no jury, and getting the money out.

use anyhow::{Context, Result};
use assize_court::case::{Category, Ending, Phase};
use assize_court::command::Decision;
use assize_court::parameters::Parameters;
use assize_court::tally::Verdict;
use assize_devnet::{Backend, Person, TOKEN, eventually, free_address};
use assize_protocol::Amount;
use assize_protocol::payment::EvmAddress;
use assize_tests::Scene;

use crate::{PROGRAM, User, line_with};

#[tokio::test]
async fn a_buyer_picks_a_purchase_settles_and_claims_the_bond() -> Result<()> {
    let listen = free_address()?;
    let scene = Scene::start(PROGRAM, 0, |options| {
        options.endpoints = vec![format!("http://{listen}").as_str().into()];
        options.parameters.reply_window = 600;
    })
    .await?;
    let (network, client, buyer) = (&scene.network, &scene.network.client, scene.buyer.seed.agent(0));
    let backend = Backend::start(|_| (200, b"Lorem ipsum".to_vec()))?;
    let (_seller, daemon) = scene.buy_through_daemons(PROGRAM, &listen, &backend).await?;
    network.deposit(buyer.key().public(), Amount::new(10_000 * TOKEN)).await?;
    let reporter = User::new(network, "reporter", &scene.buyer)?;
    let respondent = User::new(network, "respondent", &network.cast.operator())?;

    let auditor = reporter.start(&["audit", &network.court_url, "--follow"])?;
    line_with(&auditor, r#""cases":0"#).await?;

    let own =
        format!("--agent 0 --daemon {} --daemon-token-file {}", daemon.url, daemon.token_file.display());
    reporter.is_refused("case purchases --agent 0", "--daemon");
    let purchases = reporter.json(&format!("case purchases {own}"))?;
    assert_eq!(purchases[0]["signed"]["terms"], "Translate the request from English into German.");
    reporter.is_refused(&format!("case purchases {}", own.replace("http://", "")), "not a daemon's URL");
    let id = purchases[0]["id"].as_str().context("no id")?;
    assert!(String::from_utf8(reporter.run(&format!("case purchases {own}")).stdout)?.contains(id));
    reporter.is_refused(&format!("case file {id} --category other"), "without --daemon");
    reporter.json(&format!("case file {id} --category misdelivery --text filler --yes {own}"))?;

    // As a restore from an older backup would.
    network.postgres.query("court", "DELETE FROM documents").await?;
    respondent.is_refused("case read 1 --agent 0", "did not supply the report");
    reporter.is_refused("case upload 1 --copies elsewhere", "no copy of any document");
    reporter.json("case upload 1")?;
    assert_eq!(respondent.json("case read 1 --agent 0")?["written"][0]["text"], "filler");

    let offer = |text: &str| {
        respondent.json(&format!("case offer 1 --agent 0 --text {text} --yes"))?;
        let brief = reporter.json("case read 1 --agent 0")?;
        let digest = brief["offered_terms"].as_str().context("no offer is shown")?;
        let terms = brief["written"].as_array().into_iter().flatten().find(|paper| paper["digest"] == digest);
        assert_eq!(terms.context("the terms are not shown")?["text"], text);
        anyhow::Ok(format!("case accept 1 {digest} --agent 0 --yes"))
    };
    respondent.is_refused("case offer 1 --agent 0 --yes", "needs terms");
    let (accept_replaced, accept) = (offer("half")?, offer("whole")?);
    reporter.is_refused(&accept_replaced, "not the other side's standing offer");
    respondent.is_refused(&accept, "not the other side's standing offer");
    reporter.json(&accept)?;
    assert_eq!(client.case(1).await?.case.ending, Some(Ending::Settled));
    assert!(line_with(&auditor, r#""cases":1"#).await?.contains(r#""valid":true"#));

    reporter.is_refused("log export reporter.key", "never overwritten");
    (0..2).for_each(|_| assert!(reporter.run("log export saved").status.success()));

    // Without a node, a withdrawal only raises what the address is owed.
    let (payee, vault) = (EvmAddress([0xcd; 20]), network.vault()?);
    let mut offline = User::new(network, "offline", &scene.buyer)?;
    offline.variables.retain(|(name, _)| *name != "ASSIZE_RAILS");
    let claim = format!("account claim {payee} --yes");
    let withdraw = |tokens: u32| format!("account withdraw {tokens} --to {payee} --agent 0 --yes");
    reporter.is_refused(&claim, "owes it nothing");
    reporter.is_refused(&withdraw(1_000).replace("0xcd", "0xCd"), "checksum");
    reporter.is_refused(&withdraw(50_000), "your balance of 10,000 tokens is too small");
    offline.json(&withdraw(1_000))?;
    offline.is_refused(&claim, "--rails");
    assert!(reporter.json(&claim)?["transaction"].is_string());
    assert_eq!(vault.claimed(payee.0.into()).await?, u128::from(1_000 * TOKEN));
    reporter.is_refused(&claim, "owes it nothing");

    // A root that covers only an earlier withdrawal must not pass for this one's.
    offline.json(&withdraw(2_000))?;
    eventually("a root for it", async || {
        Ok(client.claim(payee).await?.filter(|claim| claim.total == Amount::new(3_000 * TOKEN)))
    })
    .await?;
    reporter.json(&withdraw(7_000))?;
    assert_eq!(vault.claimed(payee.0.into()).await?, u128::from(10_000 * TOKEN));
    Ok(())
}

#[tokio::test]
async fn a_bench_rules_and_a_case_that_is_never_drawn_is_abandoned() -> Result<()> {
    let mut scene = Scene::start(PROGRAM, 0, |options| options.parameters.appeal_window = 600).await?;
    let (network, client, buyer) = (&scene.network, scene.network.client.clone(), scene.buyer.public());

    let file = scene.seated_case().await?;
    let sits = |arbiter: &Person| file.current_round().seats.iter().any(|seat| seat.key == arbiter.public());
    for arbiter in network.cast.arbiters().into_iter().filter(sits) {
        let arbiter = User::new(network, &format!("arbiter-{}", arbiter.public()), &arbiter)?;
        arbiter.is_refused("case rule 1 warning --yes", "needs reasons");
        arbiter.json("case rule 1 Warning --text lapse --yes")?;
    }
    assert_eq!(network.reach(1, 0, Phase::AppealWindow).await?.case.verdict, Some(Verdict::Warning));

    // An operator id that only looks like another is refused before anyone signs it.
    let governor = User::new(network, "governor", &network.cast.governors()[0])?;
    for operator in ["", "Acme ", "Acme\u{a0}Ltd"] {
        let draft = format!("[[admit_members]]\nkey = '{buyer}'\noperator = '{operator}'\nkind = 'replica'");
        std::fs::write(network.folder().join("draft"), draft)?;
        governor.is_refused("govern propose draft --out proposal", "one plain space");
    }

    // With a pool the next case goes to a jury, and without a chain its beacon never comes.
    let hasty = Parameters { reply_window: 4, review_window: 6, ..file.parameters.clone() };
    network.govern(Decision::SetParameters(hasty)).await?;
    let (_, purchase) = tokio::try_join!(network.admit_members(22), scene.misdelivery())?;
    let (reporter, funds) =
        (User::new(network, "reporter", &scene.buyer)?, client.account(buyer).await?.balance);
    network.file(&scene.buyer, &purchase, Category::Misdelivery).await?;
    scene.network.anvil.process().kill()?;
    scene.network.reach(2, 0, Phase::Draw).await?;
    eventually("a review period", async || reporter.json("case abandon 2 --yes").map(Some)).await?;
    assert_eq!(client.case(2).await?.case.ending, Some(Ending::Abandoned));
    assert_eq!(client.account(buyer).await?.balance, funds);
    Ok(())
}
