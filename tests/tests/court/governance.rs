//! Governance's decisions and handovers, with a case open.

use anyhow::Result;
use assize_client::Client;
use assize_court::case::{Category, Phase};
use assize_court::command::{Action, Decision};
use assize_court::parameters::Parameters;
use assize_court::tally::{Choice, Verdict};
use assize_devnet::{TOKEN, eventually};
use assize_protocol::Amount;
use assize_protocol::authorities::Handover;
use assize_tests::Scene;
use assize_wire::{Bytes, Cosigned};

use crate::{PROGRAM, code};

#[tokio::test]
async fn an_open_case_outlives_new_parameters_a_new_court_key_and_a_new_replica() -> Result<()> {
    let mut scene = Scene::start(PROGRAM, 22, |options| options.parameters.reply_window = 10).await?;
    let newcomer = scene.network.add_replica().await?;
    let (client, buyer) = (scene.network.client.clone(), scene.buyer.clone());
    let outsider = Client::connect(&scene.network.court_url, client.network()).await?;
    let case = scene.network.file(&buyer, &scene.misdelivery().await?, Category::Misdelivery).await?;

    let (network, cast, genesis) = (&scene.network, &scene.network.cast, client.genesis());
    network
        .govern(Decision::SetParameters(Parameters {
            ballot_fee: Amount::new(1),
            ..genesis.parameters.clone()
        }))
        .await?;

    let mut authorities = genesis.authorities.clone();
    (authorities.court, authorities.replicas[0]) = (cast.court(1).public(), newcomer);
    let (signers, replicas) =
        (authorities.vault_signers(), (1..5).map(|number| cast.replica(number)).collect::<Vec<_>>());
    let change = genesis.charter.vault.domain().signer_change_digest(1, &signers);
    let vault_signatures: Vec<_> =
        replicas.iter().map(|replica| Bytes(replica.vault.sign(&change).0.to_vec())).collect();
    let handover = Handover { network: client.network(), generation: 1, authorities, vault_signatures };
    let governors = cast.governors();
    let hand_over = async |replicas: &[assize_court::secrets::ReplicaSecrets]| {
        let keys =
            governors.iter().map(|governor| &governor.key).chain(replicas.iter().map(|replica| &replica.key));
        client.act(&buyer.key, Action::HandOver(Box::new(Cosigned::by(handover.clone(), keys))), None).await
    };
    assert_eq!(code(hand_over(&replicas[..3]).await), "bad_authorities");
    hand_over(&replicas).await?;
    client.refresh_lineage().await?;
    assert_eq!(client.lineage().generation(), 0, "it waits for the vault");

    let wallet = network.funded_wallet(&buyer.seed.funding_wallet(), Amount::ZERO).await?;
    let signatures: Vec<_> = handover.vault_signatures.iter().map(|bytes| &bytes.0).collect();
    network
        .vault()?
        .change_signers(
            &wallet,
            1,
            &signers.iter().map(|signer| signer.0.into()).collect::<Vec<_>>(),
            &signatures,
        )
        .await?;
    eventually("the handover", async || {
        Ok(outsider.overlay().await?.filter(|overlay| overlay.body().generation == 1))
    })
    .await?;
    assert_eq!(outsider.lineage().current(), &handover.authorities);

    // With two of the old five gone, a deposit or a payout needs the newcomer.
    scene.network.replicas[..2].iter_mut().try_for_each(|replica| replica.kill())?;
    let jurors = scene.seats(&scene.network.reach(case, 0, Phase::Review).await?);
    scene.vote(case, &jurors, Choice::Harm).await?;
    assert_eq!(scene.network.reach(case, 0, Phase::Final).await?.case.verdict, Some(Verdict::Revocation));
    let fee = client.account(jurors[0].public()).await?.balance;
    assert_eq!(fee, Amount::new(250 * TOKEN));
    scene.network.withdraw(&jurors[0], fee).await?;

    client.act(&buyer.key, Action::FundTreasury { amount: Amount::new(9) }, None).await?;
    scene.network.govern(Decision::Spend { to: jurors[0].public(), amount: Amount::new(9) }).await?;
    assert_eq!(client.account(jurors[0].public()).await?.balance, Amount::new(9));
    Ok(())
}
