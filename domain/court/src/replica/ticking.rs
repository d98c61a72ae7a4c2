//! When a replica ticks, and what the tick says.

use assize_protocol::Timestamp;
use assize_wire::Signed;

use super::{RegistryNews, Relay};
use crate::ballot::SeatId;
use crate::case::RoundId;
use crate::command::{Action, Command, Fact, Nonce, PayoutSignature, Release, Tick};
use crate::genesis::Timing;
use crate::records::Globals;
use crate::secrets::ReplicaSecrets;
use crate::state::{Halt, Scan};
use crate::tables::*;

/// How many beacons a replica looks up at a time, oldest first.
const BEACONS_AT_ONCE: usize = 24;

/// What the court waits to learn from the chains.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ChainQuestions {
    pub next_deposit: u64,
    pub beacons: Vec<Timestamp>,
    pub vault_signers: bool,
}

impl ChainQuestions {
    pub fn read(view: &impl Scan) -> Result<Self, Halt> {
        let globals = GLOBALS.load(view, ())?;
        Ok(Self {
            next_deposit: globals.deposits,
            beacons: BEACONS_WANTED
                .after(view, None, BEACONS_AT_ONCE)?
                .into_iter()
                .map(|(time, ())| time)
                .collect(),
            vault_signers: HANDOVERS.get(view, globals.generation + 1)?.is_some(),
        })
    }
}

/// What a replica knows beside its copy of the state.
pub struct Circumstances<'a> {
    pub secrets: &'a ReplicaSecrets,
    /// By the replica's own clock.
    pub now: Timestamp,
    /// The size of the longest prefix of its log that a quorum has signed.
    pub cosigned_size: u64,
    /// The last tick that it signed.
    pub last_tick: Option<&'a Signed<Command>>,
    pub relay: &'a Relay,
    /// What its own chain nodes show as final.
    pub facts: &'a [Fact],
    pub registry: &'a RegistryNews,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TickPlan {
    /// Store this durably as the last tick, then send it.
    New(Box<Signed<Command>>),
    /// The last tick is not in the log: send it again.
    Resend,
    /// Nothing to say before this time, unless the log, the cosigned size or the facts change.
    Wait(Timestamp),
}

pub fn plan_tick(view: &impl Scan, replica: &Circumstances<'_>) -> Result<TickPlan, Halt> {
    let Circumstances { secrets, now, cosigned_size, relay, .. } = *replica;
    let globals = GLOBALS.load(view, ())?;
    let Timing { tick_interval: interval, skew, .. } = CHARTER.load(view, ())?.timing;
    if AUTHORITIES.load(view, globals.generation)?.replica_position(&secrets.key.public()).is_none() {
        return Ok(TickPlan::Wait(now + interval));
    }

    // One tick at a time, or a court could save them up and then run the clock fast.
    let logged = TICKS.get(view, secrets.key.public())?.unwrap_or_default();
    if let Some(Action::Tick(last)) = replica.last_tick.map(|signed| &signed.body().action)
        && last.sequence > logged.sequence
    {
        return Ok(TickPlan::Resend);
    }
    if logged.sequence > 0 && logged.entry >= cosigned_size {
        return Ok(TickPlan::Wait(now + interval));
    }

    let shares = due_shares(view, &globals, replica)?;
    let mut facts = Fact::awaited(replica.facts, view, &globals)?;
    facts.truncate(Tick::MAX_FACTS);
    let reported = REPORTS.get(view, secrets.key.public())?.unwrap_or_default();
    let payout = payout_signature(view, replica)?;
    let RegistryNews { declaration, snapshot } =
        replica.registry.awaited(view, &globals, &secrets.key.public())?;
    let backlog = relay.count() > Tick::MAX_RELAYED;
    let passed = (logged.time.saturating_sub(globals.outages), u64::MAX);
    let next_deadline =
        DUE.after(view, Some(passed), 1)?.first().map(|((due, _), ())| globals.timestamp_of(*due));
    let next_tick = logged.time.saturating_add(interval).min(next_deadline.unwrap_or(u64::MAX));
    let has_news = !shares.is_empty()
        || facts != Fact::awaited(&reported, view, &globals)?
        || payout.is_some()
        || declaration.is_some()
        || snapshot.is_some();
    // A clock that ran ahead and was set right must not keep the replica silent until that time comes.
    let was_ahead = logged.time > now.saturating_add(skew);
    if now < next_tick && !has_news && !backlog && !was_ahead {
        return Ok(TickPlan::Wait(next_tick));
    }

    // Its time vouches that it holds nothing more, so with a backlog that time stands still.
    let time = if backlog { logged.time.min(now) } else { now };
    let tick = Tick {
        sequence: logged.sequence + 1,
        relayed: relay.cargo(Tick::MAX_RELAYED),
        shares,
        payout,
        facts,
        declaration,
        snapshot,
        time,
    };
    let command = Command {
        network: globals.network,
        nonce: Nonce([0; 16]),
        expires_at: None,
        action: Action::Tick(Box::new(tick)),
    };
    Ok(TickPlan::New(Box::new(secrets.key.sign(command))))
}

fn due_shares(
    view: &impl Scan,
    globals: &Globals,
    replica: &Circumstances<'_>,
) -> Result<Vec<Release>, Halt> {
    let me = replica.secrets.key.public();
    let mut rounds = OPENINGS.after(view, None, usize::MAX)?;
    rounds.retain(|(_, released)| released.iter().all(|sent| sent.replica != me));
    ROUNDS.preload(view, rounds.iter().map(|(id, _)| *id))?;

    let mut due = Vec::new();
    for (id, _) in rounds {
        let round = ROUNDS.load(view, id)?;
        // Until the end of review is cosigned, the court could take it back, having seen the ballots.
        let is_safe = round.review_ended.is_some_and(|entry| entry < replica.cosigned_size);
        if let Some(position) =
            AUTHORITIES.load(view, round.generation)?.replica_position(&me).filter(|_| is_safe)
        {
            due.push((id, round.seats, position));
        }
        if due.len() == Tick::MAX_RELEASES {
            break;
        }
    }
    let seats_of = |id: RoundId, count: usize| (0..count as u8).map(move |seat| (id, seat));
    SEALED_SHARES.preload(view, due.iter().flat_map(|(id, seats, _)| seats_of(*id, seats.len())))?;

    let releases = due.into_iter().map(|((case, round), seats, position)| {
        let shares = seats.iter().zip(seats_of((case, round), seats.len())).map(|(seat, key)| {
            let Some(commitment) = seat.commitment() else { return Ok(None) };
            let id = SeatId { network: globals.network, case, round, juror: seat.key };
            Ok(replica.secrets.shares.unseal(&id, &commitment, &SEALED_SHARES.load(view, key)?[position]))
        });
        Ok(Release { case, round, shares: shares.collect::<Result<_, Halt>>()? })
    });
    releases.collect()
}

fn payout_signature(view: &impl Scan, replica: &Circumstances<'_>) -> Result<Option<PayoutSignature>, Halt> {
    let (key, vault) = (&replica.secrets.vault, CHARTER.load(view, ())?.vault);
    let root = PAYOUTS.load(view, ())?.collecting;
    let root =
        root.filter(|root| root.entry < replica.cosigned_size && !root.signers.contains(&key.address()));
    Ok(root.map(|root| PayoutSignature {
        sequence: root.sequence,
        signature: key.sign(&vault.domain().root_digest(root.sequence, &root.tree.root)),
    }))
}
