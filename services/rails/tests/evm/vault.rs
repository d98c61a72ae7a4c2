use alloy::primitives::{Address, B256, U256, keccak256};
use alloy::sol_types::SolValue;
use anyhow::Result;
use assize_devnet::{Anvil, AnvilOptions};
use assize_rails::{EvmNode, EvmWallet, RailError, Unavailable, Vault};
use serde_json::json;

use crate::chain::Chain;

const ACCOUNT: [u8; 32] = [7; 32];
const PAYEE: Address = Address::repeat_byte(0xA1);

struct Setup {
    chain: Chain,
    vault: Vault,
    signers: Vec<EvmWallet>,
    wallet: EvmWallet,
}

async fn setup(chain: Chain) -> Result<Setup> {
    let signers = (11..16).map(|seed| chain.wallet(seed)).collect::<Result<Vec<_>>>()?;
    let vault =
        Vault::new(chain.node.clone(), chain.anvil.deploy_vault(chain.token, &addresses(&signers)).await?);
    Ok(Setup { wallet: chain.funded_wallet(1).await?, chain, vault, signers })
}

fn addresses(wallets: &[EvmWallet]) -> Vec<Address> {
    wallets.iter().map(EvmWallet::address).collect()
}

fn signed_by(signers: &[EvmWallet], digest: B256) -> Vec<Vec<u8>> {
    signers.iter().map(|signer| signer.sign_hash(&digest).expect("it signs").as_bytes().to_vec()).collect()
}

fn root_over(payee: Address, total: u128, proof: &[[u8; 32]]) -> [u8; 32] {
    let leaf = keccak256(keccak256((payee, U256::from(total)).abi_encode())).0;
    proof.iter().fold(leaf, |node, &sibling| keccak256([node.min(sibling), node.max(sibling)].concat()).0)
}

#[tokio::test]
async fn a_bond_goes_in_and_out_within_the_gas_budget() -> Result<()> {
    let Setup { chain, vault, signers, wallet } = setup(Chain::start().await?).await?;
    // As deep as a tree of 1,024 payees.
    let proof: Vec<_> = (0..10u8).map(|level| keccak256([level]).0).collect();
    let root = root_over(PAYEE, 300, &proof);
    let signatures = signed_by(&signers[..4], vault.root_digest(1, root));

    let deposit = vault.deposit(&wallet, ACCOUNT, 1000).await?.gas_used;
    let post = vault.post_root(&wallet, 1, root, &signatures).await?.gas_used;
    let claim = vault.claim(&wallet, PAYEE, 300, &proof).await?.gas_used;
    let total = deposit + post + claim;
    println!("gas: approve and deposit {deposit}, post {post}, claim {claim}, total {total}");
    assert!(total < 490_000, "{total}");

    assert_eq!((chain.balance(PAYEE).await?, vault.balance().await?), (300, 700));
    assert_eq!(
        (vault.claimed(PAYEE).await?, vault.total_claimed().await?, vault.sequence().await?),
        (300, 300, 1)
    );
    assert_eq!(
        vault.claim(&wallet, PAYEE, 300, &proof).await,
        Err(RailError::Reverted("NothingToClaim".into()))
    );
    assert_eq!(
        vault.post_root(&wallet, 1, root, &signatures).await,
        Err(RailError::Reverted("StaleSequence".into()))
    );
    Ok(())
}

#[tokio::test]
async fn bad_signatures_neither_count_nor_spoil_good_ones() -> Result<()> {
    let Setup { chain: _running, vault, signers, wallet } = setup(Chain::start().await?).await?;
    let digest = vault.root_digest(3, [1; 32]);
    let mut signatures = signed_by(&signers[..3], digest);
    signatures.extend([signatures[0].clone(), vec![0; 65], vec![1, 2, 3]]);
    signatures.extend(signed_by(std::slice::from_ref(&wallet), digest));
    let refusal = vault.post_root(&wallet, 3, [1; 32], &signatures).await;
    assert_eq!(refusal, Err(RailError::TooFewSignatures { valid: 3, needed: 4 }));

    signatures.extend(signed_by(&signers[4..], digest));
    signatures.reverse();
    vault.post_root(&wallet, 3, [1; 32], &signatures).await?;
    assert_eq!(vault.sequence().await?, 3);
    Ok(())
}

