//! An address's token transfers, for whoever audits it.

use alloy::eips::BlockId;
use alloy::primitives::Address;
use alloy::rpc::types::{Filter, Log};
use alloy::sol_types::SolEvent;
use assize_wire::Hash;

use super::abi::{Transfer, decimalsCall, to_amount};
use crate::{EvmNode, History, Movement, RailError, Unavailable};

impl EvmNode {
    pub async fn token_decimals(&self, token: Address) -> Result<u8, RailError> {
        self.check_chain().await?;
        self.view(token, decimalsCall {}, BlockId::latest()).await
    }

    /// From `first_block` to the finalized one. Transfers of nothing, and to oneself, are left out.
    pub async fn token_history(
        &self,
        token: Address,
        holder: Address,
        first_block: u64,
    ) -> Result<History, RailError> {
        self.check_chain().await?;
        let last_block = self.finalized().await?.number;
        let transfers = Filter::new().address(token).event_signature(Transfer::SIGNATURE_HASH);
        Ok(History {
            received: self.movements(transfers.clone().topic2(holder), first_block, last_block).await?,
            sent: self.movements(transfers.topic1(holder), first_block, last_block).await?,
        })
    }

    async fn movements(&self, filter: Filter, mut first: u64, last: u64) -> Result<Vec<Movement>, RailError> {
        let (mut movements, mut span) = (Vec::new(), last.saturating_sub(first));
        while first <= last {
            let end = last.min(first + span);
            let range = filter.clone().from_block(first).to_block(end);
            match self.request::<Vec<Log>>("eth_getLogs", (range,)).await {
                Ok(logs) => {
                    for log in &logs {
                        movements.extend(movement(log)?);
                    }
                    first = end + 1;
                }
                // Providers cap the range, and each words its refusal differently.
                Err(
                    Unavailable::Rpc { .. } | Unavailable::RateLimited | Unavailable::HttpStatus(400 | 413),
                ) if span > 0 => span /= 2,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(movements)
    }
}

fn movement(log: &Log) -> Result<Option<Movement>, RailError> {
    let transfer = Transfer::decode_log_data(log.data()).map_err(|_| Unavailable::Junk)?;
    let (tx, block) = log.transaction_hash.zip(log.block_number).ok_or(Unavailable::Junk)?;
    let amount = to_amount(transfer.value)?;
    Ok((amount > 0 && transfer.from != transfer.to).then_some(Movement { tx: Hash(tx.0), block, amount }))
}
