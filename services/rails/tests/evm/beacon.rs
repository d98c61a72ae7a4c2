use alloy::providers::Provider;
use anyhow::Result;
use assize_devnet::{Anvil, AnvilOptions};
use assize_rails::{EvmNode, Unavailable};
use serde_json::json;

use crate::chain::{CHAIN_ID, Chain};
use crate::proxy::Proxy;

#[tokio::test]
async fn the_beacon_is_the_first_final_block_at_or_after_the_time() -> Result<()> {
    let anvil = Anvil::start_with_flags(AnvilOptions::default(), &["--timestamp=1000"]).await?;
    let node = EvmNode::new(&anvil.url().parse()?, CHAIN_ID)?;
    // Runs of equal timestamps, and gaps, as on a rollup. The last two blocks are not final.
    let times = [1000, 1010, 1010, 1010, 1011, 1020, 1020, 1021, 1030, 1030, 1030, 1030, 1031, 1040];
    for time in &times[1..] {
        anvil.rpc("evm_mine", json!([time])).await?;
    }

    for time in 995..1045 {
        let expected = times[..times.len() - 2].iter().position(|&block_time| block_time >= time);
        let beacon = node.final_beacon(time).await?;
        assert_eq!(beacon.map(|beacon| beacon.number as usize), expected, "at {time}");
        if let Some(beacon) = beacon {
            let block = anvil.provider().get_block_by_number(beacon.number.into()).await?.expect("a block");
            assert_eq!(beacon.prev_randao, block.header.mix_hash);
        }
    }
    assert_ne!(
        node.final_beacon(1010).await?.unwrap().prev_randao,
        node.final_beacon(1011).await?.unwrap().prev_randao
    );
    Ok(())
}

#[tokio::test]
async fn the_search_takes_logarithmically_many_requests() -> Result<()> {
    let anvil = Anvil::start(AnvilOptions::default()).await?;
    anvil.rpc("anvil_mine", json!([512, 12])).await?;
    let proxy = Proxy::start(anvil.url(), |_, reply| (200, reply.to_string())).await?;
    let node = EvmNode::new(&proxy.url, CHAIN_ID)?;

    for (number, most_requests) in [(1, 20), (200, 20), (507, 7)] {
        let block = anvil.provider().get_block_by_number(number.into()).await?.expect("a block");
        assert_eq!(
            node.final_beacon(block.header.timestamp).await?.map(|beacon| beacon.number),
            Some(number)
        );
        let requests = proxy.take_request_count();
        assert!(requests <= most_requests, "block {number} took {requests} requests");
    }
    Ok(())
}

#[tokio::test]
async fn another_chain_gives_no_beacon() -> Result<()> {
    let chain = Chain::start().await?;
    let node = EvmNode::new(&chain.anvil.url().parse()?, 1)?;
    assert!(matches!(node.final_beacon(0).await, Err(Unavailable::WrongChain { .. })));
    Ok(())
}
