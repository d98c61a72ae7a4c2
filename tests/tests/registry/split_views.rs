//! Replicas that show two snapshots for one epoch. Honest ones never do, so the test rewrites their databases.

use anyhow::Result;
use assize_client::replica::{GetRegistry, GetTransparency};
use assize_court::tables::SNAPSHOTS;
use assize_devnet::eventually;
use assize_protocol::overlay::EmergencyOverlay;
use assize_protocol::snapshot::{SnapshotBody, SnapshotHeader};
use assize_protocol::transparency::TransparencyLogEntry;
use assize_wire::{Bytes, Cosigned, Hash};
use serde_json::json;

use crate::{code, run, start};

#[tokio::test]
async fn a_split_view_leaves_a_proof_and_a_client_that_sees_two_quorums_fails_closed() -> Result<()> {
    let mut network = start(3_600, 1).await?;
    let (client, keys) = (network.client.clone(), [2, 3, 4].map(|number| network.cast.replica(number).key));
    for replica in client.replicas() {
        eventually("a chain", async || Ok(replica.call(&GetTransparency { from: 1, limit: 1 }).await?.pop()))
            .await?;
    }
    assert_eq!(run(&network, "registry audit", 0).await?["split_view"], false);

    let false_body = SnapshotBody { root: Hash::ZERO, ..client.current_snapshot().await? };
    let link =
        Bytes::of(&keys[2].sign(TransparencyLogEntry::after(None, client.network(), false_body.digest())));
    network.postgres.query("replica_4", &format!("UPDATE snapshots SET transparency = '\\x{link}'")).await?;
    assert_eq!(run(&network, "registry audit --proof chains.hex", 1).await?["epoch"], 1);
    let checked = run(&network, "registry check-split chains.hex", 0).await?;
    assert_eq!(
        checked["views"][0],
        json!({ "snapshot": false_body.digest(), "signed_by": [keys[2].public()] })
    );
    run(&network, &format!("registry check-split chains.hex --network {}", Hash::ZERO), 1).await?;

    let honest = client.replicas()[0].call(&GetRegistry { held: None }).await?.expect("an overlay").overlay;
    let overlay = Bytes::of(&Cosigned::by(
        EmergencyOverlay { snapshot: false_body.digest(), ..honest.body().clone() },
        &keys,
    ));
    let header = Bytes::of(&SnapshotHeader { generation: 0, signed: Cosigned::by(false_body, &keys) });
    network.court.kill()?;
    let forge = format!(
        "UPDATE cosigned SET size = size + 1000, overlay = '\\x{overlay}'; UPDATE state SET value = '\\x{header}' WHERE key = '\\x{}'",
        Bytes(SNAPSHOTS.key(1).to_vec())
    );
    for number in 2..5 {
        network.postgres.query(&format!("replica_{number}"), &forge).await?;
    }
    let challenge = async || client.challenge(&keys[0], network.agents[0], "translate").await;
    let Err(assize_client::ClientError::SplitView(proof)) = challenge().await else {
        panic!("the split went unseen")
    };
    std::fs::write(network.folder().join("quorums.hex"), Bytes::of(&*proof).to_string())?;
    assert_eq!(run(&network, "registry check-split quorums.hex", 0).await?["split_view"], true);
    assert_eq!(code(challenge().await), "split_view");
    Ok(())
}
