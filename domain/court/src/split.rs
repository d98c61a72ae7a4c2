//! A split view with all that it takes to check it offline, from the network id alone.

use assize_protocol::NetworkId;
use assize_protocol::authorities::{Handover, Lineage};
use assize_protocol::transparency::{SplitView, SplitViewError};
use assize_wire::{Cosigned, PublicKey, Wire};

use crate::genesis::Genesis;

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct SplitViewProof {
    pub genesis: Genesis,
    pub handovers: Vec<Cosigned<Handover>>,
    pub split: SplitView,
}

impl SplitViewProof {
    pub fn new(genesis: &Genesis, lineage: &Lineage, split: SplitView) -> Self {
        Self { genesis: genesis.clone(), handovers: lineage.handovers().to_vec(), split }
    }

    /// Gives the replicas that signed the one view and the other.
    pub fn check(&self, network: NetworkId) -> Result<[Vec<PublicKey>; 2], SplitViewError> {
        let mut lineage = self.genesis.lineage();
        if lineage.network() != network {
            return Err(SplitViewError::WrongNetwork);
        }
        for handover in &self.handovers {
            lineage.extend(handover).map_err(|_| SplitViewError::BadHandover)?;
        }
        self.split.check(&lineage)
    }
}