#[tokio::test]
async fn only_final_deposits_are_reported() -> Result<()> {
    let Setup { chain, vault, wallet, .. } = setup(Chain::start().await?).await?;
    let amounts = async |from_id, max| -> Result<Vec<(u64, u128)>> {
        Ok(vault
            .final_deposits(from_id, max)
            .await?
            .iter()
            .map(|deposit| (deposit.id, deposit.amount))
            .collect())
    };
    vault.deposit(&wallet, ACCOUNT, 10).await?;
    vault.deposit(&wallet, ACCOUNT, 20).await?;
    chain.finalize_a_later_second().await?;
    // The deposit shares its second with the finalized block, which is still an earlier one.
    chain.anvil.rpc("anvil_setBlockTimestampInterval", json!([0])).await?;
    chain.anvil.mine(3).await?;
    assert_eq!(vault.deposit(&wallet, ACCOUNT, 30).await?.id, 2);
    assert_eq!(amounts(0, 10).await?, [(0, 10), (1, 20)]);

    chain.anvil.rpc("anvil_removeBlockTimestampInterval", json!([])).await?;
    chain.anvil.rpc("anvil_reorg", json!([1, []])).await?;
    vault.deposit(&wallet, ACCOUNT, 25).await?;
    chain.finalize_a_later_second().await?;
    assert_eq!(amounts(1, 10).await?, [(1, 20), (2, 25)]);
    assert_eq!(amounts(0, 1).await?, [(0, 10)]);
    assert_eq!(amounts(3, 10).await?, []);
    assert_eq!(vault.final_deposits(0, 1).await?[0].account, ACCOUNT);
    Ok(())
}

#[tokio::test]
async fn tasks_share_a_wallet_on_a_moving_chain() -> Result<()> {
    let Setup { chain, vault, wallet, .. } =
        setup(Chain::on(Anvil::start(AnvilOptions::ticking()).await?).await?).await?;
    let tasks = [1, 2, 4].map(|amount| {
        let (vault, wallet) = (vault.clone(), wallet.clone());
        tokio::spawn(async move { vault.deposit(&wallet, ACCOUNT, amount).await })
    });
    for task in tasks {
        task.await??;
    }
    chain.finalize_a_later_second().await?;
    assert_eq!(vault.final_deposits(0, 10).await?.iter().map(|deposit| deposit.amount).sum::<u128>(), 7);
    Ok(())
}

#[tokio::test]
async fn a_change_of_signers_shows_once_it_is_final() -> Result<()> {
    let Setup { chain, vault, signers, wallet } = setup(Chain::start().await?).await?;
    assert_eq!(vault.final_signers().await?, None);
    chain.finalize_a_later_second().await?;

    let successors = addresses(&signers[1..]);
    let signatures = signed_by(&signers, vault.change_digest(1, &successors));
    vault.change_signers(&wallet, 1, &successors, &signatures).await?;
    let before = vault.final_signers().await?.expect("the deployment is final");
    assert_eq!((before.generation, before.signers), (0, addresses(&signers)));

    chain.finalize_a_later_second().await?;
    let after = vault.final_signers().await?.expect("the change is final");
    assert_eq!((after.generation, after.signers), (1, successors));
    Ok(())
}

#[tokio::test]
async fn a_wrong_chain_or_address_is_an_error_and_not_an_empty_vault() -> Result<()> {
    let Setup { chain, vault, wallet, .. } = setup(Chain::start().await?).await?;
    let elsewhere = Vault::new(EvmNode::new(&chain.anvil.url().parse()?, 1)?, vault.address());
    let wrong_chain = elsewhere.final_deposits(0, 1).await;
    assert!(matches!(wrong_chain, Err(RailError::Unavailable(Unavailable::WrongChain { .. }))));

    let nowhere = Vault::new(chain.node.clone(), PAYEE);
    assert!(nowhere.final_deposits(0, 1).await.unwrap_err().to_string().contains("no contract at"));
    assert!(nowhere.claim(&wallet, PAYEE, 1, &[]).await.unwrap_err().to_string().contains("no contract at"));
    Ok(())
}
