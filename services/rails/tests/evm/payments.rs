//! What a payer can put on the chain or in a commitment, and what the verifier makes of it.

use alloy::primitives::{Address, B256, U256};
use alloy::providers::Provider;
use alloy::sol;
use alloy::sol_types::{SolCall, SolStruct, eip712_domain};
use anyhow::Result;
use assize_contracts::{DevToken, DevWallet};
use assize_protocol::Amount;
use assize_protocol::payment::{EvmAddress, PayerProof, PaymentCommitment, Rail, TxReference};
use assize_rails::Outcome::{Pending, Rejected};
use assize_rails::Pending::{NotFound, Shallow};
use assize_rails::{Confirmation, Finality, Outcome, Payment, PreparedPayment, Rejection, Wallet};
use assize_wire::{Bytes, Hash, Wire};
use serde_json::json;

use crate::chain::{CHAIN_ID, FUNDS};
use crate::shop::{PRICE, PURCHASE, Shop, assert_paid_by, on_rail, signed};

#[tokio::test]
async fn a_payment_is_confirmed_with_its_payer_and_time_once_final() -> Result<()> {
    let shop = Shop::open().await?;
    let payment = shop.pay().await?;
    let block = shop.chain.anvil.provider().get_block_by_number(Default::default()).await?.expect("a block");
    for _ in 0..2 {
        assert_eq!(shop.verify(&payment).await, Pending(Shallow));
        shop.chain.anvil.rpc("evm_mine", json!([block.header.timestamp + 100])).await?;
    }
    let payer = Some(on_rail(shop.buyer.address()));
    let expected = Confirmation { block: block.header.number, time: block.header.timestamp, payer };
    assert_eq!(shop.verify(&payment).await, Outcome::Confirmed(expected));
    Ok(())
}

#[tokio::test]
async fn a_stored_payment_gives_the_same_commitment_after_a_crash() -> Result<()> {
    let shop = Shop::open().await?;
    let before = Wallet::Evm(shop.buyer.clone());
    let stored = before.prepare(&shop.order()).await?.encode();
    let payment = before.broadcast(&PreparedPayment::decode(&stored)?).await?;

    let after = Wallet::Evm(shop.chain.wallet(1)?);
    assert_eq!(after.broadcast(&PreparedPayment::decode(&stored)?).await?, payment);
    assert_eq!(after.balance(&shop.order().rail).await?.total, FUNDS - u128::from(PRICE));
    Ok(())
}

#[tokio::test]
async fn a_payee_may_accept_less_than_finality() -> Result<()> {
    let mut shop = Shop::open().await?;
    for (finality, blocks) in [(Finality::Safe, 1), (Finality::Confirmations(4.try_into()?), 3)] {
        shop.settings.finality = finality;
        let payment = shop.pay().await?;
        for _ in 0..blocks {
            assert_eq!(shop.verify(&payment).await, Pending(Shallow));
            shop.chain.anvil.mine(1).await?;
        }
        assert_paid_by(shop.verify(&payment).await, shop.buyer.address());
    }
    Ok(())
}

#[tokio::test]
async fn a_transfer_that_reverts_is_rejected_once_final() -> Result<()> {
    let shop = Shop::open().await?;
    let (anvil, token) = (&shop.chain.anvil, shop.chain.token_contract());
    let (payer, payee) = (shop.buyer.address(), shop.payee.address());
    let obstacles = |on| {
        let pause = token.setPaused(on).into_transaction_request();
        [
            pause,
            token.setBlacklisted(payer, on).into_transaction_request(),
            token.setBlacklisted(payee, on).into_transaction_request(),
        ]
    };
    for (raise, lift) in obstacles(true).into_iter().zip(obstacles(false)) {
        let transfer = shop.buyer.prepare_call(shop.chain.token, 0, shop.transfer_input(PRICE)).await?;
        anvil.send(raise).await?;
        shop.buyer.broadcast(&transfer).await?;
        assert!(shop.buyer.wait_until_mined(&transfer).await.is_err());

        let payment = shop.claim(transfer.hash(), 0);
        assert_eq!(shop.verify(&payment).await, Pending(Shallow));
        assert_eq!(shop.finalize_and_verify(&payment).await, Rejected(Rejection::Reverted));
        anvil.send(lift).await?;
    }
    Ok(())
}

