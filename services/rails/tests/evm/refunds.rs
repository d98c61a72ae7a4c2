use anyhow::Result;
use assize_protocol::Amount;
use assize_protocol::payment::{EvmAddress, Rail};
use assize_rails::{EvmWallet, Order, Outcome, RefundDue, Rejection, Wallet};

use crate::chain::CHAIN_ID;
use crate::shop::{PRICE, PURCHASE, Shop, assert_paid_by, on_rail};

#[tokio::test]
async fn a_refund_is_the_whole_amount_from_the_agent_to_the_payer_afterwards() -> Result<()> {
    let shop = Shop::open().await?;
    let (payer, stranger) = (on_rail(shop.buyer.address()), shop.chain.funded_wallet(3).await?);
    let back = Order { recipient: payer.clone(), ..shop.order() };
    let send = async |from: &EvmWallet, order: Order| Wallet::Evm(from.clone()).pay(&order).await;

    let earlier = send(&shop.payee, back.clone()).await?;
    let payment = shop.final_payment().await?;
    let Outcome::Confirmed(paid) = shop.verify(&payment).await else { panic!("the payment is final") };
    let short = send(&shop.payee, Order { amount: Amount::new(PRICE - 1), ..back.clone() }).await?;
    let astray = send(&shop.payee, Order { recipient: on_rail(stranger.address()), ..back.clone() }).await?;
    let strangers = send(&stranger, back.clone()).await?;
    let full = send(&shop.payee, back).await?;
    shop.chain.anvil.finalize().await?;

    let rails = shop.rails();
    let due = RefundDue {
        payment: &payment.commitment,
        purchase: &PURCHASE,
        paid_in_block: paid.block,
        to: &payer,
    };
    assert_paid_by(rails.verify_refund(&full.commitment, &full.proof, due).await, shop.payee.address());
    for (refund, reason) in [
        (earlier, Rejection::RefundPredatesPayment),
        (short, Rejection::Amount),
        (astray, Rejection::WrongRecipient),
        (strangers, Rejection::WrongPayer),
    ] {
        assert_eq!(
            rails.verify_refund(&refund.commitment, &refund.proof, due).await,
            Outcome::Rejected(reason)
        );
    }
    Ok(())
}

#[tokio::test]
async fn only_a_blacklist_entry_blocks_a_refund() -> Result<()> {
    let mut shop = Shop::open().await?;
    let (rail, payer) = (shop.order().rail, on_rail(shop.buyer.address()));
    assert_eq!(shop.rails().is_blocked(&rail, &payer).await, Ok(false));
    let token = shop.chain.token_contract();
    shop.chain
        .anvil
        .send(token.setBlacklisted(shop.buyer.address(), true).into_transaction_request())
        .await?;
    assert_eq!(shop.rails().is_blocked(&rail, &payer).await, Ok(true));

    let without_a_list = EvmAddress(shop.chain.anvil.deploy_wallet(shop.buyer.address()).await?.into());
    shop.settings.token = Some(without_a_list);
    let rail = Rail::Usdc { chain_id: CHAIN_ID, token: without_a_list };
    assert_eq!(shop.rails().is_blocked(&rail, &payer).await, Ok(false));

    shop.chain.anvil.process().kill()?;
    assert!(shop.rails().is_blocked(&rail, &payer).await.is_err());
    Ok(())
}
