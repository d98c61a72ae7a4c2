//! When a tick has moved the clock, the court signs one advance for each case that is due.

use std::sync::Arc;
use std::time::Duration;

use assize_court::Due;
use assize_court::command::Action;
use assize_court::records::CourtTime;
use assize_court::state::Halt;
use assize_court::tables::{BEACONS, CASES, DUE, GLOBALS, OPENINGS, ROUNDS};
use assize_protocol::CaseId;
use assize_store::Loaded;
use futures::future::join_all;

use crate::{Court, CourtError, Result};

const PAGE: usize = 256;
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(crate) async fn run(court: Arc<Court>) {
    let mut progress = court.progress();
    loop {
        // Only a signing point moves the clock or brings a beacon, shares or new replicas.
        let seen = progress.borrow_and_update().signing_point;
        match sweep(&court).await {
            Ok(0) => drop(progress.wait_for(|now| now.signing_point != seen).await),
            Ok(_) => {}
            Err(error) => {
                tracing::warn!(%error, "cannot advance the cases that are due");
                tokio::time::sleep(RETRY_AFTER).await;
            }
        }
    }
}

/// Gives how many cases moved.
async fn sweep(court: &Court) -> Result<usize> {
    let (mut after, mut advanced) = (None, 0);
    loop {
        let page = court.store.read(|view| due_page(view, after)).await?;
        let ready = page.iter().filter_map(|((_, case), due)| Some(advance(court, *case, (*due)?)));
        for outcome in join_all(ready).await {
            advanced += usize::from(outcome?);
        }
        match page.get(PAGE - 1) {
            Some((last, _)) => after = Some(*last),
            None => return Ok(advanced),
        }
    }
}

type Position = (CourtTime, CaseId);

fn due_page(view: &Loaded, after: Option<Position>) -> Result<Vec<(Position, Option<Due>)>, Halt> {
    let now = GLOBALS.load(view, ())?.now();
    let due: Vec<_> = DUE
        .after(view, after, PAGE)?
        .into_iter()
        .map(|(position, ())| position)
        .take_while(|(time, _)| *time <= now)
        .collect();
    CASES.preload(view, due.iter().map(|(_, case)| *case))?;
    let cases = due.iter().map(|(_, case)| CASES.load(view, *case)).collect::<Result<Vec<_>, _>>()?;

    // Loading these for the whole page at once spares a trip for each case.
    ROUNDS.preload(view, cases.iter().map(|case| case.round_id()))?;
    OPENINGS.preload(view, cases.iter().map(|case| case.round_id()))?;
    let rounds =
        cases.iter().map(|case| ROUNDS.load(view, case.round_id())).collect::<Result<Vec<_>, _>>()?;
    BEACONS.preload(view, rounds.iter().filter_map(|round| Some(round.draw.as_ref()?.beacon_time)))?;
    due.into_iter().zip(&cases).map(|(position, case)| Ok((position, Due::of(view, case)?))).collect()
}

async fn advance(court: &Court, case: CaseId, due: Due) -> Result<bool> {
    let proof = match due {
        Due::Draw { vrf_key, input } => {
            let Some(secrets) = court.keys.iter().find(|secrets| secrets.vrf.public() == vrf_key) else {
                tracing::error!(case, "this node lacks the VRF key that the round was begun under");
                return Ok(false);
            };
            Some(secrets.vrf.prove(&input))
        }
        _ => None,
    };
    match court.write(court.own_command(Action::Advance { case, proof })?, Vec::new()).await {
        Ok(_) => {
            tracing::info!(case, step = ?due, "advanced");
            Ok(true)
        }
        // Another node was first.
        Err(CourtError::Refused(refusal)) => {
            tracing::debug!(case, %refusal, "not advanced");
            Ok(false)
        }
        Err(error) => Err(error),
    }
}
