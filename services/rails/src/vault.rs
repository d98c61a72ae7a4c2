//! The client of the `BondVault` contract.

use std::collections::BTreeMap;

use alloy::eips::BlockId;
use alloy::primitives::{Address, B256, Bytes, Signature, TxKind, U256};
use alloy::sol_types::{SolCall, SolConstructor, SolEvent};
use assize_contracts::BondVault;
use assize_court::payout::{Claim, VaultDomain};
use assize_protocol::authorities::supermajority_of;
use assize_protocol::payment::EvmAddress;
use assize_wire::Hash;

use crate::evm::abi::{allowanceCall, approveCall, to_amount};
use crate::{EvmNode, EvmWallet, Mined, RailError, Unavailable};

/// Keeps one call far below the gas that providers allow a view.
const LARGEST_PAGE: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deposit {
    pub id: u64,
    pub account: [u8; 32],
    /// What the vault received.
    pub amount: u128,
    pub timestamp: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deposited {
    /// A reorg can still change it.
    pub id: u64,
    pub amount: u128,
    /// The approval and the deposit together.
    pub gas_used: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignerSet {
    pub generation: u64,
    pub signers: Vec<Address>,
    /// When the set took office.
    pub timestamp: u64,
}

#[derive(Clone)]
pub struct Vault {
    node: EvmNode,
    address: Address,
}

impl Vault {
    pub fn new(node: EvmNode, address: Address) -> Self {
        Self { node, address }
    }

    /// Deploys a new vault. Its block need not be final yet.
    pub async fn deploy(
        wallet: &EvmWallet,
        token: Address,
        signers: Vec<Address>,
    ) -> Result<Self, RailError> {
        let arguments = BondVault::constructorCall { token_: token, signers }.abi_encode();
        let code = [&BondVault::BYTECODE[..], &arguments].concat();
        let receipt = wallet.take_turn().await.send(TxKind::Create, 0, code).await?;
        Ok(Self::new(wallet.node().clone(), receipt.contract_address.ok_or(Unavailable::Junk)?))
    }

    pub fn address(&self) -> Address {
        self.address
    }

    /// What a signer signs for [`Self::post_root`].
    pub fn root_digest(&self, sequence: u64, root: [u8; 32]) -> B256 {
        self.signing().root_digest(sequence, &Hash(root)).0.into()
    }

    /// What a signer signs for [`Self::change_signers`].
    pub fn change_digest(&self, generation: u64, signers: &[Address]) -> B256 {
        let signers: Vec<_> = signers.iter().map(|signer| EvmAddress(signer.0.0)).collect();
        self.signing().signer_change_digest(generation, &signers).0.into()
    }

    pub async fn token(&self) -> Result<Address, RailError> {
        self.view(BondVault::tokenCall).await
    }

    pub async fn balance(&self) -> Result<u128, RailError> {
        self.node.token_balance(self.token().await?, self.address).await
    }

    pub async fn total_claimed(&self) -> Result<u128, RailError> {
        to_amount(self.view(BondVault::totalClaimedCall).await?)
    }

    pub async fn claimed(&self, payee: Address) -> Result<u128, RailError> {
        to_amount(self.view(BondVault::claimedCall { payee }).await?)
    }

    /// The sequence number of the posted root, or 0 if there is none.
    pub async fn sequence(&self) -> Result<u64, RailError> {
        self.view(BondVault::sequenceCall).await
    }

    /// The final deposits from `from_id` on, without gaps: at most `max`, and never more than 1,000.
    pub async fn final_deposits(&self, from_id: u64, max: usize) -> Result<Vec<Deposit>, RailError> {
        let (final_before, newest) = self.finality().await?;
        let call =
            BondVault::depositsCall { fromId: U256::from(from_id), limit: U256::from(max.min(LARGEST_PAGE)) };
        let page = self.node.view(self.address, call, newest).await?;
        let deposits = page.into_iter().zip(from_id..).map(|(stored, id)| Deposit {
            id,
            account: stored.account.0,
            amount: stored.amount,
            timestamp: stored.timestamp,
        });
        Ok(deposits.take_while(|deposit| deposit.timestamp < final_before).collect())
    }

    /// The set in office at the newest block, final or not.
    pub async fn current_signers(&self) -> Result<SignerSet, RailError> {
        let set = self.view(BondVault::currentSignersCall).await?;
        Ok(SignerSet { generation: set.generation, signers: set.signers, timestamp: set.timestamp })
    }

    /// The newest set whose appointment is final. `None` until the vault's deployment is.
    pub async fn final_signers(&self) -> Result<Option<SignerSet>, RailError> {
        let (final_before, newest) = self.finality().await?;
        let current = self.node.view(self.address, BondVault::generationCall, newest).await?;
        for generation in (0..=current).rev() {
            let set =
                self.node.view(self.address, BondVault::signersOfCall { wanted: generation }, newest).await?;
            if set.timestamp < final_before {
                return Ok(Some(SignerSet { generation, signers: set.signers, timestamp: set.timestamp }));
            }
        }
        Ok(None)
    }

    /// Approves exactly `amount` if the allowance is short, then deposits it for `account`.
    pub async fn deposit(
        &self,
        wallet: &EvmWallet,
        account: [u8; 32],
        amount: u128,
    ) -> Result<Deposited, RailError> {
        self.check_wallet(wallet)?;
        let turn = wallet.take_turn().await;
        let (token, holder, spender) = (self.token().await?, wallet.address(), self.address);
        wallet.ensure_holds(token, amount).await?;

        let amount = U256::from(amount);
        let allowance = self.node.view(token, allowanceCall { holder, spender }, BlockId::latest()).await?;
        let mut gas_used = 0;
        if allowance < amount {
            // Some tokens, USDT among them, change an allowance only from zero or to it.
            let reset = (!allowance.is_zero()).then_some(U256::ZERO);
            for value in reset.into_iter().chain([amount]) {
                gas_used += turn.send(token, 0, approveCall { spender, value }.abi_encode()).await?.gas_used;
            }
        }

        let call = BondVault::depositCall { account: account.into(), amount };
        let receipt = turn.send(self.address, 0, call.abi_encode()).await?;
        let mut own_logs = receipt.logs.iter().filter(|log| log.address == self.address);
        let event =
            own_logs.find_map(|log| BondVault::Deposited::decode_log(log).ok()).ok_or(Unavailable::Junk)?;
        Ok(Deposited {
            id: event.id.saturating_to(),
            amount: event.amount,
            gas_used: gas_used + receipt.gas_used,
        })
    }

    /// Takes signatures in any order, and passes over repeated, malformed and foreign ones.
    pub async fn post_root(
        &self,
        wallet: &EvmWallet,
        sequence: u64,
        root: [u8; 32],
        signatures: &[impl AsRef<[u8]>],
    ) -> Result<Mined, RailError> {
        let signatures = self.select_signatures(self.root_digest(sequence, root), signatures).await?;
        self.send(wallet, BondVault::postRootCall { newSequence: sequence, newRoot: root.into(), signatures })
            .await
    }

    /// Treats signatures as [`Self::post_root`] does.
    pub async fn change_signers(
        &self,
        wallet: &EvmWallet,
        generation: u64,
        signers: &[Address],
        signatures: &[impl AsRef<[u8]>],
    ) -> Result<Mined, RailError> {
        let signatures = self.select_signatures(self.change_digest(generation, signers), signatures).await?;
        let call =
            BondVault::changeSignersCall { newGeneration: generation, signers: signers.to_vec(), signatures };
        self.send(wallet, call).await
    }

    /// `wallet` pays the gas, and `payee` gets whatever part of `total` it has not had yet.
    pub async fn claim(
        &self,
        wallet: &EvmWallet,
        payee: Address,
        total: u128,
        proof: &[[u8; 32]],
    ) -> Result<Mined, RailError> {
        let proof = proof.iter().map(B256::from).collect();
        self.send(wallet, BondVault::claimCall { payee, total: U256::from(total), proof }).await
    }

    /// Posts the claim's root unless the vault has it, and pays the payee.
    pub async fn redeem(&self, wallet: &EvmWallet, claim: &Claim) -> Result<Mined, RailError> {
        let (root, mut gas_used) = (&claim.root, 0);
        if self.sequence().await? < root.sequence {
            let signatures: Vec<_> = root.signatures.iter().map(|signature| signature.0).collect();
            gas_used = self.post_root(wallet, root.sequence, root.tree.root.0, &signatures).await?.gas_used;
        }
        let proof: Vec<_> = claim.proof.iter().map(|hash| hash.0).collect();
        let paid = self.claim(wallet, claim.payee.0.into(), claim.total.units(), &proof).await?;
        Ok(Mined { gas_used: gas_used + paid.gas_used, ..paid })
    }

    /// The time before which everything stored in the vault is final, and the block to read it at.
    ///
    /// Blocks can share a timestamp, so only a strictly earlier one proves an earlier block. Naming the
    /// newest block by hash stops a lagging server behind the same URL from answering for a dead fork.
    async fn finality(&self) -> Result<(u64, BlockId), Unavailable> {
        self.node.check_chain().await?;
        let finalized = self.node.finalized().await?;
        let newest = self.node.latest().await?;
        if newest.number < finalized.number {
            return Err(Unavailable::Behind);
        }
        Ok((finalized.timestamp, BlockId::hash(newest.hash)))
    }

    /// Just enough signatures by current signers, in the ascending order that the contract demands.
    async fn select_signatures(
        &self,
        digest: B256,
        given: &[impl AsRef<[u8]>],
    ) -> Result<Vec<Bytes>, RailError> {
        let signers = self.current_signers().await?.signers;
        let needed = supermajority_of(signers.len());
        let by_signer: BTreeMap<Address, Bytes> = given
            .iter()
            .filter_map(|bytes| {
                // The contract refuses the high-s twin of a signature, and a v other than 27 or 28.
                let signature = Signature::from_raw(bytes.as_ref()).ok()?.normalized_s();
                Some((signature.recover_address_from_prehash(&digest).ok()?, signature.as_bytes().into()))
            })
            .filter(|(signer, _)| signers.contains(signer))
            .collect();
        if by_signer.len() < needed {
            return Err(RailError::TooFewSignatures { valid: by_signer.len(), needed });
        }
        Ok(by_signer.into_values().take(needed).collect())
    }

    fn signing(&self) -> VaultDomain {
        VaultDomain { chain_id: self.node.chain_id(), address: EvmAddress(self.address.into()) }
    }

    async fn view<C: SolCall>(&self, call: C) -> Result<C::Return, RailError> {
        self.node.check_chain().await?;
        self.node.view(self.address, call, BlockId::latest()).await
    }

    async fn send(&self, wallet: &EvmWallet, call: impl SolCall) -> Result<Mined, RailError> {
        self.check_wallet(wallet)?;
        // A call to an address without code would succeed and do nothing.
        self.token().await?;
        wallet.send(self.address, 0, call.abi_encode()).await
    }

    fn check_wallet(&self, wallet: &EvmWallet) -> Result<(), RailError> {
        let (theirs, ours) = (wallet.node().chain_id(), self.node.chain_id());
        if theirs != ours {
            return Err(RailError::Invalid(format!(
                "the wallet is on chain {theirs}, and the vault on chain {ours}"
            )));
        }
        Ok(())
    }
}
