//! However full others make the writer's queue, the steps that decide cases and keep time find room.

use anyhow::{Context, Result};
use assize_client::random;
use assize_court::ballot::Salt;
use assize_court::command::{Action, Opening};
use assize_court::tally::Choice;
use assize_devnet::eventually;
use assize_node::{Court, CourtError, Setup};
use assize_protocol::Amount;
use assize_rails::{Rails, RailsSettings};
use assize_tests::Scene;
use assize_wire::Keypair;
use futures::FutureExt;

use crate::PROGRAM;

#[tokio::test]
async fn each_kind_of_command_leaves_room_for_the_more_urgent_kinds() -> Result<()> {
    let Scene { network, buyer, .. } = Scene::start(PROGRAM, 0, |_| ()).await?;
    let (client, keys) = (&network.client, network.cast.court(0));
    let (court, _tasks) = Court::start(Setup {
        database_url: network.postgres.url("court"),
        genesis: client.genesis().clone(),
        keys: vec![keys.clone()],
        secret: random::<32>().into(),
        rails: Rails::new(&RailsSettings { evm: vec![network.chain_settings().clone()], monero: None })?,
    })
    .await?;
    eventually("the node to write", async || Ok(court.is_writing().then_some(()))).await?;

    // The writer shares this thread, so it takes nothing from the queue until the next `await`.
    let room_for = |key: &Keypair, action: Action| {
        let signed = client.sign(key, action);
        let first_answer =
            (0..5_000).find_map(|queued| Some((queued, court.submit(signed.clone(), None).now_or_never()?)));
        let (queued, answer) = first_answer.context("the queue has no end")?;
        assert!(matches!(answer, Err(CourtError::Busy)), "{answer:?}");
        anyhow::Ok(queued)
    };
    let (stranger, replica) = (&buyer.key, &network.cast.replica(0).key);
    let (tick, advance) = (Action::Tick(Box::default()), Action::Advance { case: 1, proof: None });
    let opening =
        Opening { case: 1, round: 0, juror: buyer.public(), choice: Choice::Harm, salt: Salt([0; 32]) };

    assert_eq!(room_for(stranger, Action::FundTreasury { amount: Amount::ZERO })?, 2_048);
    assert_eq!(room_for(stranger, tick.clone())?, 0);
    assert_eq!(room_for(stranger, advance.clone())?, 0);
    assert_eq!(room_for(stranger, Action::Open(opening))?, 3_584 - 2_048);
    assert_eq!(room_for(&keys.key, advance)?, 3_840 - 3_584);
    assert_eq!(room_for(replica, tick)?, 4_096 - 3_840);
    Ok(())
}