#[tokio::test]
async fn success_without_a_transfer_is_rejected() -> Result<()> {
    let shop = Shop::open().await?;
    let no_log = shop.buyer.send(Address::repeat_byte(0xEE), 0, shop.transfer_input(PRICE)).await?;
    let approval = DevToken::approveCall { spender: shop.payee.address(), value: U256::from(PRICE) };
    let approval = shop.buyer.send(shop.chain.token, 0, approval.abi_encode()).await?;
    let empty_wallet = shop.chain.anvil.deploy_wallet(shop.buyer.address()).await?;
    let failed_operation = batch(&shop, empty_wallet, &[PRICE]).await?;

    for transaction in [no_log.transaction, approval.transaction, failed_operation] {
        assert_eq!(
            shop.finalize_and_verify(&shop.claim(transaction, 0)).await,
            Rejected(Rejection::NoTransfer)
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_look_alike_token_is_rejected_whichever_the_commitment_names() -> Result<()> {
    let shop = Shop::open().await?;
    let twin = shop.chain.anvil.deploy_token().await?;
    shop.chain.anvil.mint(twin, shop.buyer.address(), FUNDS).await?;
    let payment = shop.claim(shop.buyer.send(twin, 0, shop.transfer_input(PRICE)).await?.transaction, 0);
    assert_eq!(shop.finalize_and_verify(&payment).await, Rejected(Rejection::WrongToken));

    let rail = Rail::Usdc { chain_id: CHAIN_ID, token: EvmAddress(twin.into()) };
    let honest = signed(PaymentCommitment { rail, ..payment.commitment }, &shop.buyer);
    assert_eq!(shop.verify(&honest).await, Rejected(Rejection::WrongToken));
    Ok(())
}

#[tokio::test]
async fn every_field_of_the_commitment_must_match() -> Result<()> {
    let shop = Shop::open().await?;
    let paid = shop.final_payment().await?.commitment;
    let (tx, token) = (paid.reference.tx(), EvmAddress(shop.chain.token.into()));
    type Edit<'a> = &'a dyn Fn(&mut PaymentCommitment);
    let edits: [(Edit, _); 8] = [
        (&|it| it.rail = Rail::Usdc { chain_id: 8453, token }, Rejection::WrongChain),
        (
            &|it| it.rail = Rail::Usdc { chain_id: CHAIN_ID, token: EvmAddress([1; 20]) },
            Rejection::WrongToken,
        ),
        (&|it| it.amount = Amount::new(PRICE - 1), Rejection::Amount),
        (&|it| it.amount = Amount::new(PRICE + 1), Rejection::Amount),
        (&|it| it.recipient = on_rail(Address::repeat_byte(3)), Rejection::WrongRecipient),
        (&|it| it.reference = TxReference::Evm { tx, log: 1, block: 0 }, Rejection::NoTransfer),
        (&|it| it.reference = TxReference::Evm { tx, log: u32::MAX, block: 0 }, Rejection::NoTransfer),
        (&|it| it.reference = TxReference::Monero { tx }, Rejection::MixedRails),
    ];
    for (edit, expected) in edits {
        let mut commitment = paid.clone();
        edit(&mut commitment);
        assert_eq!(shop.verify(&signed(commitment, &shop.buyer)).await, Rejected(expected));
    }
    Ok(())
}

#[tokio::test]
async fn a_zero_transfer_logged_by_a_stranger_is_rejected() -> Result<()> {
    let shop = Shop::open().await?;
    let token = shop.chain.token_contract();
    let nothing = token.transferFrom(shop.buyer.address(), shop.payee.address(), U256::ZERO);
    let payment =
        shop.claim(shop.chain.anvil.send(nothing.into_transaction_request()).await?.transaction_hash, 0);
    assert_eq!(shop.finalize_and_verify(&payment).await, Rejected(Rejection::Amount));

    let honest = signed(PaymentCommitment { amount: Amount::ZERO, ..payment.commitment }, &shop.buyer);
    assert_eq!(shop.verify(&honest).await, Rejected(Rejection::Amount));
    Ok(())
}

#[tokio::test]
async fn only_the_senders_proof_for_this_purchase_counts() -> Result<()> {
    let shop = Shop::open().await?;
    let Payment { commitment, proof } = shop.final_payment().await?;
    let strangers = signed(commitment.clone(), &shop.chain.wallet(3)?).proof;
    let junk = |length| PayerProof::EvmSignature(Bytes(vec![0; length]));
    for proof in [strangers, junk(0), junk(65), PayerProof::EvmAuthorization] {
        assert_eq!(
            shop.rails().verify(&commitment, &proof, &PURCHASE).await,
            Rejected(Rejection::WrongPayer)
        );
    }
    assert_eq!(
        shop.rails().verify(&commitment, &proof, &Hash([8; 32])).await,
        Rejected(Rejection::WrongPayer)
    );
    Ok(())
}

/// The verifier has no memory. This is the mark by which a caller's store refuses the second use.
#[tokio::test]
async fn a_payment_used_twice_has_one_identity() -> Result<()> {
    let shop = Shop::open().await?;
    let first = shop.pay().await?;
    let again = shop.claim(first.commitment.reference.tx().0.into(), 0);
    let other = shop.final_payment().await?;

    assert_ne!(again.commitment, first.commitment);
    assert_paid_by(shop.verify(&again).await, shop.buyer.address());
    assert_eq!(again.commitment.identity(), first.commitment.identity());
    assert_ne!(other.commitment.identity(), first.commitment.identity());
    Ok(())
}

#[tokio::test]
async fn a_contract_wallet_is_confirmed_on_the_named_log_of_its_batch() -> Result<()> {
    let shop = Shop::open().await?;
    let wallet = shop.chain.anvil.deploy_wallet(shop.buyer.address()).await?;
    shop.chain.anvil.mint(shop.chain.token, wallet, FUNDS).await?;
    let transaction = batch(&shop, wallet, &[1, PRICE, PRICE]).await?;
    let [first, second, third] = [0, 1, 2].map(|log| shop.claim(transaction, log));

    assert_eq!(shop.finalize_and_verify(&first).await, Rejected(Rejection::Amount));
    assert_paid_by(shop.verify(&second).await, wallet);
    assert_paid_by(shop.verify(&third).await, wallet);
    assert_ne!(second.commitment.identity(), third.commitment.identity());

    let strangers = signed(second.commitment.clone(), &shop.payee);
    let reverting = Payment { proof: PayerProof::EvmSignature(Bytes(vec![1])), ..second };
    for payment in [strangers, reverting] {
        assert_eq!(shop.verify(&payment).await, Rejected(Rejection::WrongPayer));
    }
    Ok(())
}

#[tokio::test]
async fn a_relayed_authorization_proves_its_signer_and_not_its_relayer() -> Result<()> {
    let shop = Shop::open().await?;
    let relayer = shop.chain.funded_wallet(3).await?;
    let relay = async |nonce: Hash| -> Result<Payment> {
        let mined = relayer.send(shop.chain.token, 0, authorization(&shop, nonce)?).await?;
        Ok(Payment { proof: PayerProof::EvmAuthorization, ..shop.claim(mined.transaction, 1) })
    };
    let payment = relay(PURCHASE).await?;
    assert_paid_by(shop.finalize_and_verify(&payment).await, shop.buyer.address());
    assert_eq!(shop.verify(&signed(payment.commitment, &relayer)).await, Rejected(Rejection::WrongPayer));

    let unrelated = relay(Hash([8; 32])).await?;
    assert_eq!(shop.finalize_and_verify(&unrelated).await, Rejected(Rejection::WrongPayer));
    assert_paid_by(shop.verify(&signed(unrelated.commitment, &shop.buyer)).await, shop.buyer.address());
    Ok(())
}

#[tokio::test]
async fn an_authorization_covers_only_the_transfer_that_follows_it() -> Result<()> {
    let shop = Shop::open().await?;
    let (token, from, to) = (shop.chain.token, shop.buyer.address(), shop.payee.address());
    let wallet = shop.chain.anvil.deploy_wallet(from).await?;
    shop.buyer
        .send(token, 0, DevToken::approveCall { spender: wallet, value: U256::MAX }.abi_encode())
        .await?;
    let pull = DevToken::transferFromCall { from, to, value: U256::from(PRICE) }.abi_encode();
    let transaction = execute(&shop, wallet, vec![authorization(&shop, PURCHASE)?, pull]).await?;

    let at = |log| Payment { proof: PayerProof::EvmAuthorization, ..shop.claim(transaction, log) };
    assert_paid_by(shop.finalize_and_verify(&at(1)).await, from);
    assert_eq!(shop.verify(&at(2)).await, Rejected(Rejection::WrongPayer));
    Ok(())
}

#[tokio::test]
async fn a_payer_blacklisted_afterwards_has_still_paid() -> Result<()> {
    let shop = Shop::open().await?;
    let payment = shop.pay().await?;
    let token = shop.chain.token_contract();
    shop.chain
        .anvil
        .send(token.setBlacklisted(shop.buyer.address(), true).into_transaction_request())
        .await?;
    assert_paid_by(shop.finalize_and_verify(&payment).await, shop.buyer.address());
    Ok(())
}

#[tokio::test]
async fn unmined_and_reorged_transfers_are_pending_until_mined_for_good() -> Result<()> {
    let shop = Shop::open().await?;
    let anvil = &shop.chain.anvil;
    shop.chain.set_automine(false).await?;
    let transfer = shop.buyer.prepare_call(shop.chain.token, 0, shop.transfer_input(PRICE)).await?;
    let ahead = shop.payee.prepare_call(shop.chain.token, 0, shop.transfer_input(1)).await?;
    let payment = shop.claim(transfer.hash(), 0);
    shop.buyer.broadcast(&transfer).await?;
    assert_eq!(shop.verify(&payment).await, Pending(NotFound));
    anvil.mine(1).await?;
    assert_eq!(shop.verify(&payment).await, Pending(Shallow));
    anvil.rpc("anvil_reorg", json!([1, []])).await?;
    assert_eq!(shop.finalize_and_verify(&payment).await, Pending(NotFound));

    // Mined again behind another transfer, the log has a new index in its block and the same place in its receipt.
    anvil.mine(1).await?;
    anvil.rpc("anvil_reorg", json!([1, [[ahead.raw, 0], [transfer.raw, 0]]])).await?;
    let receipt = anvil.provider().get_transaction_receipt(transfer.hash()).await?.expect("it is mined");
    assert_eq!(receipt.logs()[0].log_index, Some(1));
    assert_paid_by(shop.finalize_and_verify(&payment).await, shop.buyer.address());
    Ok(())
}

async fn batch(shop: &Shop, wallet: Address, amounts: &[u64]) -> Result<B256> {
    execute(shop, wallet, amounts.iter().map(|&amount| shop.transfer_input(amount)).collect()).await
}

async fn execute(shop: &Shop, wallet: Address, token_calls: Vec<Vec<u8>>) -> Result<B256> {
    let calls =
        token_calls.into_iter().map(|data| DevWallet::Call { target: shop.chain.token, data: data.into() });
    Ok(shop
        .buyer
        .send(wallet, 0, DevWallet::executeCall { calls: calls.collect() }.abi_encode())
        .await?
        .transaction)
}

/// The call with which anyone can carry out the buyer's EIP-3009 transfer.
fn authorization(shop: &Shop, nonce: Hash) -> Result<Vec<u8>> {
    sol! {
        struct TransferWithAuthorization {
            address from; address to; uint256 value; uint256 validAfter; uint256 validBefore; bytes32 nonce;
        }
    }
    let (from, to, value, nonce) =
        (shop.buyer.address(), shop.payee.address(), U256::from(PRICE), nonce.0.into());
    let (after, before) = (U256::ZERO, U256::MAX);
    let message =
        TransferWithAuthorization { from, to, value, validAfter: after, validBefore: before, nonce };
    let token = shop.chain.token;
    let domain =
        eip712_domain! { name: "DevToken", version: "1", chain_id: CHAIN_ID, verifying_contract: token, };
    let signature = shop.buyer.sign_hash(&message.eip712_signing_hash(&domain))?;
    let (v, r, s) = (27 + u8::from(signature.v()), signature.r().into(), signature.s().into());
    Ok(DevToken::transferWithAuthorizationCall::from((from, to, value, after, before, nonce, v, r, s))
        .abi_encode())
}
