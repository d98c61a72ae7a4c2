//! A replica's tick, and the clock that the ticks make.

use assize_protocol::{Seconds, Timestamp};
use assize_wire::PublicKey;

use super::{Draft, Step, ensure};
use crate::Refusal;
use crate::command::Tick;
use crate::event::Event;
use crate::records::LastTick;
use crate::tables::{CHARTER, TICKS};
use crate::verified::Verified;

/// The latest time that a quorum of `times` have passed by at most `spread`. With that bound, a
/// court cannot pair one fresh tick with old ones that it held back.
fn agreed_time(mut times: Vec<Timestamp>, quorum: usize, spread: Seconds) -> Option<Timestamp> {
    times.sort_unstable();
    times.windows(quorum).rev().find(|run| run[quorum - 1] - run[0] <= spread).map(|run| run[0])
}

impl Draft<'_> {
    pub(super) fn tick(&mut self, signer: PublicKey, tick: &Tick, relayed: &[Verified]) -> Step {
        let authorities = self.authorities()?;
        let replica =
            &authorities.replicas[authorities.replica_position(&signer).ok_or(Refusal::NotAReplica)?];
        ensure(tick.sequence > TICKS.get(self, signer)?.unwrap_or_default().sequence, Refusal::StaleTick)?;
        self.put(TICKS, signer, &LastTick { sequence: tick.sequence, time: tick.time, entry: self.index });

        // These apply before the clock moves, so no deadline can pass over a ballot that a quorum holds.
        for command in relayed.iter().filter(|command| command.action().is_relayable()) {
            self.attempt(|draft| {
                draft.events.push(Event::Relayed { command: command.id() });
                draft.apply(command)
            })?;
        }
        for release in &tick.shares {
            self.attempt(|draft| draft.release(signer, release))?;
        }
        if let Some(signature) = &tick.payout {
            self.attempt(|draft| draft.sign_payout(replica, signature))?;
        }
        self.attempt(|draft| draft.report(signer, &tick.facts))?;
        if let Some(declaration) = &tick.declaration {
            self.attempt(|draft| draft.declare(signer, declaration))?;
        }
        if let Some(snapshot) = &tick.snapshot {
            self.attempt(|draft| draft.sign_snapshot(signer, snapshot))?;
        }
        self.move_clock()
    }

    fn move_clock(&mut self) -> Step {
        let (authorities, outage_step) = (self.authorities()?, CHARTER.load(self, ())?.timing.outage_step);
        TICKS.preload(self, authorities.replica_keys())?;
        let ticks = authorities.replica_keys().filter_map(|key| TICKS.get(self, key).transpose());
        let times = ticks.map(|tick| tick.map(|tick| tick.time)).collect::<Result<_, _>>()?;
        let time = agreed_time(times, authorities.quorum(), outage_step).unwrap_or_default();
        let seconds = time.saturating_sub(self.globals.clock);
        self.globals.clock += seconds;
        if seconds > outage_step {
            self.globals.outages += seconds;
            self.events.push(Event::Outage { seconds });
        }
        Ok(())
    }
}
