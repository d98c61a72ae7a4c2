//! The chain's randomness, which seeds the draw of a panel.

use crate::evm::node::Header;
use crate::{EvmNode, Unavailable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Beacon {
    pub number: u64,
    pub prev_randao: [u8; 32],
}

impl EvmNode {
    /// The first block at or after `timestamp`, in Unix seconds. `None` until that block is final.
    pub async fn final_beacon(&self, timestamp: u64) -> Result<Option<Beacon>, Unavailable> {
        self.check_chain().await?;
        let mut earliest = self.finalized().await?;
        if earliest.timestamp < timestamp {
            return Ok(None);
        }

        // The answer lies in `lowest..=earliest.number`. Strides back from the tip double until one
        // overshoots, and then the range halves, so the search stays clear of old, pruned history.
        let (mut lowest, mut stride) = (0, 1u64);
        while lowest < earliest.number {
            let middle = lowest.midpoint(earliest.number);
            let probe = self.final_header(middle.max(earliest.number.saturating_sub(stride))).await?;
            if probe.timestamp >= timestamp {
                earliest = probe;
                stride = stride.saturating_mul(2);
            } else {
                lowest = probe.number + 1;
            }
        }
        let prev_randao = earliest.mix_hash.ok_or(Unavailable::Junk)?.0;
        Ok(Some(Beacon { number: earliest.number, prev_randao }))
    }

    async fn final_header(&self, number: u64) -> Result<Header, Unavailable> {
        self.header(number.into()).await?.ok_or(Unavailable::Pruned)
    }
}
