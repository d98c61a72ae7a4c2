//! One verdict, with all that is needed to check it offline.

use assize_court::case::Forum;
use assize_court::event::{CaseEvent, Event};
use assize_court::genesis::Genesis;
use assize_court::log::{Entry, Inclusion};
use assize_court::tally::Verdict;
use assize_protocol::authorities::Handover;
use assize_protocol::overlay::EmergencyOverlay;
use assize_protocol::{CaseId, NetworkId, Timestamp};
use assize_wire::{Cosigned, PublicKey, Wire};
use serde::Serialize;

use crate::{AuditError, check_signatures};

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Certificate {
    pub genesis: Genesis,
    /// Up to the generation that signed the overlay.
    pub handovers: Vec<Cosigned<Handover>>,
    pub overlay: Cosigned<EmergencyOverlay>,
    pub case: CaseId,
    pub decision: Inclusion,
    /// The entry that made the case final, if one has.
    pub closing: Option<Inclusion>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Certified {
    pub case: CaseId,
    pub agent: PublicKey,
    pub round: u8,
    pub forum: Forum,
    pub verdict: Verdict,
    pub decided_at: Timestamp,
    /// If not, an appeal may since have changed the verdict.
    pub is_final: bool,
}

/// The events of one case in an entry, each with its round.
fn events_of(entry: &Entry, id: CaseId) -> impl Iterator<Item = (u8, &CaseEvent)> {
    entry.events.iter().filter_map(move |event| match event {
        Event::Case { case, round, what } if *case == id => Some((*round, what)),
        _ => None,
    })
}

impl Certificate {
    /// The indexes of the case's last decision and of its closing, among the entries about it.
    pub fn entries_to_prove(case: CaseId, timeline: &[Entry]) -> Option<(u64, Option<u64>)> {
        let last = |wanted: fn(&CaseEvent) -> bool| {
            timeline
                .iter()
                .rfind(|entry| events_of(entry, case).any(|(_, what)| wanted(what)))
                .map(|entry| entry.index)
        };
        Some((
            last(|what| matches!(what, CaseEvent::Decided { .. }))?,
            last(|what| matches!(what, CaseEvent::Closed { .. })),
        ))
    }

    pub fn verify(&self, network: NetworkId) -> Result<Certified, AuditError> {
        let mut lineage = self.genesis.lineage();
        if lineage.network() != network {
            return Err(AuditError::OtherNetwork(lineage.network()));
        }
        self.handovers.iter().try_for_each(|handover| lineage.extend(handover))?;
        let overlay = self.overlay.body();
        if (overlay.checkpoint.network, overlay.generation) != (network, lineage.generation()) {
            return Err(AuditError::OtherCheckpoint);
        }
        check_signatures(&self.overlay, lineage.current())?;

        let proven =
            |inclusion: &Inclusion| inclusion.verify(&overlay.checkpoint).ok_or(AuditError::NotProven);
        let (case, decision, is_final) = (self.case, proven(&self.decision)?, self.closing.is_some());
        let certified = events_of(&decision, case).find_map(|(round, what)| match *what {
            CaseEvent::Decided { agent, forum, verdict } => {
                Some(Certified { case, agent, round, forum, verdict, decided_at: decision.time, is_final })
            }
            _ => None,
        });
        let certified = certified.ok_or(AuditError::NotProven)?;
        // A first verdict that an appeal overturned must not pass as final.
        let upholds = |(_, what): (u8, &CaseEvent)| matches!(what, CaseEvent::Closed { verdict, .. } if *verdict == Some(certified.verdict));
        match &self.closing {
            Some(closing) if !events_of(&proven(closing)?, case).any(upholds) => Err(AuditError::NotProven),
            _ => Ok(certified),
        }
    }
}
