//! Replicas that fail, come back and are replaced, and what they refuse.

use anyhow::Result;
use assize_client::now;
use assize_client::replica::*;
use assize_court::command::Action;
use assize_credential::registration::{Listing, Registration};
use assize_devnet::{Network, eventually};
use assize_protocol::authorities::{Handover, Replica};
use assize_protocol::declaration::RegistrationRequest;
use assize_protocol::overlay::{OverlayError, Registry};
use assize_wire::{Cosigned, Hash, Keypair, PublicKey, Wire};

use crate::{code, start};

/// Waits until every current replica has built one and the same epoch, and compares all that they serve.
async fn assert_agreement(network: &Network, agent: PublicKey) -> Result<()> {
    let views = eventually("every replica to serve one epoch", async || {
        let (snapshot, mut views) = (network.client.current_snapshot().await?, Vec::new());
        let epoch = snapshot.epoch;
        for replica in network.client.replicas() {
            let proof = replica.call(&GetAgent { agent, epoch }).await?.expect("the agent is listed");
            assert!(snapshot.contains(&proof));
            let chain = replica.call(&GetTransparency { from: 1, limit: epoch as u32 }).await?;
            let built: Vec<_> = chain.iter().map(|entry| entry.body().snapshot).collect();
            assert_eq!((built.len() as u64, built.last()), (epoch, Some(&snapshot.digest())));
            let Some(header) = replica.call(&GetSnapshot { epoch }).await? else { return Ok(None) };
            views.push([header.encode(), built.encode(), proof.encode()]);
        }
        Ok(Some(views))
    })
    .await?;
    assert_eq!(views, vec![views[0].clone(); 5]);
    Ok(())
}

#[tokio::test]
async fn snapshots_go_on_with_two_replicas_down_or_cut_off_and_all_five_agree_afterwards() -> Result<()> {
    let mut network = start(2, 1).await?;
    let (client, operator) = (network.client.clone(), network.cast.operator());
    let (first, second) =
        tokio::try_join!(network.registration(&operator, 1), network.registration(&operator, 2))?;

    network.replicas[3..].iter_mut().try_for_each(|replica| replica.kill())?;
    assert_eq!(client.register(&first).await?.signatures.len(), 3);
    network.listed(first.body().agent()).await?;
    network.replicas[3..].iter_mut().try_for_each(|replica| replica.restart())?;
    assert_agreement(&network, first.body().agent()).await?;

    network.replicas[..2].iter_mut().try_for_each(|replica| replica.pause())?;
    client.replicas()[2].call(&Register { registration: second.clone() }).await?;
    network.listed(second.body().agent()).await?;
    network.reach_epoch(client.current_snapshot().await?.epoch + 1).await?;
    network.replicas[..2].iter_mut().try_for_each(|replica| replica.resume())?;
    assert_agreement(&network, second.body().agent()).await?;

    let update = client.replicas()[2].call(&GetRegistry { held: None }).await?.expect("an overlay");
    let [one, two, three] = update.snapshot.signed.signatures[..] else { panic!("a quorum is three") };
    let signed_by = |signatures: &[_]| {
        let mut update = update.clone();
        update.snapshot.signed.signatures = signatures.to_vec();
        Registry::update(&mut None, update, &client.lineage(), 1)
    };
    assert_eq!(signed_by(&[three, two, one]), Ok(()));
    assert_eq!(signed_by(&[one, two]), Err(OverlayError::UnsignedSnapshot));
    assert_eq!(signed_by(&[one, two, two]), Err(OverlayError::UnsignedSnapshot));
    Ok(())
}

