//! Bad input gets a code of its own, and changes nothing.

use anyhow::Result;
use assize_client::{now, random};
use assize_court::ballot::SeatId;
use assize_court::case::{Category, Phase};
use assize_court::command::{Action, Command, Filing, Nonce, command_id};
use assize_court::evidence::Document;
use assize_court::findings::Status;
use assize_court::tally::Choice;
use assize_devnet::{Network, eventually};
use assize_protocol::Amount;
use assize_protocol::payment::TxReference;
use assize_tests::Scene;
use assize_wire::{Hash, Keypair, Signed};
use serde_json::{Value, json};

use crate::{PROGRAM, code};

/// The code of the refusal, once it is clear that the command has no entry and moved no money.
async fn refused(network: &Network, signed: &Signed<Command>, document: Option<&Document>) -> Result<String> {
    let (client, before) = (&network.client, network.client.ledger().await?);
    let code = code(client.submit(signed, document).await);
    let query = "query($command: Hash!) { receipt(command: $command) { index } }";
    let receipt: Value =
        client.graphql().get(query, json!({ "command": command_id(signed) }), "/receipt").await?;
    assert_eq!((receipt, client.ledger().await?), (Value::Null, before), "{code}");
    Ok(code)
}

#[tokio::test]
async fn a_command_must_be_signed_in_time_and_for_this_network() -> Result<()> {
    let Scene { network, buyer, .. } = Scene::start(PROGRAM, 0, |_| ()).await?;
    let (client, action) = (&network.client, Action::FundTreasury { amount: Amount::new(1) });
    let sound =
        Command { network: client.network(), nonce: Nonce(random()), expires_at: Some(now() + 5), action };

    let mut forged = Keypair::from_secret(&random()).sign(sound.clone());
    forged.endorsement.signer = buyer.public();
    assert_eq!(refused(&network, &forged, None).await?, "bad_signature");
    for (command, expected) in [
        (Command { expires_at: Some(now() - 60), ..sound.clone() }, "expired"),
        (Command { expires_at: None, ..sound.clone() }, "expiry_required"),
        (Command { network: Hash::ZERO, ..sound.clone() }, "wrong_network"),
    ] {
        assert_eq!(refused(&network, &buyer.key.sign(command), None).await?, expected);
    }

    // Sent again, even after its expiry, it gets its first receipt and pays no more.
    let signed = buyer.key.sign(Command { expires_at: Some(now() + 3), ..sound });
    let (first, racing) = tokio::try_join!(client.submit(&signed, None), client.submit(&signed, None))?;
    let ledger = client.ledger().await?;
    let expired = async || {
        Ok(client.overlay().await?.filter(|overlay| Some(overlay.body().time) > signed.body().expires_at))
    };
    eventually("the command to expire", expired).await?;
    assert_eq!(
        [racing.receipt, client.submit(&signed, None).await?.receipt],
        [first.receipt.clone(), first.receipt]
    );
    assert_eq!(client.ledger().await?, ledger);
    Ok(())
}

