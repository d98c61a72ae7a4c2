//! Acknowledging registrations, spreading them, and storing what other replicas declare.

use std::cmp::Ordering;
use std::sync::Arc;

use assize_client::now;
use assize_client::replica::{GetContents, GetRegistrations, Register};
use assize_court::Refusal;
use assize_court::tables::GLOBALS;
use assize_credential::registration::{Checked, Registration, RegistrationError, RegistrationReceipt};
use assize_protocol::authorities::Replica as Peer;
use assize_protocol::declaration::{Contents, Declaration, RegistrationRequest};
use assize_protocol::handshake::FRESHNESS_WINDOW;
use assize_wire::{Endorsement, Hash, Signed};
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::{Replica, ReplicaError, Result};

impl Replica {
    /// Signs for a registration once it is stored durably.
    pub(crate) async fn acknowledge(&self, signed: Signed<Registration>) -> Result<Endorsement> {
        let (lineage, held) = (self.court.lineage(), self.store.tenure(&signed.body().agent()).await?);
        // A mint's retired key admits no new agent. Those that it did admit can still change their listing.
        let mints = lineage.generations().rev().take(if held.is_some() { usize::MAX } else { 1 });
        let checked = Checked::new(signed, lineage.network(), mints.map(|keys| &keys.mint.key))?;
        held.map(|held| checked.check_against(&held)).transpose()?;
        match self.store.hold_registration(&checked).await? {
            Ordering::Less => return Err(RegistrationError::Superseded.into()),
            Ordering::Equal => {}
            Ordering::Greater => self.gossip(checked.signed()),
        }
        let receipt =
            RegistrationReceipt { network: lineage.network(), registration: checked.signed().digest() };
        Ok(self.secrets.key.sign(receipt).endorsement)
    }

    /// Once, without waiting. A peer that misses it gets the registration with the next declaration.
    fn gossip(&self, registration: &Signed<Registration>) {
        let call = Arc::new(Register { registration: registration.clone() });
        for peer in self.peers() {
            let call = call.clone();
            tokio::spawn(async move { drop(peer.call(&*call).await) });
        }
    }

    /// Signs another replica's declaration once everything in it is checked and stored.
    pub(crate) async fn store_declaration(&self, signed: &Signed<Declaration>) -> Result<Endorsement> {
        let (lineage, declaration) = (self.court.lineage(), signed.body());
        let declarer = lineage.current().replicas.iter().find(|peer| peer.key == declaration.replica);
        let declarer = declarer.filter(|peer| signed.is_by(&peer.key)).ok_or(Refusal::NotAReplica)?;
        if declaration.network != lineage.network() {
            return Err(Refusal::WrongNetwork.into());
        }
        // One for each replica and epoch, and only for the epochs at hand, bounds what a peer can make us store.
        let epoch = self.core.lock().await.appender.read(|view| GLOBALS.load(view, ())).await?.epoch;
        if !(epoch + 1..=epoch + 2).contains(&declaration.epoch) {
            return Err(Refusal::NotDue.into());
        }
        let contents = self.gather_contents(declaration, std::slice::from_ref(declarer)).await?;
        if !self.store.put_contents(declaration.epoch, &declaration.replica, &contents, false).await? {
            return Err(Refusal::AlreadyApplied.into());
        }
        Ok(self.secrets.key.endorse(&signed.digest()))
    }

    /// A declaration's contents, once every registration in them is stored here. What was fetched is
    /// kept, so a call that fails leaves less for the next.
    pub(crate) async fn gather_contents(
        &self,
        declaration: &Declaration,
        holders: &[Peer],
    ) -> Result<Contents> {
        let stored = self.store.contents(declaration.epoch, &declaration.replica).await?;
        let mut known = stored.into_iter().chain([Contents::default()]);
        if let Some(contents) = known.find(|contents| contents.digest() == declaration.contents) {
            return Ok(contents);
        }
        let contents = self.fetch_contents(declaration, holders).await?;
        for digests in contents.0.chunks(RegistrationRequest::MAX_REGISTRATIONS) {
            self.fetch_registrations(self.store.retain_registrations(digests).await?, holders).await?;
        }
        Ok(contents)
    }

    async fn fetch_contents(&self, declaration: &Declaration, holders: &[Peer]) -> Result<Contents> {
        let call = GetContents { epoch: declaration.epoch, replica: declaration.replica };
        let mut answers: FuturesUnordered<_> = holders
            .iter()
            .map(|holder| (self.court.replica_connections().at(&holder.url), &call))
            .map(|(holder, call)| async move { holder.call(call).await })
            .collect();
        while let Some(answer) = answers.next().await {
            let contents = answer.ok().flatten().unwrap_or_default();
            if contents.0.len() <= Contents::MAX_REGISTRATIONS && contents.digest() == declaration.contents {
                return Ok(contents);
            }
        }
        Err(ReplicaError::NotSupplied("the contents of a declaration"))
    }

    async fn fetch_registrations(&self, mut missing: Vec<Hash>, holders: &[Peer]) -> Result<()> {
        if missing.is_empty() {
            return Ok(());
        }
        let (lineage, network) = (self.court.lineage(), self.store.network());
        let mut answers = FuturesUnordered::new();
        for holder in holders {
            let request = RegistrationRequest {
                network,
                holder: holder.key,
                time: now(),
                registrations: missing.clone(),
            };
            let (call, holder) = (
                GetRegistrations { request: self.secrets.key.sign(request) },
                self.court.replica_connections().at(&holder.url),
            );
            answers.push(async move { holder.call(&call).await });
        }
        while let Some(answer) = answers.next().await {
            let mut found = Vec::new();
            for signed in answer.unwrap_or_default().into_iter().take(RegistrationRequest::MAX_REGISTRATIONS)
            {
                let Some(position) = missing.iter().position(|digest| *digest == signed.digest()) else {
                    continue;
                };
                // The declarer may have acknowledged it before the mint's key changed.
                let mints = lineage.generations().rev().map(|keys| &keys.mint.key);
                if let Ok(checked) = Checked::new(signed, network, mints) {
                    missing.swap_remove(position);
                    found.push(checked);
                }
            }
            // Held as pending too, in case this declaration is not among the first quorum.
            for checked in &found {
                self.store.hold_registration(checked).await?;
            }
            self.store.put_registrations(&found).await?;
            if missing.is_empty() {
                return Ok(());
            }
        }
        Err(ReplicaError::NotSupplied("a sound registration that a declaration names"))
    }

    pub(crate) async fn supply_registrations(
        &self,
        signed: &Signed<RegistrationRequest>,
    ) -> Result<Vec<Signed<Registration>>> {
        const LIMIT: usize = RegistrationRequest::MAX_REGISTRATIONS;
        let RegistrationRequest { network, holder, time, registrations } = signed.body();
        if self.court.lineage().current().replica_position(&signed.signer()).is_none() || !signed.is_valid() {
            return Err(Refusal::NotAReplica.into());
        }
        if (*network, *holder) != (self.store.network(), self.secrets.key.public()) {
            return Err(Refusal::WrongNetwork.into());
        }
        if time.abs_diff(now()) > FRESHNESS_WINDOW {
            return Err(Refusal::Expired.into());
        }
        if registrations.len() > LIMIT {
            return Err(Refusal::TooLarge("registrations in a request", LIMIT).into());
        }
        Ok(self.store.registrations(registrations).await?)
    }
}
