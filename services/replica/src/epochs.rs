//! Declaring at each cutoff, and building each epoch's snapshot.

use std::collections::BTreeSet;
use std::sync::Arc;

use assize_client::replica::StoreDeclaration;
use assize_court::records::Cutoff;
use assize_court::replica::EpochDuty;
use assize_court::tables::FEED;
use assize_credential::registration::enrolment;
use assize_protocol::declaration::Declaration;
use assize_protocol::roster::{Enrolment, Standings};
use assize_protocol::snapshot::SnapshotBody;
use assize_store::StoreError;
use assize_wire::Cosigned;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::{Core, RETRY_AFTER, Replica, ReplicaError, Result, Trouble};

const ROWS_AT_ONCE: usize = 10_000;

impl Replica {
    pub(crate) async fn keep_registry(self: Arc<Self>) {
        let mut trouble = Trouble::default();
        loop {
            let outcome = self.do_next_duty().await;
            trouble.note("keeping the registry", &outcome);
            match outcome {
                Ok(true) => self.news.notify_one(),
                Ok(false) => self.log_grew.notified().await,
                Err(_) => tokio::time::sleep(RETRY_AFTER).await,
            }
        }
    }

    /// Gives whether there was one.
    async fn do_next_duty(&self) -> Result<bool> {
        let (key, mut core) = (&self.secrets.key, self.core.lock().await);
        let Core { appender, registry, cosigned_size, .. } = &mut *core;
        let duty = appender.read(|view| registry.next_duty(view, &key.public(), *cosigned_size)).await?;
        drop(core);
        match duty {
            Some(EpochDuty::Declare { epoch }) => {
                let declaration = self.declare(epoch).await?;
                self.core.lock().await.registry.declaration = Some(declaration);
            }
            Some(EpochDuty::Build { epoch, cutoff }) => {
                let snapshot = key.sign(self.build(epoch, &cutoff).await?);
                self.core.lock().await.registry.snapshot = Some(snapshot);
            }
            None => return Ok(false),
        }
        Ok(true)
    }

    async fn declare(&self, epoch: u64) -> Result<Cosigned<Declaration>> {
        let (key, lineage) = (&self.secrets.key, self.court.lineage());
        // Peers store one declaration for each replica and epoch, so a second try must be the same.
        let contents = match self.store.contents(epoch, &key.public()).await? {
            Some(contents) => contents,
            None => self.store.retain_pending().await?,
        };
        self.store.put_contents(epoch, &key.public(), &contents, false).await?;
        let declaration = Declaration {
            network: lineage.network(),
            epoch,
            replica: key.public(),
            contents: contents.digest(),
        };

        let (call, mut cosigned) =
            (StoreDeclaration { declaration: key.sign(declaration) }, Cosigned::by(declaration, [key]));
        let mut answers = FuturesUnordered::new();
        for peer in self.peers() {
            let call = call.clone();
            // In tasks of their own, so that peers past the quorum store the contents too.
            answers.push(tokio::spawn(async move { peer.call(&call).await }));
        }
        while let Some(answer) = answers.next().await {
            cosigned.signatures.extend(
                answer.ok().and_then(Result::ok).filter(|signed| signed.covers(&call.declaration.digest())),
            );
            if lineage.current().has_quorum(&cosigned) {
                return Ok(cosigned);
            }
        }
        Err(ReplicaError::NotSupplied("enough signatures for this replica's declaration"))
    }

    async fn build(&self, epoch: u64, cutoff: &Cutoff) -> Result<SnapshotBody> {
        // A commit whose answer was lost went through.
        if let Some((body, _)) = self.store.last_snapshot().await?.filter(|(body, _)| body.epoch >= epoch) {
            return Ok(body);
        }
        let (added, standings) = (self.declared_enrolments(cutoff).await?, self.standings_at(cutoff).await?);
        let body = self.store.add_snapshot(&self.secrets.key, epoch, added, standings).await?;
        tracing::debug!(epoch, agents = body.agents, snapshot = %body.digest(), "built a snapshot");
        Ok(body)
    }

    async fn declared_enrolments(&self, cutoff: &Cutoff) -> Result<Vec<Enrolment>> {
        // After a handover, retired replicas may be the only ones that hold the contents.
        let (lineage, me) = (self.court.lineage(), self.secrets.key.public());
        let holders: Vec<_> = lineage.every_replica().filter(|peer| peer.key != me).cloned().collect();
        let mut union = BTreeSet::new();
        for declaration in &cutoff.declarations {
            let contents = self.gather_contents(declaration, &holders).await?;
            self.store.put_contents(declaration.epoch, &declaration.replica, &contents, true).await?;
            union.extend(contents.0);
        }
        let (union, mut enrolments) = (Vec::from_iter(union), Vec::new());
        for digests in union.chunks(ROWS_AT_ONCE) {
            enrolments.extend(self.store.registrations(digests).await?.iter().map(enrolment));
        }
        if enrolments.len() != union.len() {
            return Err(StoreError::Damaged("a declared registration is missing".into()).into());
        }
        Ok(enrolments)
    }

    async fn standings_at(&self, cutoff: &Cutoff) -> Result<Standings> {
        let mut standings = Standings::default();
        for done in (0..cutoff.feed.changes).step_by(ROWS_AT_ONCE) {
            let limit = ROWS_AT_ONCE.min((cutoff.feed.changes - done) as usize);
            let changes = self.store.read(|view| FEED.after(view, Some(done), limit)).await?;
            standings.extend(changes.into_iter().map(|(_, change)| change));
        }
        if standings.position() != cutoff.feed {
            return Err(StoreError::Damaged("the feed does not add up to the cutoff's".into()).into());
        }
        Ok(standings)
    }
}
