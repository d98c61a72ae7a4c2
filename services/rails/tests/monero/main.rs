//! A regtest chain takes long to start and the scenarios reorganise it, so one test runs them in turn.

mod addresses;
mod market;
mod outages;
mod payments;
mod wallets;

use anyhow::{Context, Result};

use crate::market::Market;

macro_rules! run_in_turn {
    ($market:ident: $($scenario:path,)*) => {$(
        let started = std::time::Instant::now();
        $scenario(&mut $market).await.context(stringify!($scenario))?;
        println!("{} passed in {:.1?}", stringify!($scenario), started.elapsed());
    )*};
}

#[tokio::test]
async fn payments_on_a_real_chain() -> Result<()> {
    let mut market = Market::open().await?;
    run_in_turn! { market:
        payments::a_payment_is_pending_until_it_is_deep_and_again_after_a_reorg,
        payments::only_the_payers_proof_for_this_address_and_purchase_counts,
        payments::a_locked_payment_is_rejected,
        payments::outputs_count_for_their_own_address_and_are_summed,
        payments::change_and_block_rewards_are_not_income,
        payments::a_refund_goes_to_the_named_address_afterwards,
        wallets::a_stored_payment_pays_once_through_crashes,
        wallets::a_view_only_wallet_verifies_and_cannot_pay,
        wallets::a_payment_that_cannot_be_made_names_the_cause,
        outages::a_wallet_server_can_ask_for_a_login,
        outages::a_daemon_on_another_network_is_unavailable,
        outages::a_wallet_restored_too_late_is_unavailable,
        outages::a_dead_daemon_is_unavailable,
    }
    Ok(())
}
