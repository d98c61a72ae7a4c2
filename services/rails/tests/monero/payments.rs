//! What a payer can put on the chain or in a commitment, and what the court and the payee make of it.

use anyhow::Result;
use assize_protocol::Amount;
use assize_protocol::payment::{PayerProof, PaymentCommitment, TxReference};
use assize_rails::Outcome::{Confirmed, Pending, Rejected};
use assize_rails::Pending::{InPool, NotFound, Shallow};
use assize_rails::{Confirmation, MoneroTxKey, Payment, RefundDue, Rejection};
use assize_wire::Hash;
use serde_json::json;

use crate::market::{DEPTH, Market, PRICE, PURCHASE, address, assert_confirmed, order, text, verify};

pub async fn a_payment_is_pending_until_it_is_deep_and_again_after_a_reorg(
    market: &mut Market,
) -> Result<()> {
    let (chain, payer) = (&market.chain, market.buyer.payer());
    let prepared = payer.prepare(&market.order()).await?;
    let payment = payer.broadcast(&prepared).await?;
    assert_eq!(market.verify(&payment).await, Pending(InPool));
    chain.mine(1).await?;
    let header = &chain.rpc("get_last_block_header", json!({})).await?["block_header"];
    chain.mine(DEPTH - 2).await?;
    assert_eq!(market.verify(&payment).await, Pending(Shallow));
    chain.mine(1).await?;
    let [block, time] = ["height", "timestamp"].map(|field| header[field].as_u64().expect("a number"));
    assert_eq!(market.verify(&payment).await, Confirmed(Confirmation { block, time, payer: None }));

    // The payee's wallet still lists it as received.
    chain.pop_blocks(DEPTH).await?;
    assert_eq!(market.verify(&payment).await, Pending(InPool));
    chain.flush_pool().await?;
    chain.mine(DEPTH + 1).await?;
    assert_eq!(market.verify(&payment).await, Pending(NotFound));

    assert_eq!(payer.broadcast(&prepared).await?, payment);
    chain.mine(DEPTH).await?;
    assert_confirmed(market.verify(&payment).await);
    Ok(())
}

pub async fn only_the_payers_proof_for_this_address_and_purchase_counts(market: &mut Market) -> Result<()> {
    let Payment { commitment, proof } = &market.settled;
    let (tx, payee) = (commitment.reference.tx(), &commitment.recipient);
    assert_eq!(market.court.verify(commitment, proof, &Hash([1; 32])).await, Rejected(Rejection::BadProof));
    let in_proof = market.payee.claim(tx, payee, PRICE).await?;
    assert_eq!(market.verify(&in_proof).await, Rejected(Rejection::NotPayersProof));

    let integrated = market.payee.server.rpc("make_integrated_address", json!({})).await?;
    for (recipient, amount, expected) in [
        (market.buyer.keys.address(), PRICE, Rejection::BadProof),
        (address(text(&integrated["integrated_address"])?), PRICE, Rejection::AddressKind),
        (payee.clone(), PRICE - 1, Rejection::Amount),
        (payee.clone(), PRICE + 1, Rejection::Amount),
    ] {
        let mut payment = market.settled.clone();
        (payment.commitment.recipient, payment.commitment.amount) = (recipient, Amount::new(amount));
        assert_eq!(market.verify(&payment).await, Rejected(expected));
    }

    let PayerProof::MoneroOutProof(good) = proof else { panic!("a Monero payment has an out proof") };
    let part = &good["OutProofV2".len()..];
    for malformed in [
        String::new(),
        "OutProofV2".into(),
        format!("OutProofV1{part}"),
        good[..good.len() - 1].into(),
        format!("OutProofV2{}", "0".repeat(part.len())),
        // These two have the right shape: only the wallet finds that one overflows and one has a part too many.
        format!("OutProofV2{}", "z".repeat(part.len())),
        format!("{good}{part}"),
    ] {
        let payment = Payment {
            proof: PayerProof::MoneroOutProof(malformed.as_str().into()),
            ..market.settled.clone()
        };
        assert_eq!(market.verify(&payment).await, Rejected(Rejection::MalformedProof), "{malformed}");
    }

    // A fresh proof is other text for the same payment, so stores must mark the identity.
    let second = market.buyer.claim(tx, payee, PRICE).await?;
    assert_confirmed(market.verify(&second).await);
    assert!(second.proof != *proof && second.commitment.identity() == commitment.identity());
    Ok(())
}