#[tokio::test]
async fn gossip_spreads_a_registration_and_replicas_refuse_unsound_ones_and_keep_pseudonyms() -> Result<()> {
    let network = start(3_600, 1).await?;
    let (client, operator, stranger) = (&network.client, network.cast.operator(), network.cast.buyer().key);
    let (sound, agent) = (network.registration(&operator, 1).await?, network.cast.agent(1).key());
    let later = agent.sign(Registration { sequence: 1, ..sound.body().clone() });
    client.replicas()[0].call(&Register { registration: later.clone() }).await?;
    let holds = async || {
        let digests = network
            .postgres
            .query("replica_4", "SELECT encode(digest, 'hex') FROM pending_registrations")
            .await?;
        Ok((digests.trim() == later.digest().to_string()).then_some(()))
    };
    eventually("gossip to reach another replica", holds).await?;

    let spoilt = async |signer: &Keypair, spoil: &dyn Fn(&mut Registration)| {
        let mut registration = Registration { sequence: 2, ..sound.body().clone() };
        spoil(&mut registration);
        code(client.register(&signer.sign(registration)).await)
    };
    assert_eq!(spoilt(&stranger, &|_| ()).await, "bad_signature");
    assert_eq!(spoilt(&agent, &|body| body.network = Hash::ZERO).await, "wrong_network");
    assert_eq!(spoilt(&agent, &|body| body.operator.signer = stranger.public()).await, "bad_operator");
    assert_eq!(spoilt(&agent, &|body| body.credential.payload.epoch += 1).await, "bad_credential");
    assert_eq!(
        spoilt(&agent, &|body| body.listing.capabilities[0] = "a".repeat(65).as_str().into()).await,
        "bad_capabilities"
    );
    assert_eq!(
        code(client.replicas()[4].call(&Register { registration: sound.clone() }).await),
        "superseded"
    );
    let listed = network.registration(&operator, 0).await?.body().clone();
    let handed_away = Registration::new(client.network(), 1, listed.credential, listed.listing, &stranger);
    assert_eq!(code(client.register(&network.cast.agent(0).key().sign(handed_away)).await), "other_operator");

    let (holder, replica) = (network.cast.replica(0).key.public(), &client.replicas()[0]);
    let declared = async || {
        Ok(Some(
            network
                .postgres
                .query("replica_0", "SELECT encode(digest, 'hex') FROM registrations")
                .await?
                .parse()?,
        ))
    };
    let registrations = vec![eventually("the first agent's registration to be stored", declared).await?];
    let request = RegistrationRequest { network: client.network(), holder, time: now(), registrations };
    let ask =
        async |key: &Keypair| replica.call(&GetRegistrations { request: key.sign(request.clone()) }).await;
    assert_eq!(ask(&network.cast.replica(1).key).await?[0].body().agent(), network.agents[0]);
    assert_eq!(code(ask(&stranger).await), "not_a_replica");

    let pseudonym = operator.seed.pseudonym().public();
    let mentions = format!("SELECT count(*) FROM entries WHERE position('\\x{pseudonym}' IN run) > 0");
    assert_eq!(network.postgres.query("court", &mentions).await?.trim(), "0");
    assert!(!network.listed(network.agents[0]).await?.encode().windows(32).any(|bytes| bytes == pseudonym.0));
    Ok(())
}

#[tokio::test]
async fn a_new_replica_builds_every_snapshot_and_a_retired_mint_admits_no_new_agent() -> Result<()> {
    let mut network = start(2, 1).await?;
    let (client, operator) = (network.client.clone(), network.cast.operator());
    let newcomer = network.add_replica().await?;
    let (listed, unlisted) =
        tokio::try_join!(network.registration(&operator, 0), network.registration(&operator, 1))?;

    let mut authorities = client.genesis().authorities.clone();
    // With the vault's signers as they were, the handover takes effect at once.
    authorities.replicas[0] = Replica { vault_signer: authorities.replicas[0].vault_signer, ..newcomer };
    authorities.mint.key.0[1] ^= 1;
    let handover =
        Handover { network: client.network(), generation: 1, authorities, vault_signatures: Vec::new() };
    let governors = network.cast.governors().into_iter().map(|governor| governor.key);
    let keys: Vec<_> = governors.chain((0..4).map(|number| network.cast.replica(number).key)).collect();
    client.act(&operator.key, Action::HandOver(Box::new(Cosigned::by(handover, &keys))), None).await?;
    network.replicas[0].kill()?;
    client.refresh_lineage().await?;
    assert_agreement(&network, network.agents[0]).await?;
    assert_eq!(client.snapshot(1).await?.agents, 1);

    assert_eq!(code(client.register(&unlisted).await), "bad_credential");
    let listing = Listing { endpoint: "https://moved.example".into(), ..listed.body().listing.clone() };
    client
        .register(&network.cast.agent(0).key().sign(Registration {
            sequence: 1,
            listing,
            ..listed.body().clone()
        }))
        .await?;
    let moved = async || {
        Ok((&*network.listed(network.agents[0]).await?.endpoint == "https://moved.example").then_some(()))
    };
    eventually("the new listing", moved).await
}