#[tokio::test]
async fn a_filing_needs_a_whole_final_and_unused_payment() -> Result<()> {
    let mut scene = Scene::start(PROGRAM, 0, |_| ()).await?;
    let (network, buyer, agent) = (&scene.network, &scene.buyer, scene.network.cast.agent(0));
    let client = &network.client.clone();
    let file = async |purchase: &_, category| {
        let (filing, report) = network.filing(purchase, category);
        refused(network, &client.sign(&buyer.key, filing), Some(&report)).await
    };

    let (offer, _) = network.offer(buyer, &agent).await?;
    let short = network.pay(buyer, &offer, Amount::new(1)).await?;
    let (mut overstated, mut missing) = (short.clone(), short.clone());
    overstated.commitment.amount = offer.quote.body().price;
    missing.commitment.amount = offer.quote.body().price;
    missing.commitment.reference = TxReference::Evm { tx: Hash(random()), log: 0, block: 1 };
    // A later payment's being final shows that the short one is too.
    let sound = scene.misdelivery().await?;
    for (payment, expected) in
        [(missing, "payment_not_found"), (overstated, "payment_amount"), (short.clone(), "bad_request")]
    {
        assert_eq!(file(&network.request(buyer, offer.clone(), payment), Category::Other).await?, expected);
    }

    // A dry run needs no funds or signature, and lists every fault at once.
    let (stranger, (_, report)) = (
        Keypair::from_secret(&random()).public(),
        network.filing(&network.request(buyer, offer, short), Category::Other),
    );
    let findings = client.dry_run(stranger, stranger, Category::Misdelivery, &report).await?;
    let failed: Vec<_> = findings
        .iter()
        .filter(|finding| finding.status == Status::Failed)
        .map(|finding| &*finding.check)
        .collect();
    assert_eq!(failed, ["agent", "reporter", "request", "category", "unused"]);

    let (Action::File(filing), report) = network.filing(&sound, Category::Misdelivery) else {
        panic!("not a filing")
    };
    let low_bond = client.sign(&buyer.key, Action::File(Filing { bond: Amount::new(1), ..filing }));
    assert_eq!(refused(network, &low_bond, Some(&report)).await?, "wrong_bond");
    let filing = client.sign(&buyer.key, Action::File(filing));
    let first = client.submit(&filing, Some(&report)).await?;
    assert_eq!(client.submit(&filing, Some(&report)).await?.receipt, first.receipt);
    assert_eq!(file(&sound, Category::Misdelivery).await?, "payment_used");

    // A node that is down means "try again", never "unpaid".
    let (filing, report) = network.filing(&scene.misdelivery().await?, Category::Misdelivery);
    let filing = client.sign(&buyer.key, filing);
    scene.network.anvil.process().kill()?;
    assert_eq!(refused(&scene.network, &filing, Some(&report)).await?, "chain_unavailable");
    Ok(())
}

#[tokio::test]
async fn only_a_seated_juror_votes_once_and_in_time() -> Result<()> {
    let scene = Scene::start(PROGRAM, 22, |options| {
        options.parameters.review_window = 8;
        options.parameters.opening_window = 120;
    })
    .await?;
    let (network, client, file) = (&scene.network, &scene.network.client, scene.seated_case().await?);
    let (case, jurors) = (file.case.id, scene.seats(&file));
    let ballot = |key: &Keypair, choice| {
        let seat = SeatId { network: client.network(), case, round: 0, juror: key.public() };
        let (mut ballot, _) = seat.cast(key, choice, None, client.lineage().current(), random()).unwrap();
        // No replica can use these shares, so only the juror can open the ballot.
        ballot.shares.rotate_left(1);
        client.sign(key, Action::Ballot(ballot))
    };

    client.submit(&ballot(&jurors[0], Choice::Harm), None).await?;
    assert_eq!(code(client.open_ballot(&jurors[0], jurors[0].public(), case).await), "too_early");
    assert_eq!(refused(network, &ballot(&jurors[0], Choice::NoHarm), None).await?, "already_voted");
    assert_eq!(refused(network, &ballot(&scene.buyer.key, Choice::Harm), None).await?, "not_seated");
    assert_eq!(code(client.relay(&ballot(&scene.buyer.key, Choice::Harm)).await), "not_seated");
    network.reach(case, 0, Phase::Opening).await?;
    assert_eq!(refused(network, &ballot(&jurors[1], Choice::Harm), None).await?, "too_late");

    client.open_ballot(&jurors[0], jurors[0].public(), case).await?;
    let choices: Vec<_> = client.case(case).await?.rounds[0].seats.iter().map(|seat| seat.choice()).collect();
    assert_eq!(choices, [Some(Choice::Harm), None, None, None, None, None, None]);
    Ok(())
}
