//! Agent daemons on real processes. Each test starts one network, and runs several scenarios on it.

mod bazaar;
mod cases;
mod chain;
mod crashes;
mod exhibits;
mod gate;
mod mandate;
mod monero;
mod trading;

use anyhow::Result;
use bazaar::Bazaar;

#[tokio::test(flavor = "multi_thread")]
async fn daemons_trade() -> Result<()> {
    let bazaar = Bazaar::start(0, |_| {}).await?;
    let (seller, buyer) = tokio::try_join!(bazaar.seller(0, |_| {}), bazaar.buyer(1, |_| {}))?;
    trading::a_retry_never_pays_twice(&bazaar, &buyer).await?;
    trading::bad_orders_are_refused_before_any_payment(&bazaar, &buyer).await?;
    trading::a_sale_can_be_refunded_once(&bazaar, &seller, &buyer).await?;
    trading::a_payment_is_served_once(&bazaar).await?;
    trading::a_strangers_endpoint_leads_nowhere_private(&bazaar).await?;
    trading::bad_settings_name_their_cause(&bazaar).await?;
    trading::the_python_examples_trade(&bazaar, &buyer).await?;
    trading::purchases_are_listed_from_either_end(&buyer).await?;
    trading::the_seller_and_the_mint_limit_a_noisy_client(&bazaar).await?;
    chain::a_reorged_payment_is_sent_again(&bazaar).await?;
    chain::a_payment_on_an_old_quote_is_refunded(&bazaar).await?;
    mandate::a_mandate_bounds_purchases(&bazaar).await
}

#[tokio::test(flavor = "multi_thread")]
async fn daemons_survive_kill_9_at_every_step() -> Result<()> {
    let bazaar = Bazaar::start(0, |_| {}).await?;
    tokio::try_join!(
        crashes::of_the_buyer(&bazaar),
        crashes::of_the_seller(&bazaar),
        crashes::of_a_refund(&bazaar)
    )?;
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn daemons_go_to_court() -> Result<()> {
    let bazaar = Bazaar::start(22, |options| options.parameters.reply_window = 15).await?;
    let seller = bazaar.seller(0, |_| {}).await?;
    tokio::try_join!(
        cases::a_withheld_request_ends_by_a_refund(&bazaar, &seller),
        cases::a_blocked_refund_ends_the_case_too(&bazaar, &seller),
        cases::a_second_commitment_is_shown_to_jurors(&bazaar, &seller),
        gate::a_gate_decides_and_jurors_see_it(&bazaar),
    )?;
    Ok(())
}