pub async fn a_locked_payment_is_rejected(market: &mut Market) -> Result<()> {
    let payee = market.payee.keys.address();
    let tx = market.buyer.transfer(&[(&payee, PRICE)], 100_000).await?;
    market.chain.mine(DEPTH).await?;
    assert_eq!(
        market.verify(&market.buyer.claim(tx, &payee, PRICE).await?).await,
        Rejected(Rejection::Locked)
    );
    Ok(())
}

pub async fn outputs_count_for_their_own_address_and_are_summed(market: &mut Market) -> Result<()> {
    let (buyer, server) = (&market.buyer, &market.payee.server);
    let main = market.payee.keys.address();
    let subaddress =
        address(text(&server.rpc("create_address", json!({ "account_index": 0 })).await?["address"])?);
    let other_account = address(text(&server.rpc("create_account", json!({})).await?["address"])?);
    let tx =
        buyer.transfer(&[(&main, 100), (&main, 20), (&subaddress, 300), (&other_account, 400)], 0).await?;
    let ours = buyer.payer().pay(&order(subaddress.clone())).await?;
    market.chain.mine(DEPTH).await?;

    assert_confirmed(market.verify(&ours).await);
    for (recipient, amount) in [(&main, 120), (&subaddress, 300), (&other_account, 400)] {
        assert_confirmed(market.verify(&buyer.claim(tx, recipient, amount).await?).await);
    }
    for amount in [100, 420] {
        assert_eq!(market.verify(&buyer.claim(tx, &main, amount).await?).await, Rejected(Rejection::Amount));
    }
    let mut redirected = buyer.claim(tx, &subaddress, 300).await?;
    redirected.commitment.recipient = main;
    assert_eq!(market.verify(&redirected).await, Rejected(Rejection::BadProof));
    Ok(())
}

pub async fn change_and_block_rewards_are_not_income(market: &mut Market) -> Result<()> {
    let (buyer, payee) = (market.buyer.keys.address(), market.payee.keys.address());
    let tx = market.payee.transfer(&[(&buyer, 1000)], 0).await?;
    market.chain.mine_to(&payee.to_string(), 1).await?;
    let header = market.chain.rpc("get_last_block_header", json!({})).await?;
    market.chain.mine(DEPTH).await?;

    // The payee's wallet makes only an InProof for its own address. The transaction's key gives an OutProof.
    let key = market.payee.server.rpc("get_tx_key", json!({ "txid": tx })).await?;
    let request = json!({ "txid": tx, "tx_key": key["tx_key"], "address": payee.to_string() });
    let change =
        market.payee.server.rpc("check_tx_key", request).await?["received"].as_u64().expect("an amount");
    let key = MoneroTxKey::new(&hex::decode(text(&key["tx_key"])?)?)?;
    let (reference, amount) = (TxReference::Monero { tx }, Amount::new(change));
    let commitment = PaymentCommitment { reference, amount, ..market.settled.commitment.clone() };
    let own = Payment { commitment, proof: key.prove(tx, &payee.to_string().parse()?, &PURCHASE)? };
    assert_eq!(verify(&market.provider, &own).await, Rejected(Rejection::NotIncoming));
    // Without the payee's keys, nobody can tell change from income.
    assert_confirmed(verify(&market.court, &own).await);

    let mut reward = market.settled.clone();
    reward.commitment.reference =
        TxReference::Monero { tx: text(&header["block_header"]["miner_tx_hash"])?.parse()? };
    assert_eq!(market.verify(&reward).await, Rejected(Rejection::NotIncoming));
    Ok(())
}

pub async fn a_refund_goes_to_the_named_address_afterwards(market: &mut Market) -> Result<()> {
    let (settled, to) = (&market.settled, market.buyer.keys.address());
    let Confirmed(paid) = market.verify(settled).await else { panic!("the payment is deep") };
    let refund = market.payee.payer().pay(&order(to.clone())).await?;
    market.chain.mine(DEPTH).await?;

    let due =
        RefundDue { payment: &settled.commitment, purchase: &PURCHASE, paid_in_block: paid.block, to: &to };
    for rails in [&market.court, &market.provider] {
        assert_confirmed(rails.verify_refund(&refund.commitment, &refund.proof, due).await);
    }
    assert_eq!(verify(&market.provider, &refund).await, Rejected(Rejection::WrongRecipient));
    let to_itself = RefundDue { to: &settled.commitment.recipient, ..due };
    let outcome = market.court.verify_refund(&settled.commitment, &settled.proof, to_itself).await;
    assert_eq!(outcome, Rejected(Rejection::RefundPredatesPayment));
    Ok(())
}
