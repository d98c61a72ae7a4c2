//! Asking the replica's own chain nodes for the facts that the court waits for.

use std::sync::Arc;
use std::time::Duration;

use assize_court::command::Fact;
use assize_court::genesis::Charter;
use assize_court::replica::ChainQuestions;
use assize_protocol::Amount;
use assize_protocol::payment::EvmAddress;
use assize_rails::{EvmNode, RailError, Vault};
use assize_wire::{Hash, PublicKey};

use crate::{Replica, ReplicaError, Result, Trouble};

/// How many times the chains are asked in one tick interval.
const POLLS_PER_TICK: u32 = 5;

pub(crate) struct Chains {
    vault: Vault,
    beacon: EvmNode,
}

impl Chains {
    pub fn new(charter: &Charter, vault_node: EvmNode, beacon: EvmNode) -> Result<Self> {
        let wanted = (charter.vault.chain_id, charter.beacon_chain_id);
        if (vault_node.chain_id(), beacon.chain_id()) != wanted {
            return Err(ReplicaError::Setup(format!(
                "the vault is on chain {} and the beacon on chain {}",
                wanted.0, wanted.1
            )));
        }
        Ok(Self { vault: Vault::new(vault_node, charter.vault.address.0.into()), beacon })
    }

    async fn vault_facts(&self, questions: &ChainQuestions) -> Result<Vec<Fact>, RailError> {
        let deposits =
            self.vault.final_deposits(questions.next_deposit, Fact::DEPOSIT_WINDOW as usize).await?;
        let mut facts: Vec<_> = deposits
            .into_iter()
            .map(|deposit| {
                // More than the ledger can count cannot be credited, and must not hold up later deposits.
                let amount = Amount::try_from(deposit.amount).unwrap_or_default();
                Fact::Deposit { id: deposit.id, account: PublicKey(deposit.account), amount }
            })
            .collect();
        if questions.vault_signers
            && let Some(set) = self.vault.final_signers().await?
        {
            let mut signers: Vec<_> =
                set.signers.into_iter().map(|signer| EvmAddress(signer.into())).collect();
            signers.sort();
            facts.push(Fact::VaultSigners(signers));
        }
        Ok(facts)
    }

    async fn beacon_facts(&self, questions: &ChainQuestions, known: &[Fact]) -> Result<Vec<Fact>, RailError> {
        let mut facts = Vec::new();
        for &time in &questions.beacons {
            if let Some(fact) =
                known.iter().find(|fact| matches!(fact, Fact::Beacon { time: at, .. } if *at == time))
            {
                facts.push(fact.clone());
                continue;
            }
            // They are in order of time, so if this one is not final, no later one is.
            let Some(beacon) = self.beacon.final_beacon(time).await? else { break };
            facts.push(Fact::Beacon { time, randao: Hash(beacon.prev_randao) });
        }
        Ok(facts)
    }
}

impl Replica {
    pub(crate) async fn watch_chains(self: Arc<Self>, chains: Chains) {
        let pause = Duration::from_secs(self.genesis().charter.timing.tick_interval) / POLLS_PER_TICK;
        let mut trouble = Trouble::default();
        for poll in (0..POLLS_PER_TICK).cycle() {
            trouble.note("reading the chains", &self.poll_chains(&chains, poll == 0).await);
            tokio::time::sleep(pause).await;
        }
    }

    /// Finding a beacon takes many requests, so one that is known is looked up again only when `afresh`.
    /// That is how a node that has been set right takes back a false one.
    async fn poll_chains(&self, chains: &Chains, afresh: bool) -> Result<()> {
        let (questions, known) = {
            let mut core = self.core.lock().await;
            (core.appender.read(ChainQuestions::read).await?, core.facts.clone())
        };
        let trusted = if afresh { &[][..] } else { &known };
        // One chain's node being down does not keep the other's facts back.
        let (beacons, vault) =
            tokio::join!(chains.beacon_facts(&questions, trusted), chains.vault_facts(&questions));
        let facts: Vec<_> = beacons.iter().chain(&vault).flatten().cloned().collect();
        if facts != known {
            self.core.lock().await.facts = facts;
            self.news.notify_one();
        }
        Ok(beacons.and(vault).map(drop)?)
    }
}
