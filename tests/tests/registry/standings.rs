//! Standings and operators' counts from one epoch to the next.

use anyhow::Result;
use assize_client::{ReplayCache, now};
use assize_court::case::Phase;
use assize_court::command::{Action, Ruling};
use assize_court::evidence::Document;
use assize_court::tally::Verdict;
use assize_devnet::{eventually, statement};
use assize_protocol::CaseId;
use assize_protocol::handshake::respond;
use assize_protocol::standing::Standing;
use assize_tests::Scene;
use futures::future::try_join_all;

use crate::{PROGRAM, code, start};

/// The bench signs `verdict`, which is cosigned when this returns.
async fn rule(scene: &Scene, case: CaseId, round: u8, verdict: Verdict) -> Result<()> {
    let bench = scene.seats(&scene.network.reach(case, round, Phase::Review).await?);
    let reasons = Document::Statement(statement("I compared the delivery with the terms."));
    let ruling = Ruling { case, round, verdict, reasons: reasons.digest() };
    try_join_all(bench.iter().map(|key| scene.network.client.act(key, Action::Rule(ruling), Some(&reasons))))
        .await?;
    let client = &scene.network.client;
    client.wait_for_case(case, |file| file.rounds[usize::from(round)].verdict.is_some()).await?;
    client.cosigned_entry(client.timeline(case).await?.last().expect("a case has entries").index).await?;
    Ok(())
}

#[tokio::test]
async fn a_revocation_holds_across_epochs_and_so_does_a_reinstatement() -> Result<()> {
    let scene = Scene::start(PROGRAM, 0, |options| {
        (options.timing.epoch, options.parameters.appeal_window) = (2, 120)
    })
    .await?;
    let (network, client, agent) = (&scene.network, &scene.network.client, scene.agent());
    let shake = async |number| {
        network.shake_hands(&scene.buyer, &network.cast.agent(number)).await.map(|(_, session, _)| session)
    };
    let is_found = async || {
        anyhow::Ok(
            client
                .search("translate", None, 10)
                .await?
                .agents
                .iter()
                .any(|entry| entry.agent == agent.public()),
        )
    };
    let (bond, operators) =
        (client.genesis().parameters.bond(1)?, [network.cast.operator(), network.cast.person("operator", 1)]);
    let (file, later, unrelated, _) = tokio::try_join!(
        scene.seated_case(),
        network.registration(&operators[0], 2),
        network.registration(&operators[1], 0),
        network.deposit(agent.public(), bond),
    )?;
    let case = file.case.id;
    assert_eq!((shake(1).await?.operator_revocation_count, is_found().await?), (0, true));

    rule(&scene, case, 0, Verdict::Revocation).await?;
    assert_eq!((code(shake(0).await), is_found().await?), ("revoked_in_overlay".into(), false));
    tokio::try_join!(client.register(&later), client.register(&unrelated))?;
    network.reach_epoch(network.snapshot_of_standings().await?.epoch + 1).await?;
    assert_eq!((code(shake(0).await), is_found().await?), ("revoked_in_overlay".into(), false));
    network.listed(later.body().agent()).await?;
    assert_eq!([shake(1).await?, shake(2).await?].map(|session| session.operator_revocation_count), [1, 1]);
    assert_eq!(network.listed(unrelated.body().agent()).await?.operator_revocation_count, 0);

    let grounds = Document::Statement(statement("The bench misread the delivery."));
    client.act(&agent, Action::Appeal { case, bond, grounds: grounds.digest() }, Some(&grounds)).await?;
    rule(&scene, case, 1, Verdict::Dismissed).await?;
    assert_eq!((shake(0).await?.standing, is_found().await?), (Standing::Good, true));
    network.reach_epoch(network.snapshot_of_standings().await?.epoch + 1).await?;
    let session = shake(0).await?;
    assert_eq!(
        (session.standing, session.operator_revocation_count, is_found().await?),
        (Standing::Good, 0, true)
    );
    Ok(())
}

#[tokio::test]
async fn a_handshake_may_straddle_an_epoch_but_not_slip_past_a_revocation_in_between() -> Result<()> {
    let network = start(4, 2).await?;
    let (client, buyer) = (&network.client, network.cast.buyer());
    let cache = ReplayCache::open(&network.folder().join("straddling"))?;
    let begin = async |number| {
        let agent = network.cast.agent(number);
        let challenge = client.challenge(&buyer.key, agent.key().public(), "translate").await?;
        let (response, _) = respond(&agent, client.network(), &challenge.signed, now())?;
        anyhow::Ok((challenge, response))
    };
    let finish = async |(challenge, response)| client.accept(challenge, response, &cache).await;
    let epoch = network.reach_epoch(2).await?.epoch;
    let (sound, doomed) = (begin(0).await?, begin(1).await?);
    client.revoke_self(&network.cast.agent(1).key()).await?;
    assert_eq!(network.snapshot_of_standings().await?.epoch, epoch + 1);

    assert_eq!(finish(sound.clone()).await?.1.operator_revocation_count, 0, "self-revocation is not counted");
    assert_eq!(code(finish(sound.clone()).await), "replayed");
    assert_eq!(code(finish(doomed).await), "revoked_in_snapshot");
    assert_eq!(code(client.revoke_self(&buyer.key).await), "not_registered");
    let is_over = async || Ok((code(finish(sound.clone()).await) == "epoch_over").then_some(()));
    eventually("the challenge's epoch to be too old", is_over).await
}
