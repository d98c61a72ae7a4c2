//! A handshake with each of its refusals, and a purchase.

use assize_protocol::handshake::*;
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay, Registry, RegistryUpdate};
use assize_protocol::payment::{Address, EvmAddress, PayerProof};
use assize_protocol::purchase::*;
use assize_protocol::snapshot::SnapshotHeader;
use assize_protocol::{Amount, Timestamp};
use assize_wire::{Bytes, Cosigned, Hash, Keypair, Tag, Wire};
use serde_json::json;

use crate::cast::*;
use crate::sheet::{Sheet, hex};

const BUYER: u8 = 40;

/// Agent 0 is in good standing, the overlay revokes agent 1, and the snapshot agent 2.
fn handshakes(sheet: &mut Sheet, cast: &Cast) -> (Handshake, Keypair) {
    let (network, lineage, replicas, buyer) =
        (cast.network, cast.genesis.lineage(), cast.replica_keys(3), key(BUYER));
    let (snapshot, change) = (cast.roster().snapshot, cast.revocation(1));
    let overlay = EmergencyOverlay {
        checkpoint: Checkpoint { network, size: 50, root: Hash([5; 32]) },
        time: NOW,
        generation: 0,
        snapshot: snapshot.body().digest(),
        feed: snapshot.body().feed.after(&change),
    };
    let update = RegistryUpdate {
        overlay: sheet
            .cosigned("overlay", &replicas, overlay, |signed| lineage.check_overlay(signed).is_ok()),
        snapshot: SnapshotHeader { generation: 0, signed: Cosigned::by(snapshot.body().clone(), &replicas) },
        changes: vec![change],
    };
    sheet.add("value", "the registry of every handshake here", json!({ "update": hex(&update) }));
    let mut registry = None;
    Registry::update(&mut registry, update, &lineage, cast.genesis.charter.timing.overlay_validity())
        .unwrap();
    let registry = registry.unwrap();

    let (counterparty, capability) = (buyer.public(), "translate".into());
    let challenge =
        CounterpartyChallenge { network, counterparty, capability, nonce: [3; 32], epoch: 1, time: NOW };
    let challenge = sheet.signed("challenge", &buyer, challenge);
    let answer = |index| {
        let agent = cast.operator.agent(index);
        let (response, session) = respond(&agent, network, &challenge, NOW).unwrap();
        let registration = snapshot.prove(&agent.key().public()).unwrap();
        (Handshake { challenge: challenge.clone(), response, registration }, session)
    };
    let ((sound, session), agent) = (answer(0), cast.operator.agent(0).key());
    let (authorization, possession) = (sound.response.authorization.body(), sound.response.possession.body());
    sheet.hash(Tag::Transcript, &[&challenge.body().encode()], authorization.transcript);
    sheet.hash(Tag::Capability, &[b"translate"], authorization.capability_hash);
    sheet.signed("authorization", &agent, authorization.clone());
    sheet.signed("possession proof", &session, possession.clone());
    let replay_key = sound.verify(&registry, NOW).unwrap().replay_key();
    sheet.hash(Tag::Replay, &[&1u64.to_be_bytes(), &agent.public().0, &session.public().0], replay_key);

    let mut check = |expected, now: Timestamp, spoil: &dyn Fn(&mut Handshake)| {
        let (mut handshake, seen_before) = (sound.clone(), expected == "replayed");
        spoil(&mut handshake);
        let outcome =
            handshake.verify(&registry, now).and_then(|unrecorded| unrecorded.recorded(!seen_before));
        let inputs = json!({ "handshake": hex(&handshake), "now": now, "seen_before": seen_before });
        sheet.check("verify a handshake", inputs, outcome.map_err(HandshakeError::code), expected);
    };
    let other_epoch = agent.sign(SessionAuthorization { epoch: 2, ..authorization.clone() });
    let other_transcript =
        agent.sign(SessionAuthorization { transcript: Hash::ZERO, ..authorization.clone() });
    check("accepted", NOW + FRESHNESS_WINDOW, &|_| ());
    check("challenge_mismatch", NOW, &|it| it.response.authorization = other_epoch.clone());
    check("transcript_mismatch", NOW, &|it| it.response.authorization = other_transcript.clone());
    check("not_registered", NOW, &|it| it.registration.entry.operator_revocation_count = 0);
    check("revoked_in_snapshot", NOW, &|it| *it = answer(2).0);
    check("overlay_stale", NOW + 290, &|_| ());
    check("revoked_in_overlay", NOW, &|it| *it = answer(1).0);
    check("bad_authorization", NOW, &|it| it.response.authorization = buyer.sign(authorization.clone()));
    check("bad_possession", NOW, &|it| it.response.possession.endorsement.signature.0[0] ^= 1);
    check("session_mismatch", NOW, &|it| it.response.possession = buyer.sign(possession.clone()));
    check("stale_proof", NOW + FRESHNESS_WINDOW + 1, &|_| ());
    check("replayed", NOW, &|_| ());
    (sound, session)
}

