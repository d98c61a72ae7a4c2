//! Search by capability.

use assize_client::replica::{Search, SearchPage};
use assize_court::tables::AGENTS;

use crate::http::page_size;
use crate::{Replica, Result};

impl Replica {
    /// Goes by the standings of now, so a verdict or an appeal shows without waiting for an epoch. It
    /// looks at no more agents than the limit, so a page costs the same however many are delisted.
    pub(crate) async fn search(
        &self,
        Search { capability, epoch, after, limit }: Search,
    ) -> Result<SearchPage> {
        let limit = page_size(limit, Search::MAX_LIMIT)?;
        let mut providers = self.store.providers(epoch, &capability, after, limit + 1).await?;
        let next = (providers.len() > limit).then(|| providers[limit - 1]);
        providers.truncate(limit);
        let listed = self.store.read(|view| {
            AGENTS.preload(view, providers.iter().copied())?;
            let mut listed = Vec::new();
            for &agent in &providers {
                listed.extend(
                    AGENTS.get(view, agent)?.unwrap_or_default().standing().is_listed().then_some(agent),
                );
            }
            Ok(listed)
        });
        Ok(SearchPage { agents: self.store.prove_agents(epoch, &listed.await?).await?, next })
    }
}
