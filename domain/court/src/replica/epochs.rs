//! What a replica has to do for the registry, and what it then has to tell the court.

use assize_protocol::declaration::Declaration;
use assize_protocol::snapshot::SnapshotBody;
use assize_wire::{Cosigned, PublicKey, Signed};

use crate::records::{Cutoff, Globals};
use crate::state::{Halt, View};
use crate::tables::{AUTHORITIES, CUTOFFS, GLOBALS};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RegistryNews {
    pub declaration: Option<Cosigned<Declaration>>,
    /// The latest snapshot that the replica has built.
    pub snapshot: Option<Signed<SnapshotBody>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum EpochDuty {
    Build {
        epoch: u64,
        cutoff: Cutoff,
    },
    /// Have a quorum store the registrations that no snapshot has covered.
    Declare {
        epoch: u64,
    },
}

impl RegistryNews {
    /// The parts that the rules would take from `replica` now.
    pub(super) fn awaited(
        &self,
        view: &dyn View,
        globals: &Globals,
        replica: &PublicKey,
    ) -> Result<Self, Halt> {
        let (mut awaited, authorities) = (Self::default(), AUTHORITIES.load(view, globals.generation)?);
        if let Some(signed) = &self.declaration
            && globals.takes_declaration(view, &authorities, replica, signed)?
        {
            awaited.declaration = Some(signed.clone());
        }
        if let Some(signed) = &self.snapshot
            && globals.takes_snapshot(view, replica, signed)?
        {
            awaited.snapshot = Some(signed.clone());
        }
        Ok(awaited)
    }

    /// A replica builds every epoch in turn, also those that began without it.
    pub fn next_duty(
        &self,
        view: &dyn View,
        replica: &PublicKey,
        cosigned_size: u64,
    ) -> Result<Option<EpochDuty>, Halt> {
        let epoch = self.snapshot.as_ref().map_or(0, |built| built.body().epoch) + 1;
        // A cutoff that is not cosigned can be taken back, and a replica signs one snapshot an epoch.
        if let Some(cutoff) = CUTOFFS.get(view, epoch)? {
            return Ok((cutoff.entry < cosigned_size).then_some(EpochDuty::Build { epoch, cutoff }));
        }
        let globals = GLOBALS.load(view, ())?;
        let must_declare = AUTHORITIES.load(view, globals.generation)?.replica_position(replica).is_some()
            && globals.awaits_declaration(view, replica)?
            && self.awaited(view, &globals, replica)?.declaration.is_none();
        Ok(must_declare.then_some(EpochDuty::Declare { epoch: globals.epoch + 1 }))
    }
}