pub fn sheet(cast: &Cast) -> Sheet {
    let (mut sheet, network, buyer, payment) = (Sheet::default(), cast.network, key(BUYER), payment(PAYEE));
    let (handshake, session) = handshakes(&mut sheet, cast);
    let quote = Quote {
        network,
        transcript: handshake.challenge.body().transcript(),
        terms: "One page into German.".into(),
        price: payment.amount,
        rail: RAIL,
        recipient: PAYEE,
        deliver_within: 600,
    };
    let offer = Offer { handshake, quote: sheet.signed("quote", &session, quote.clone()) };
    let digest = offer.purchase_digest();
    sheet.hash(
        Tag::Purchase,
        &[&network.0, &buyer.public().0, &session.public().0, &offer.quote.digest().0],
        digest,
    );
    sheet.hash(Tag::PayerProof, &[&digest.0, &payment.encode()], payment.payer_digest(&digest));
    let request = ServiceRequest {
        network,
        quote: offer.quote.digest(),
        payment,
        payer_proof: PayerProof::EvmAuthorization,
        refund_address: None,
        content: Bytes(b"Good morning.".into()),
        time: NOW,
    };
    let (signed_request, content) =
        (sheet.signed("request", &buyer, request.clone()), Bytes(b"Guten Morgen.".into()));
    let acknowledgement = Acknowledgement { network, request: signed_request.digest(), time: NOW };
    sheet.hash(Tag::Content, &[&content], content_digest(&content));
    let delivery = ServiceDelivery {
        network,
        request: signed_request.digest(),
        content: content_digest(&content),
        time: NOW,
    };
    let sound = Purchase {
        offer,
        request: signed_request,
        acknowledgement: Some(sheet.signed("acknowledgement", &session, acknowledgement.clone())),
        delivered: Some(Delivered {
            delivery: sheet.signed("delivery", &session, delivery.clone()),
            content,
        }),
    };

    let mut check = |expected, spoil: &dyn Fn(&mut Purchase)| {
        let mut it = sound.clone();
        spoil(&mut it);
        let outcome = it
            .offer
            .check_quote()
            .and(it.check_request())
            .and(it.check_acknowledgement())
            .and(it.check_delivery());
        let outcome = outcome.map_err(|error| format!("{error:?}"));
        sheet.check(
            "verify a purchase",
            json!({ "purchase": hex(&it) }),
            outcome.as_ref().map_err(String::as_str),
            expected,
        );
    };
    let (elsewhere, mut underpaid) = (Address::Evm(EvmAddress([9; 20])), request.clone());
    underpaid.payment.amount = Amount::new(1);
    check("accepted", &|_| ());
    check("ForeignQuote", &|it| it.offer.quote = buyer.sign(quote.clone()));
    check("UnregisteredAddress", &|it| {
        it.offer.quote = session.sign(Quote { recipient: elsewhere.clone(), ..quote.clone() })
    });
    check("ZeroPrice", &|it| it.offer.quote = session.sign(Quote { price: Amount::ZERO, ..quote.clone() }));
    check("ForeignRequest", &|it| it.request = session.sign(request.clone()));
    check("PaymentDiffers", &|it| it.request = buyer.sign(underpaid.clone()));
    check("RefundAddress", &|it| {
        it.request = buyer.sign(ServiceRequest { refund_address: Some(PAYEE), ..request.clone() })
    });
    check("ForeignAcknowledgement", &|it| it.acknowledgement = Some(buyer.sign(acknowledgement.clone())));
    check("ForeignDelivery", &|it| it.delivered.as_mut().unwrap().delivery = buyer.sign(delivery.clone()));
    check("ContentDiffers", &|it| it.delivered.as_mut().unwrap().content.0.push(0));
    sheet
}
