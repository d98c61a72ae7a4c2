use alloy::primitives::Address;
use anyhow::Result;
use assize_devnet::{Anvil, AnvilOptions};
use assize_rails::{EvmSettings, EvmWallet, RailError, SignedTransaction, Unavailable, Wallet};

use crate::chain::{CHAIN_ID, Chain, FUNDS};
use crate::shop::Shop;

const PAYEE: Address = Address::repeat_byte(0xA1);

#[tokio::test]
async fn a_stored_transfer_pays_once_however_often_it_is_sent() -> Result<()> {
    let chain = Chain::start().await?;
    let prepared = chain.funded_wallet(1).await?.prepare_transfer(chain.token, PAYEE, 40).await?;
    assert_eq!(chain.balance(PAYEE).await?, 0);

    let restored: SignedTransaction = serde_json::from_str(&serde_json::to_string(&prepared)?)?;
    let wallet = chain.wallet(1)?;
    chain.set_automine(false).await?;
    // Unsent, in the pool, mined, and final.
    for blocks in [0, 1, 2, 1] {
        wallet.broadcast(&restored).await?;
        chain.anvil.mine(blocks).await?;
    }
    assert_eq!(wallet.wait_until_mined(&restored).await?.transaction, prepared.hash());
    assert_eq!((chain.balance(PAYEE).await?, chain.balance(wallet.address()).await?), (40, FUNDS - 40));
    Ok(())
}

#[tokio::test]
async fn a_transfer_is_superseded_only_once_its_rival_is_final() -> Result<()> {
    let chain = Chain::start().await?;
    let wallet = chain.funded_wallet(1).await?;
    let first = wallet.prepare_transfer(chain.token, PAYEE, 40).await?;
    let twin = wallet.prepare_transfer(chain.token, PAYEE, 40).await?;
    wallet.broadcast(&first).await?;
    wallet.wait_until_mined(&first).await?;

    assert!(matches!(wallet.broadcast(&twin).await, Err(RailError::Unavailable(_))));
    chain.anvil.finalize().await?;
    assert_eq!(wallet.broadcast(&twin).await, Err(RailError::Superseded));
    assert!(matches!(chain.wallet(2)?.broadcast(&twin).await, Err(RailError::Invalid(_))));
    assert_eq!(chain.balance(PAYEE).await?, 40);
    Ok(())
}

#[tokio::test]
async fn a_transfer_that_the_node_has_forgotten_is_not_taken_for_superseded() -> Result<()> {
    let anvil = Anvil::start_with_flags(AnvilOptions::default(), &["--transaction-block-keeper=8"]).await?;
    let chain = Chain::on(anvil).await?;
    chain.funded_wallet(1).await?;
    let settings =
        EvmSettings { indexed_blocks: 8, ..EvmSettings::new(chain.anvil.url().parse()?, CHAIN_ID, None) };
    let wallet = EvmWallet::new(settings.node()?, &[1; 32])?;
    let transfer = wallet.prepare_transfer(chain.token, PAYEE, 40).await?;
    wallet.broadcast(&transfer).await?;
    wallet.wait_until_mined(&transfer).await?;

    chain.anvil.mine(20).await?;
    assert_eq!(wallet.broadcast(&transfer).await, Err(Unavailable::Pruned.into()));
    Ok(())
}

#[tokio::test]
async fn a_payment_has_failed_only_once_its_revert_is_final() -> Result<()> {
    let shop = Shop::open().await?;
    let wallet = Wallet::Evm(shop.buyer.clone());
    let prepared = wallet.prepare(&shop.order()).await?;
    shop.chain.anvil.send(shop.chain.token_contract().setPaused(true).into_transaction_request()).await?;

    assert!(matches!(wallet.broadcast(&prepared).await, Err(RailError::Unsettled(_))));
    shop.chain.anvil.finalize().await?;
    assert!(matches!(wallet.broadcast(&prepared).await, Err(RailError::Reverted(_))));
    Ok(())
}

#[tokio::test]
async fn a_transfer_that_cannot_be_made_names_the_cause() -> Result<()> {
    let chain = Chain::start().await?;
    let wallet = chain.funded_wallet(1).await?;
    let refusal =
        async |token, amount| wallet.prepare_transfer(token, PAYEE, amount).await.unwrap_err().to_string();
    assert!(refusal(chain.token, 0).await.contains("above zero"));
    assert!(refusal(chain.token, FUNDS + 1).await.contains("holds 1000000 atomic units"));
    assert!(refusal(PAYEE, 1).await.contains("no contract at"));
    assert!(EvmWallet::new(chain.node.clone(), &[0; 32]).is_err());

    let gasless = chain.wallet(2)?;
    chain.anvil.mint(chain.token, gasless.address(), 5).await?;
    assert_eq!(chain.node.gas_balance(gasless.address()).await?, 0);
    let transfer = gasless.prepare_transfer(chain.token, PAYEE, 5).await?;
    assert!(matches!(gasless.broadcast(&transfer).await, Err(RailError::InsufficientFunds(_))));

    chain.anvil.send(chain.token_contract().setPaused(true).into_transaction_request()).await?;
    assert_eq!(refusal(chain.token, 1).await, "the contract refused: Paused");
    Ok(())
}
