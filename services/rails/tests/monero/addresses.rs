//! Checks that need no node.

use anyhow::Result;
use assize_protocol::payment::Rail;
use assize_rails::{MoneroKeys, MoneroNetwork, MoneroSettings};

use crate::market::{address, rails};

#[test]
fn a_view_key_opens_only_its_own_address() {
    let [ours, theirs] = [1, 2].map(|seed| MoneroKeys::from_seed(&[seed; 32], MoneroNetwork::Mainnet));
    assert!(MoneroKeys::view_only(&ours.address(), ours.view_key(), MoneroNetwork::Mainnet).is_ok());
    let refusal = MoneroKeys::view_only(&theirs.address(), ours.view_key(), MoneroNetwork::Mainnet).err();
    assert!(refusal.expect("it is refused").to_string().contains("not the view key"));
}

#[test]
fn an_address_is_payable_in_one_spelling_on_one_network() -> Result<()> {
    let unused = || "http://127.0.0.1:1".parse();
    let rails = rails(MoneroSettings::new(unused()?, unused()?, MoneroNetwork::Mainnet));
    let on = |network| MoneroKeys::from_seed(&[0xFF; 32], network).address().to_string();
    let good = on(MoneroNetwork::Mainnet);
    assert!(rails.is_payable(&Rail::Monero, &address(&good)));

    // The address library reads the first 69 bytes and ignores what follows.
    let padded = base58_monero::encode(&[base58_monero::decode(&good)?, vec![0]].concat())?;
    for bad in [&on(MoneroNetwork::Stagenet), &padded, &good[1..], "", "é"] {
        assert!(!rails.is_payable(&Rail::Monero, &address(bad)), "{bad}");
    }
    Ok(())
}
