//! The checks on a report's evidence.

use assize_court::evidence::{Document, Exhibit, Report, Statement};
use assize_court::findings::*;
use assize_protocol::handshake::{CounterpartyChallenge, Handshake, respond};
use assize_protocol::keys::AgentSeed;
use assize_protocol::payment::{Address, PayerProof, PaymentCommitment, Rail, TxReference};
use assize_protocol::purchase::*;
use assize_protocol::snapshot::{AgentEntry, Snapshot, SnapshotBody};
use assize_protocol::standing::FeedPosition;

use crate::harness::*;

const RAIL: Rail = Rail::Usdc { chain_id: 1, token: EvmAddress([3; 20]) };

/// A sound report of a misdelivery, which each test spoils.
struct Scene {
    report: Report,
    accusation: Accusation,
    network: Hash,
    snapshot: Option<SnapshotBody>,
    rails: Vec<Rail>,
}

impl Scene {
    fn new() -> Self {
        let (network, time, price) = (digest(1), 1_000, Amount::new(5));
        let (seed, recipient) = (AgentSeed([9; 32].into()), Address::Evm(EvmAddress([4; 20])));
        let (agent, reporter) = (seed.key().public(), public(REPORTER));
        let entry = AgentEntry::new(agent, Vec::new(), vec![recipient.clone()]);
        let snapshot = Snapshot::build(network, 0, FeedPosition::START, vec![entry]);
        let capability = "translate".into();
        let challenge = CounterpartyChallenge {
            network,
            counterparty: reporter,
            capability,
            nonce: [1; 32],
            epoch: 0,
            time,
        };
        let (transcript, challenge) = (challenge.transcript(), key(REPORTER).sign(challenge));
        let (response, session) = respond(&seed, network, &challenge, time).unwrap();
        let handshake = Handshake { challenge, response, registration: snapshot.prove(&agent).unwrap() };

        let terms = "one page".into();
        let quote = Quote {
            network,
            transcript,
            terms,
            price,
            rail: RAIL,
            recipient: recipient.clone(),
            deliver_within: 100,
        };
        let offer = Offer { handshake, quote: session.sign(quote) };
        let reference = TxReference::Evm { tx: digest(2), log: 0, block: 1 };
        let request = key(REPORTER).sign(ServiceRequest {
            network,
            quote: offer.quote.digest(),
            payment: PaymentCommitment { rail: RAIL, reference, amount: price, recipient },
            payer_proof: PayerProof::EvmAuthorization,
            refund_address: None,
            content: Bytes::default(),
            time,
        });
        let acknowledgement =
            Some(session.sign(Acknowledgement { network, request: request.digest(), time }));
        let delivery =
            ServiceDelivery { network, request: request.digest(), content: content_digest(&[]), time };
        let delivered = Some(Delivered { delivery: session.sign(delivery), content: Bytes::default() });
        let statement = Statement { salt: [2; 32], text: "the page is blank".into(), exhibits: Vec::new() };
        Self {
            report: Report { purchase: Purchase { offer, request, acknowledgement, delivered }, statement },
            accusation: Accusation { reporter, agent, category: Category::Misdelivery },
            network,
            snapshot: Some(snapshot.body().clone()),
            rails: vec![RAIL],
        }
    }

    fn faults(&self) -> Vec<String> {
        codes(examine_messages(
            &self.report,
            self.accusation,
            self.network,
            self.snapshot.as_ref(),
            &self.rails,
        ))
    }
}

fn codes(findings: Vec<Finding>) -> Vec<String> {
    let faults = findings.into_iter().filter(|finding| finding.status != Status::Passed);
    faults.map(|finding| finding.code.unwrap().to_string()).collect()
}

#[test]
fn each_fault_has_its_own_finding_and_hides_no_other() {
    type Spoiler = fn(&mut Scene);
    let spoilers: [(&str, Spoiler); 10] = [
        ("wrong_network", |scene| scene.network = Hash::ZERO),
        ("bad_handshake", |scene| scene.snapshot = None),
        ("wrong_agent", |scene| scene.accusation.agent = public(STRANGER)),
        ("not_the_buyer", |scene| scene.accusation.reporter = public(STRANGER)),
        ("bad_quote", |scene| scene.report.purchase.offer.quote.endorsement.signature.0[0] ^= 1),
        ("unknown_rail", |scene| scene.rails = vec![Rail::Monero]),
        ("bad_request", |scene| scene.report.purchase.request.endorsement.signature.0[0] ^= 1),
        ("bad_acknowledgement", |scene| {
            scene.report.purchase.acknowledgement.as_mut().unwrap().endorsement.signer = public(STRANGER)
        }),
        ("bad_delivery", |scene| scene.report.purchase.delivered.as_mut().unwrap().content.0.push(1)),
        ("wrong_category", |scene| scene.accusation.category = Category::NonDelivery),
    ];
    let mut all = Scene::new();
    assert!(all.faults().is_empty());
    for (code, spoil) in spoilers {
        let mut one = Scene::new();
        spoil(&mut one);
        spoil(&mut all);
        assert_eq!(one.faults(), [code]);
    }
    assert_eq!(all.faults(), spoilers.map(|(code, _)| code));
}

#[test]
fn a_non_delivery_waits_for_the_quoted_deadline_and_no_report_passes_the_filing_limit() {
    let report = Scene::new().report;
    let table = [
        (Category::NonDelivery, Some(1_010), 1_109, Some("deadline_not_reached")),
        (Category::NonDelivery, Some(1_010), 1_110, None),
        (Category::Misdelivery, Some(1_010), 1_010, None),
        (Category::Other, Some(1_010), 1_510, None),
        (Category::Other, Some(1_010), 1_511, Some("filed_too_late")),
        (Category::Other, None, 1_010, Some("payment_time_unknown")),
    ];
    for (category, paid_at, now, code) in table {
        assert_eq!(codes(examine_times(&report, category, paid_at, now, 500)), code.as_slice());
    }
    assert_eq!(examine_times(&report, Category::Other, None, 0, 500)[0].status, Status::Unknown);
}

#[test]
fn a_document_has_at_most_32_exhibits_and_8_mebibytes() {
    let parse = |count, bytes| {
        let exhibit =
            Exhibit { name: "log".into(), media_type: "text/plain".into(), content: Bytes(vec![0; bytes]) };
        let statement = Statement { exhibits: vec![exhibit; count], ..Scene::new().report.statement };
        Document::parse(&Document::Statement(statement).encode()).err().map(|refusal| refusal.code())
    };
    assert_eq!([parse(32, 1), parse(33, 1), parse(1, 8 << 20)], [None, Some("too_large"), Some("too_large")]);
}
