//! A seller's daemon before the court.

use alloy_primitives::eip191_hash_message;
use anyhow::Result;
use assize_contracts::DevToken;
use assize_court::case::Category;
use assize_devnet::{Daemon, Person, eventually};
use assize_exhibits::record;
use assize_protocol::payment::PayerProof;
use assize_protocol::purchase::Purchase;
use assize_protocol::{Amount, CaseId};
use assize_rails::{EvmWallet, Payment, Wallet};
use assize_wire::Bytes;
use serde_json::json;

use crate::bazaar::{Bazaar, PRICE, refusal};
use crate::exhibits::Reading;

/// A request by `buyer` under a new quote, for the transfer in `first`, with a proof by `prover`'s wallet.
pub async fn second_commitment(
    bazaar: &Bazaar,
    buyer: &Person,
    prover: &Person,
    first: &Purchase,
) -> Result<Purchase> {
    let network = bazaar.network();
    let (offer, commitment) =
        (bazaar.offer(buyer, 0, network.rail()).await?, first.request.body().payment.clone());
    let wallet = EvmWallet::new(network.node()?, &prover.seed.funding_wallet().evm())?;
    let signature =
        wallet.sign_hash(&eip191_hash_message(commitment.payer_digest(&offer.purchase_digest()).0))?;
    let proof = PayerProof::EvmSignature(Bytes(signature.as_bytes().to_vec()));
    Ok(network.request(buyer, offer, Payment { commitment, proof }))
}

async fn report_withheld_request(bazaar: &Bazaar, buyer: &Person) -> Result<(Purchase, CaseId)> {
    let network = bazaar.network();
    network.deposit(buyer.public(), network.client.parameters().await?.report_bond).await?;
    let purchase = network.purchase(buyer, &network.cast.agent(0), None).await?;
    let case = eventually("the deadline", async || {
        network.file(buyer, &purchase, Category::NonDelivery).await.map(Some)
    })
    .await?;
    Ok((purchase, case))
}

pub async fn a_withheld_request_ends_by_a_refund(bazaar: &Bazaar, seller: &Daemon) -> Result<()> {
    let (network, buyer) = (bazaar.network(), bazaar.network().cast.person("withholder", 0));
    let (purchase, case) = report_withheld_request(bazaar, &buyer).await?;
    assert!(seller.get("/v1/cases").await?.as_array().is_some_and(|cases| cases.contains(&json!(case))));
    assert_eq!(seller.get(&format!("/v1/cases/{case}")).await?["refundable"], true);

    for _ in 0..2 {
        let claimed = Daemon::expect_ok(seller.post(&format!("/v1/cases/{case}/refund"), &json!({}))).await?;
        assert_eq!(claimed["ending"], "refunded");
    }
    // The request now gets its refund, and no service.
    let late = bazaar.submit(0, &purchase).await?.expect("the seller knows the request");
    assert!(late.refund.is_some() && late.acknowledgement.is_none());
    let wallet = Wallet::Evm(network.funded_wallet(&buyer.seed.funding_wallet(), Amount::ZERO).await?);
    assert_eq!(wallet.balance(&network.rail()).await?.total, PRICE.units());
    Ok(())
}

pub async fn a_blocked_refund_ends_the_case_too(bazaar: &Bazaar, seller: &Daemon) -> Result<()> {
    let (network, buyer) = (bazaar.network(), bazaar.network().cast.person("blocked", 0));
    let (_, case) = report_withheld_request(bazaar, &buyer).await?;
    let wallet = network.funded_wallet(&buyer.seed.funding_wallet(), Amount::ZERO).await?;
    let token =
        DevToken::new(network.client.genesis().charter.vault.token.0.into(), network.anvil.provider());
    network.anvil.send(token.setBlacklisted(wallet.address(), true).into_transaction_request()).await?;
    network.anvil.finalize().await?;

    let claimed = Daemon::expect_ok(seller.post(&format!("/v1/cases/{case}/refund"), &json!({}))).await?;
    assert_eq!(claimed["ending"], "refunded");
    assert_eq!(Wallet::Evm(wallet).balance(&network.rail()).await?.total, 0);
    Ok(())
}

pub async fn a_second_commitment_is_shown_to_jurors(bazaar: &Bazaar, seller: &Daemon) -> Result<()> {
    // The payer has one request served under another key, and reports a second.
    let (network, payer) = (bazaar.network(), &bazaar.scene.buyer);
    let reported = network.purchase(payer, &network.cast.agent(0), None).await?;
    let served = second_commitment(bazaar, &network.cast.person("alias", 0), payer, &reported).await?;
    assert!(bazaar.submit(0, &served).await?.is_ok());
    let case = eventually("the deadline", async || {
        network.file(payer, &reported, Category::NonDelivery).await.map(Some)
    })
    .await?;

    assert_eq!(
        refusal(seller.post(&format!("/v1/cases/{case}/refund"), &json!({}))).await?,
        "payment_replay"
    );
    // A seller can sign quotes and invent buyers, but not the payer's proof.
    let puppet = network.cast.person("puppet", 0);
    let forged = second_commitment(bazaar, &puppet, &puppet, &reported).await?;
    let answer = json!({
        "text": "This payment bought another request.",
        "exhibits": [crate::exhibits::attachment("forged", record::MEDIA_TYPE, &Bytes::of(&forged))],
    });
    for _ in 0..2 {
        Daemon::expect_ok(seller.post(&format!("/v1/cases/{case}/answer"), &answer)).await?;
    }
    assert_eq!(network.client.case(case).await?.case.documents.len(), 2);

    let reading = Reading::by_a_juror(bazaar, case).await?;
    for check in ["record", "other_commitment", "record_payer", "record_delivery"] {
        assert_eq!(reading.result("record", check), "passed", "{check}");
    }
    assert_eq!(reading.result("forged", "record_payer"), "record_payer_wrong_payer");
    Ok(())
}
