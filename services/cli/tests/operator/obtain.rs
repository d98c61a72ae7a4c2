use std::{fs, time::Duration};

use anyhow::Result;
use assize_devnet::AnvilOptions;
use assize_mint::operator::{CredentialOrder, ObtainError, Step, obtain_credential};
use assize_wire::Hash;
use futures::FutureExt;
use serde_json::json;

use crate::usdc::seed;
use crate::works::{FEE, TILL, Works};

/// Runs until the first step that `is_fatal`, and goes not a line further.
async fn crash(order: CredentialOrder<'_>, is_fatal: fn(&Step) -> bool) {
    let on_step = |step| {
        if is_fatal(&step) {
            std::panic::resume_unwind(Box::new(()));
        }
    };
    assert!(std::panic::AssertUnwindSafe(obtain_credential(order, on_step)).catch_unwind().await.is_err());
}

#[tokio::test]
async fn a_purchase_resumes_from_every_step_with_one_fee() -> Result<()> {
    let (chain, mut works, wallet) = Works::on_usdc(AnvilOptions::ticking()).await?;
    let path = chain.desk.path("progress");
    let order = works.order(&wallet, &path);
    crash(order, |step| matches!(step, Step::FeePrepared { .. })).await;
    let prepared = fs::read(&path)?;
    assert_eq!((chain.balance(TILL).await?, chain.desk.mode("progress")), (0, 0o600));
    crash(order, |step| matches!(step, Step::FeeSent { .. })).await;
    let sent = fs::read(&path)?;

    let credential = obtain_credential(CredentialOrder { epoch: 4, ..order }, drop).await?;
    let payload = credential.verify(&(&works.info.key).try_into()?)?;
    assert_eq!((payload.agent_vk, payload.epoch), (order.agent, 3));
    // A crash between an act and its record leaves an older file.
    for older in [prepared, sent] {
        fs::write(&path, older)?;
        assert_eq!(obtain_credential(order, drop).await?, credential);
    }
    assert_eq!((chain.balance(TILL).await?, works.signatures().await?), (u128::from(FEE), 1));

    let table = works.postgres.query("mint", "SELECT * FROM mint_submissions").await?;
    assert!(table.contains(&seed().pseudonym().public().to_string()));
    for secret in [order.agent.to_string(), credential.signature.to_string(), payload.nonce.to_string()] {
        assert!(!table.contains(&secret));
    }
    works.process.kill()?;
    assert_eq!(obtain_credential(works.order(&wallet, &path), drop).await?, credential);
    Ok(())
}

#[tokio::test]
async fn a_fee_that_a_reorg_drops_is_sent_again() -> Result<()> {
    let (chain, works, wallet) = Works::on_usdc(AnvilOptions::default()).await?;
    let path = chain.desk.path("progress");
    let order = works.order(&wallet, &path);
    let hasty = obtain_credential(CredentialOrder { patience: Duration::ZERO, ..order }, drop).await;
    assert!(matches!(hasty, Err(ObtainError::StillWaiting(_))), "{hasty:?}");
    chain.anvil.rpc("anvil_reorg", json!([1, []])).await?;
    assert_eq!(chain.balance(TILL).await?, 0);

    chain.anvil.rpc("evm_setIntervalMining", json!([1])).await?;
    obtain_credential(order, drop).await?.verify(&(&works.info.key).try_into()?)?;
    assert_eq!(chain.balance(TILL).await?, u128::from(FEE));
    Ok(())
}

#[tokio::test]
async fn no_fee_is_paid_in_doubt() -> Result<()> {
    let (chain, mut works, wallet) = Works::on_usdc(AnvilOptions::default()).await?;
    let path = chain.desk.path("progress");
    let fails = async |order: CredentialOrder<'_>, cause: &str| {
        let error = obtain_credential(order, drop).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    };
    let order = works.order(&wallet, &path);
    fails(CredentialOrder { network: Hash::ZERO, ..order }, "not what the network states").await;
    crash(order, |_| true).await;
    fails(CredentialOrder { agent: seed().agent(1).key().public(), ..order }, "another agent").await;

    let other_process = fs::File::open(chain.desk.path("progress.lock"))?;
    other_process.lock()?;
    fails(order, "another process").await;
    other_process.unlock()?;
    fs::write(&path, &fs::read(&path)?[..100])?;
    fails(order, "damaged").await;

    fs::remove_file(&path)?;
    works.process.kill()?;
    fails(works.order(&wallet, &path), "cannot be reached").await;
    assert_eq!(chain.balance(TILL).await?, 0);
    Ok(())
}
