//! The ways in which a case ends without a panel, and tokens leave the vault.

use alloy_primitives::eip191_hash_message;
use anyhow::Result;
use assize_client::random;
use assize_court::case::{Category, Ending, Phase};
use assize_court::command::Action;
use assize_court::evidence::{Document, Refund};
use assize_court::tally::Choice;
use assize_devnet::{TOKEN, eventually};
use assize_protocol::Amount;
use assize_protocol::payment::{PayerProof, PaymentCommitment};
use assize_protocol::purchase::Purchase;
use assize_tests::Scene;
use assize_wire::{Bytes, Hash};

use crate::{PROGRAM, code};

#[tokio::test]
async fn a_settlement_or_a_refund_returns_the_bond_and_is_counted() -> Result<()> {
    let scene = Scene::start(PROGRAM, 0, |options| options.parameters.reply_window = 300).await?;
    let (network, client, buyer, agent) =
        (&scene.network, &scene.network.client, &scene.buyer, scene.agent());
    let funds = client.account(buyer.public()).await?.balance;

    let case = network.file(buyer, &scene.misdelivery().await?, Category::Misdelivery).await?;
    let terms = Hash(random());
    client.act(&agent, Action::Settle { case, terms }, None).await?;
    assert_eq!(client.case(case).await?.case.ending, None);
    client.act(&buyer.key, Action::Settle { case, terms }, None).await?;
    assert_eq!(client.case(case).await?.case.ending, Some(Ending::Settled));

    // The buyer pays twice, keeps both requests back, and reports them.
    let withhold = async || {
        let purchase = network.purchase(buyer, &network.cast.agent(0), None).await?;
        let file = async || network.file(buyer, &purchase, Category::NonDelivery).await.map(Some);
        anyhow::Ok((eventually("the quoted deadline", file).await?, purchase))
    };
    let ((first, purchase), (second, other)) = (withhold().await?, withhold().await?);
    let claim = async |case, refund: &Refund| {
        let document = Document::Refund { salt: random(), refund: refund.clone() };
        client.act(&agent, Action::ClaimRefund { case, document: document.digest() }, Some(&document)).await
    };
    assert_eq!(code(claim(first, &Refund::Blocked).await), "refund_not_blocked");
    assert_eq!(code(claim(first, &scene.refund(&purchase, Amount::new(1)).await?).await), "refund_amount");
    let whole = scene.refund(&purchase, purchase.offer.quote.body().price).await?;
    eventually("the refund to be final", async || Ok(Some(claim(first, &whole).await?))).await?;
    assert_eq!(client.case(first).await?.case.ending, Some(Ending::Refunded));
    assert_eq!(code(claim(second, &whole).await), "refund_wrong_payer");
    assert_eq!(code(claim(second, &for_purchase(&scene, &whole, &other).await?).await), "payment_used");

    let record = client.agent_record(agent.public()).await?;
    assert_eq!((record.settlements, record.refunds), (1, 1));
    let still_bonded = client.parameters().await?.report_bond;
    assert_eq!(client.account(buyer.public()).await?.balance.checked_add(still_bonded), Some(funds));
    Ok(())
}

/// The same transfer, with the agent's proof that it was meant for another purchase.
async fn for_purchase(scene: &Scene, refund: &Refund, purchase: &Purchase) -> Result<Refund> {
    let Refund::Paid { reference, .. } = *refund else { panic!("nothing was paid") };
    let transfer = PaymentCommitment {
        reference,
        recipient: scene.payer().await?,
        ..purchase.request.body().payment.clone()
    };
    let digest = eip191_hash_message(transfer.payer_digest(&purchase.offer.purchase_digest()).0);
    let signature = scene.agent_wallet().await?.sign_hash(&digest)?;
    Ok(Refund::Paid { reference, proof: Some(PayerProof::EvmSignature(Bytes(signature.into()))) })
}

#[tokio::test]
async fn a_round_that_is_never_drawn_can_be_abandoned() -> Result<()> {
    let mut scene = Scene::start(PROGRAM, 22, |options| {
        (options.parameters.reply_window, options.parameters.review_window) = (4, 6)
    })
    .await?;
    let (client, buyer) = (scene.network.client.clone(), scene.buyer.clone());
    let funds = client.account(buyer.public()).await?.balance;
    let case = scene.network.file(&buyer, &scene.misdelivery().await?, Category::Misdelivery).await?;
    scene.network.anvil.process().kill()?;

    scene.network.reach(case, 0, Phase::Draw).await?;
    assert_eq!(code(client.act(&buyer.key, Action::Abandon { case }, None).await), "too_early");
    eventually("a review period", async || {
        Ok(Some(client.act(&buyer.key, Action::Abandon { case }, None).await?))
    })
    .await?;
    assert_eq!(client.case(case).await?.case.ending, Some(Ending::Abandoned));
    assert_eq!(client.account(buyer.public()).await?.balance, funds);
    Ok(())
}

#[tokio::test]
async fn a_juror_who_leaves_pays_its_slash_and_the_rest_reaches_its_address() -> Result<()> {
    let scene = Scene::start(PROGRAM, 22, |_| ()).await?;
    let (network, client, file) = (&scene.network, &scene.network.client, scene.seated_case().await?);
    let (case, jurors) = (file.case.id, scene.seats(&file));
    let (dissenter, agreeing) = (&jurors[0], &jurors[1]);

    client.act(dissenter, Action::Pause, None).await?;
    client.act(dissenter, Action::Leave, None).await?;
    assert_eq!(code(client.act(dissenter, Action::Unstake, None).await), "stake_locked");
    tokio::try_join!(
        scene.vote(case, &jurors[..1], Choice::NoHarm),
        scene.vote(case, &jurors[1..], Choice::Harm)
    )?;
    network.reach(case, 0, Phase::Final).await?;
    client.act(dissenter, Action::Unstake, None).await?;

    // Each has its fee of 250. The dissenter lost 1,000 of its 50,000, and six others share that.
    for (juror, expected) in [(dissenter, 49_250 * TOKEN), (agreeing, 250 * TOKEN + 1_000 * TOKEN / 6)] {
        assert_eq!(client.account(juror.public()).await?.balance, Amount::new(expected));
        let (payee, _) = network.withdraw(juror, Amount::new(expected)).await?;
        let token = client.genesis().charter.vault.token;
        assert_eq!(
            network.node()?.token_balance(token.0.into(), payee.0.into()).await?,
            u128::from(expected)
        );
    }
    let (held, owed) = network.vault_and_ledger().await?;
    assert_eq!(held, owed);
    Ok(())
}
