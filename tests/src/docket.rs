//! Many seated cases, made by the real state machine. The court's key admits them without a purchase.

use anyhow::{Context, Result};
use assize_client::random;
use assize_court::ballot::SeatId;
use assize_court::case::{Category, Phase};
use assize_court::command::{Action, Admission, Command, Filing};
use assize_court::tally::Choice;
use assize_devnet::NetworkOptions;
use assize_protocol::CaseId;
use assize_wire::{Bytes, Hash, Keypair, PublicKey, Signed};
use futures::{StreamExt, TryStreamExt, stream};

use crate::Scene;

/// Few enough for the replicas to follow within the development network's patience.
const WAVE: usize = 1_000;
const AT_ONCE: usize = 64;

pub struct SeatedCase {
    pub id: CaseId,
    pub jurors: Vec<Keypair>,
}

/// No deadline falls due during a benchmark, and a busy machine is not taken for an outage.
pub fn unhurried(options: &mut NetworkOptions) {
    let parameters = &mut options.parameters;
    (parameters.review_window, parameters.opening_window, parameters.appeal_window) =
        (86_400, 86_400, 86_400);
    (options.timing.outage_step, options.timing.overlay_lifetime) = (900, 300);
    options.timing.epoch = options.timing.epoch.max(3_600);
}

impl Scene {
    /// Each is against an agent of its own, so each verdict changes a standing.
    pub async fn seat_cases(&self, count: usize) -> Result<Vec<SeatedCase>> {
        let (network, client) = (&self.network, &self.network.client);
        let (court, bond) = (network.cast.court(0).key, client.genesis().parameters.report_bond);
        network.deposit(self.buyer.public(), bond.checked_mul(count as u64).context("overflow")?).await?;
        let admit = async |_| {
            let filing = Filing {
                agent: PublicKey(random()),
                bond,
                category: Category::Other,
                evidence: Hash(random()),
            };
            let filing = Bytes::of(&client.sign(&self.buyer.key, Action::File(filing)));
            let admission = Admission {
                filing,
                findings: Hash(random()),
                payment_mark: Hash(random()),
                acknowledged: true,
            };
            client
                .submit(&client.sign(&court, Action::Admit(admission)), None)
                .await?
                .filed_case()
                .context("no case")
        };
        let seat = async |id| {
            let file = network.reach(id, 0, Phase::Review).await?;
            anyhow::Ok(SeatedCase { id, jurors: self.seats(&file) })
        };
        let mut cases = Vec::new();
        while cases.len() < count {
            let wave = stream::iter(0..WAVE.min(count - cases.len()));
            let ids: Vec<_> = wave.map(admit).buffer_unordered(AT_ONCE).try_collect().await?;
            network.reach(*ids.iter().max().context("no case")?, 0, Phase::Review).await?;
            cases
                .extend(stream::iter(ids).map(seat).buffer_unordered(AT_ONCE).try_collect::<Vec<_>>().await?);
        }
        Ok(cases)
    }

    pub fn seat_id(&self, case: CaseId, juror: &Keypair) -> SeatId {
        SeatId { network: self.network.client.network(), case, round: 0, juror: juror.public() }
    }

    /// Every seat's ballot with its five shares, seat by seat, so that no two neighbours share a case.
    pub fn ballots(&self, cases: &[SeatedCase]) -> Vec<Signed<Command>> {
        let (client, lineage) = (&self.network.client, self.network.client.lineage());
        let seats: Vec<_> = (0..7)
            .flat_map(|seat| {
                cases.iter().map(move |case| (self.seat_id(case.id, &case.jurors[seat]), &case.jurors[seat]))
            })
            .collect();
        let cast = |(seat, key): &(SeatId, &Keypair)| {
            let (ballot, _) = seat
                .cast(key, Choice::Harm, None, lineage.current(), random())
                .expect("the share keys are sound");
            client.sign(key, Action::Ballot(ballot))
        };
        crate::in_parallel(&seats, cast)
    }
}
