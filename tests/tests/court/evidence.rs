//! Who can read evidence, for how long, and what each key is told.

use anyhow::Result;
use assize_client::{now, random};
use assize_court::case::{Category, Phase};
use assize_court::command::{Action, ReadToken};
use assize_court::event::NoticeKind::{self, *};
use assize_court::evidence::{Document, Exhibit, Statement};
use assize_court::tally::Choice;
use assize_devnet::{eventually, statement};
use assize_tests::Scene;
use assize_wire::{Bytes, Hash, Keypair};
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use crate::{PROGRAM, code};

#[tokio::test]
async fn evidence_is_for_the_parties_and_the_panel_until_it_is_erased() -> Result<()> {
    let scene = Scene::start(PROGRAM, 22, |options| {
        (options.parameters.reply_window, options.parameters.evidence_retention) = (4, 4)
    })
    .await?;
    let (network, client, agent) = (&scene.network, &scene.network.client, scene.agent());
    let live_inbox = client.watch_inbox(agent.public(), None).await?;
    let case = network.file(&scene.buyer, &scene.misdelivery().await?, Category::Misdelivery).await?;

    let exhibit = Exhibit {
        name: "log\0.txt".into(),
        media_type: "text/plain".into(),
        content: Bytes(b"a trade secret".to_vec()),
    };
    let reply =
        Document::Statement(Statement { exhibits: vec![exhibit], ..statement("It was a fair translation.") });
    client.act(&agent, Action::AddDocument { case, document: reply.digest() }, Some(&reply)).await?;
    let file = network.reach(case, 0, Phase::Review).await?;
    let late = Document::Statement(statement("One more thing."));
    assert_eq!(
        code(client.act(&agent, Action::AddDocument { case, document: late.digest() }, Some(&late)).await),
        "too_late"
    );

    let (jurors, voting_key) = (scene.seats(&file), Keypair::from_secret(&random()));
    let unseated =
        scene.members.iter().find(|member| file.rounds[0].seat_of(&member.public()).is_none()).unwrap();
    for outsider in [&unseated.key, &voting_key] {
        assert_eq!(code(client.evidence(outsider, case).await), "forbidden");
    }
    client.act(&jurors[0], Action::SetVotingKey { key: Some(voting_key.public()) }, None).await?;
    for reader in [&scene.buyer.key, &agent, &jurors[1], &voting_key] {
        assert_eq!(client.evidence(reader, case).await?.get(&reply.digest()), Some(&reply));
    }
    let read = async |token: Option<_>| {
        client.graphql().request("{ evidence(case: 1) { seat text } }", json!({}), token.as_ref()).await
    };
    let token = |network, expires_at| Some(agent.sign(ReadToken { network, expires_at }));
    for bad in [
        None,
        token(Hash::ZERO, now() + 60),
        token(client.network(), now() - 1),
        token(client.network(), now() + 86_400),
    ] {
        assert_eq!(code(read(bad).await), "unauthenticated");
    }

    let in_clear = "SELECT count(*) FROM (SELECT sealed FROM documents UNION ALL SELECT run FROM entries UNION ALL SELECT value FROM state) held (bytes)
                    WHERE position('trade secret' IN bytes) > 0 OR position('translation' IN bytes) > 0";
    assert_eq!(network.postgres.query("court", in_clear).await?.trim(), "0");

    // A lost document can be uploaded again by anyone, and no other can be slipped in.
    network
        .postgres
        .query("court", &format!("DELETE FROM documents WHERE digest = '\\x{}'", reply.digest()))
        .await?;
    assert_eq!(client.evidence(&agent, case).await?.get(&reply.digest()), None);
    assert_eq!(code(client.upload(case, &late).await), "wrong_document");
    client.upload(case, &reply).await?;
    assert_eq!(client.evidence(&agent, case).await?.get(&reply.digest()), Some(&reply));

    // Reasons show only once the round is decided.
    let reasons = async || {
        let documents =
            read(Some(client.read_token(&agent))).await?["evidence"].as_array().cloned().unwrap_or_default();
        anyhow::Ok(documents.into_iter().filter(|document| !document["seat"].is_null()).collect::<Vec<_>>())
    };
    client
        .vote(&voting_key, jurors[0].public(), case, Choice::Harm, Some(&"It is not German.".into()))
        .await?;
    assert_eq!(reasons().await?, Vec::<Value>::new());
    scene.vote(case, &jurors[1..], Choice::Harm).await?;
    network.reach(case, 0, Phase::AppealWindow).await?;
    assert_eq!(reasons().await?, [json!({ "seat": jurors[0].public(), "text": "It is not German." })]);

    eventually("the erasure", async || Ok(client.case(case).await?.case.is_erased().then_some(()))).await?;
    assert_eq!(network.postgres.query("court", "SELECT count(*) FROM documents").await?.trim(), "0");
    assert_eq!(
        [code(client.evidence(&agent, case).await), code(client.upload(case, &reply).await)],
        ["erased"; 2]
    );

    // The inbox is the same as a query, live, and resumed. A reminder may be overtaken by its deadline.
    let inbox = client.inbox(agent.public(), None).await?;
    let kinds = |inbox: &[assize_client::InboxItem]| {
        inbox
            .iter()
            .map(|item| item.notice.kind)
            .filter(|kind| *kind != DeadlineNear)
            .collect::<Vec<NoticeKind>>()
    };
    assert_eq!(kinds(&inbox), [Accused, Verdict, Closed]);
    assert_eq!(live_inbox.take(inbox.len()).try_collect::<Vec<_>>().await?, inbox);
    let resumed = client.watch_inbox(agent.public(), Some(&inbox[0].cursor)).await?;
    assert_eq!(resumed.take(inbox.len() - 1).try_collect::<Vec<_>>().await?, inbox[1..]);
    assert_eq!(
        kinds(&client.inbox(jurors[1].public(), None).await?),
        [MoneyMoved, MoneyMoved, Seated, Verdict, MoneyMoved]
    );
    Ok(())
}
