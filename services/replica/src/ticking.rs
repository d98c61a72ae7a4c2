//! Sending ticks, and taking commands to carry in them.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use assize_client::now;
use assize_court::command::Command;
use assize_court::replica::{Circumstances, Relay, TickPlan, plan_tick};
use assize_court::verified::Verified;
use assize_store::StoreError;
use assize_wire::{Signed, Wire};
use tokio::time::{Instant, sleep, timeout};

use crate::{Core, RETRY_AFTER, Replica, Result, Trouble, note};

/// How long a tick that has a receipt may take to show in this replica's log before it is sent again.
const RESEND_AFTER: Duration = Duration::from_secs(1);

impl Replica {
    pub(crate) async fn tick(self: Arc<Self>) {
        let (mut trouble, mut resend_at) = (Trouble::default(), Instant::now());
        loop {
            let outcome = self.tick_once(&mut resend_at).await;
            trouble.note("ticking", &outcome);
            match outcome {
                Ok(idle) => drop(timeout(idle, self.news.notified()).await),
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }

    /// Gives how long there is nothing to do, unless news comes.
    async fn tick_once(&self, resend_at: &mut Instant) -> Result<Duration> {
        let mut guard = self.core.lock().await;
        let Core { appender, head, cosigned_size, last_tick, relay, facts, registry, .. } = &mut *guard;
        let spent = appender.read(|view| relay.sweep(view, head.size, *cosigned_size)).await?;
        if !spent.is_empty() {
            self.store.delete_notes(note::RELAYED, &spent).await?;
        }
        let (secrets, cosigned_size) = (&self.secrets, *cosigned_size);
        let circumstances = Circumstances {
            secrets,
            now: now(),
            cosigned_size,
            last_tick: last_tick.as_ref(),
            relay,
            facts,
            registry,
        };
        match appender.read(|view| plan_tick(view, &circumstances)).await? {
            TickPlan::Wait(time) => {
                return Ok((UNIX_EPOCH + Duration::from_secs(time))
                    .duration_since(SystemTime::now())
                    .unwrap_or_default());
            }
            TickPlan::Resend if Instant::now() < *resend_at => return Ok(*resend_at - Instant::now()),
            TickPlan::Resend => {}
            TickPlan::New(tick) => {
                self.store.put_note(note::LAST_TICK, &[], &tick.encode()).await?;
                *last_tick = Some(*tick);
            }
        }
        let tick = last_tick.clone();
        drop(guard);
        if let Some(tick) = tick {
            self.court.submit(&tick, None).await?;
        }
        *resend_at = Instant::now() + RESEND_AFTER;
        Ok(RESEND_AFTER)
    }

    /// Stores a command durably, to carry it until the cosigned log shows it applied or its phase over.
    pub(crate) async fn relay(&self, signed: &Signed<Command>) -> Result<()> {
        let bytes = signed.encode();
        let command = Verified::decode_carried(&bytes)?;
        let mut core = self.core.lock().await;
        let size = core.head.size;
        let slot = match core.appender.read(|view| Relay::check(view, size, &command)).await {
            Err(StoreError::Refused(refusal)) => match self.store.find_command(command.id()).await? {
                Some((entry, _)) if entry < core.cosigned_size => return Ok(()),
                // It is applied, but in a tail that may yet be given up.
                Some(_) => Relay::slot(&command)?,
                None => return Err(refusal.into()),
            },
            checked => checked?,
        };
        self.store.put_note(note::RELAYED, &slot, &bytes).await?;
        core.relay.hold(slot, command);
        Ok(())
    }
}
