//! Every kind of command, a ballot, a draw, and the first entries of a log.

use assize_court::ballot::{SeatId, unseal_reasons};
use assize_court::case::Category;
use assize_court::command::*;
use assize_court::draw::{Candidate, draw_input, seat_jury};
use assize_court::evidence::{Document, Statement};
use assize_court::memory::MemoryCourt;
use assize_court::parameters::RUBRIC;
use assize_court::records::MemberKind;
use assize_court::replica::CourtStart;
use assize_court::tables::{GLOBALS, POOLS};
use assize_court::tally::{Choice, Verdict};
use assize_court::verified::Verified;
use assize_court::vrf::{VrfProof, vrf_output};
use assize_protocol::Amount;
use assize_protocol::authorities::Handover;
use assize_protocol::declaration::{Contents, Declaration};
use assize_protocol::payment::EvmAddress;
use assize_wire::{Bytes, Cosigned, Hash, Keypair, Tag, Wire};
use serde_json::json;

use crate::cast::*;
use crate::sheet::{Sheet, hex};

const JUROR: u8 = 50;
const STAKE: Amount = Amount::new(50_000_000_000);

fn command(cast: &Cast, action: Action) -> Command {
    let expires_at = (!action.ends_by_itself()).then_some(NOW + 3_600);
    Command { network: cast.network, nonce: Nonce([4; 16]), expires_at, action }
}

fn ballot(sheet: &mut Sheet, cast: &Cast) -> (Ballot, Opening) {
    let (juror, reasons) = (key(JUROR), "The page is blank.".into());
    let seat = SeatId { network: cast.network, case: 1, round: 0, juror: juror.public() };
    let (ballot, sealed) =
        seat.cast(&juror, Choice::Harm, Some(&reasons), &cast.genesis.authorities, [5; 32]).unwrap();
    let (salt, sealed, commitment) = (seat.salt(&juror), sealed.unwrap(), ballot.commitment);
    assert_eq!(sheet.derivation(juror.secret(), "ballot-salt", &seat.encode()), salt.0);
    sheet.hash(Tag::Ballot, &[&seat.encode(), &Choice::Harm.encode(), &salt.0], commitment);
    sheet.hash_step(Tag::BallotShare, &[&seat.encode(), &commitment.0]);
    sheet.hash_step(Tag::BallotReasons, &[&salt.0]);
    assert_eq!(unseal_reasons(&salt, &sealed).as_ref(), Some(&reasons));

    let unseal = |at: usize| cast.replicas[at].shares.unseal(&seat, &commitment, &ballot.shares[at]).unwrap();
    let shares: Vec<_> = (0..5).map(unseal).collect();
    sheet.add("value", "a sealed ballot", json!({
        "ballot": hex(&ballot), "shares": shares, "salt": salt, "reasons": reasons, "sealed_reasons": hex(&sealed),
    }));
    for (positions, expected) in [(&[0, 2, 4][..], "accepted"), (&[0, 2], "wrong_opening")] {
        let held: Vec<_> = positions.iter().map(|&at| (at, shares[at])).collect();
        let opening = seat.rebuild(&commitment, &held, held.len()).ok_or("wrong_opening");
        sheet.check(
            "open that ballot from some shares",
            json!({ "positions": positions }),
            opening,
            expected,
        );
    }
    (ballot, seat.open(&commitment, salt).unwrap())
}

fn draw(sheet: &mut Sheet, cast: &Cast) -> VrfProof {
    let (pool, beacon, vrf) = (Hash([1; 32]), Hash([2; 32]), &cast.court.vrf);
    let input = draw_input(&cast.network, (1, 0), &pool, &beacon);
    sheet.hash(Tag::DrawInput, &[&cast.network.0, &1u64.to_be_bytes(), &[0], &pool.0, &beacon.0], input);
    let proof = vrf.prove(&input);
    for (input, expected) in [(input, "accepted"), (beacon, "bad_draw")] {
        let inputs = json!({ "key": Hash(vrf.public()), "input": input, "proof": proof });
        sheet.check(
            "verify a VRF proof",
            inputs,
            vrf_output(&vrf.public(), &input.0, &proof).ok_or("bad_draw"),
            expected,
        );
    }
    let output = vrf_output(&vrf.public(), &input.0, &proof).unwrap();
    let candidates = [(60, "a"), (61, "a"), (62, "b"), (63, "c")].map(|(seed, operator)| Candidate {
        member: key(seed).public(),
        operator: operator.into(),
        stake: STAKE,
    });
    let mut ranked = candidates
        .clone()
        .map(|Candidate { member, operator, .. }| {
            let first = sheet.hash_step(Tag::OperatorRank, &[&output, operator.as_bytes()]);
            (first, sheet.hash_step(Tag::MemberRank, &[&output, &member.0]), member)
        })
        .to_vec();
    ranked.sort();
    ranked.dedup_by_key(|(operator, ..)| *operator);
    let seats = seat_jury(&output, &candidates, 3);
    assert_eq!(seats, ranked.iter().map(|(.., member)| *member).collect::<Vec<_>>());
    let candidates = candidates.each_ref().map(hex);
    sheet.add(
        "value",
        "seat three jurors",
        json!({ "output": Bytes(output.into()), "candidates": candidates, "seats": seats }),
    );
    proof
}

/// A deposit, a member's admission and its stake, among commands that the rules refuse.
fn log(sheet: &mut Sheet, cast: &Cast, admission: Action) {
    let (mut court, juror) = (MemoryCourt::new(&cast.genesis).unwrap(), key(JUROR));
    let mut apply = |signer: &Keypair, command: Command, expected| {
        let signed = signer.sign(command);
        let outcome = court.apply(&Verified::new(signed.clone()).unwrap()).map_err(|refusal| refusal.code());
        let entry = outcome.as_ref().ok().map(|outcome| Bytes(outcome.bytes.clone()));
        let inputs =
            json!({ "command": hex(&signed), "entry": entry, "checkpoint": hex(&court.checkpoint()) });
        sheet.check("apply the next command", inputs, outcome, expected);
    };
    let facts = vec![Fact::Deposit { id: 0, account: juror.public(), amount: STAKE }];
    let tick =
        command(cast, Action::Tick(Box::new(Tick { sequence: 1, facts, time: NOW, ..Tick::default() })));
    let stake = command(cast, Action::Stake { amount: STAKE });
    cast.replica_keys(4).iter().for_each(|replica| apply(replica, tick.clone(), "accepted"));
    apply(&cast.replicas[0].key, tick.clone(), "stale_tick");
    apply(&juror, tick, "not_a_replica");
    apply(&juror, stake.clone(), "not_a_member");
    apply(&juror, command(cast, admission), "accepted");
    apply(&juror, Command { network: Hash::ZERO, ..stake.clone() }, "wrong_network");
    apply(&juror, Command { expires_at: Some(NOW), ..stake.clone() }, "expired");
    apply(&juror, Command { expires_at: None, ..stake.clone() }, "expiry_required");
    apply(&juror, stake.clone(), "accepted");
    apply(&juror, stake, "already_applied");

    let pool = GLOBALS.load(court.state(), ()).unwrap().pool;
    let (pages, page) = (
        POOLS.load(court.state(), pool).unwrap(),
        Candidate { member: juror.public(), operator: "a".into(), stake: STAKE },
    );
    sheet.hash(Tag::PoolPage, &[&vec![page].encode()], pages[0]);
    sheet.hash(Tag::Pool, &[&pages.encode()], pool);
    sheet.signed("checkpoint", &cast.court.key, court.checkpoint());
}

pub fn sheet(cast: &Cast) -> Sheet {
    let (mut sheet, network, juror, agent) =
        (Sheet::default(), cast.network, key(JUROR), cast.operator.agent(0).key());
    let (authorities, replicas) = (&cast.genesis.authorities, cast.replica_keys(4));
    sheet.hash(Tag::Rubric, &[RUBRIC.as_bytes()], cast.genesis.parameters.rubric);
    let statement =
        Document::Statement(Statement { salt: [1; 32], text: "It arrived.".into(), exhibits: Vec::new() });
    let (document, case, amount) = (statement.digest(), 1, STAKE);
    sheet.hash(Tag::Document, &[&statement.encode()], document);
    sheet.signed("read token", &juror, ReadToken { network, expires_at: NOW + 300 });
    sheet.signed("court start", &cast.court.key, CourtStart { network, time: NOW });
    let member = NewMember { key: juror.public(), operator: "a".into(), kind: MemberKind::ServerAttestor };
    let proposal = Proposal {
        network,
        nonce: Nonce([4; 16]),
        expires_at: NOW + 3_600,
        decision: Decision::AdmitMembers(vec![member]),
    };
    let admission =
        Action::Govern(Box::new(sheet.cosigned("proposal", &cast.governors, proposal, |signed| {
            authorities.governance.approves(signed)
        })));
    let ((ballot, opening), proof, snapshot) =
        (ballot(&mut sheet, cast), draw(&mut sheet, cast), cast.roster().snapshot);

    let filing = Action::File(Filing {
        agent: agent.public(),
        bond: amount,
        category: Category::Misdelivery,
        evidence: document,
    });
    let claim = Action::ClaimRefund { case, document };
    let carried = |signer: &Keypair, action: &Action| hex(&signer.sign(command(cast, action.clone())));
    let handover =
        Handover { network, generation: 1, authorities: authorities.clone(), vault_signatures: Vec::new() };
    let declaration = Declaration {
        network,
        epoch: 1,
        replica: replicas[0].public(),
        contents: Contents::default().digest(),
    };
    let payout = cast.replicas[0].vault.sign(&cast.genesis.charter.vault.domain().root_digest(1, &document));
    let tick = Tick {
        sequence: 2,
        relayed: vec![carried(&juror, &Action::Open(opening))],
        shares: vec![Release { case, round: 0, shares: vec![None] }],
        payout: Some(PayoutSignature { sequence: 1, signature: payout }),
        facts: vec![
            Fact::Beacon { time: NOW, randao: Hash([2; 32]) },
            Fact::VaultSigners(authorities.vault_signers()),
        ],
        declaration: Some(Cosigned::by(declaration, &replicas[..3])),
        snapshot: Some(replicas[0].sign(snapshot.body().clone())),
        time: NOW,
    };
    let admitted = Admission {
        filing: carried(&juror, &filing),
        findings: document,
        payment_mark: Hash([3; 32]),
        acknowledged: true,
    };
    let commands = [
        ("admit", &cast.court.key, Action::Admit(admitted)),
        (
            "confirm_refund",
            &cast.court.key,
            Action::ConfirmRefund { claim: carried(&agent, &claim), refund_mark: None },
        ),
        ("advance", &cast.court.key, Action::Advance { case, proof: Some(proof) }),
        ("file", &juror, filing),
        ("add_document", &agent, Action::AddDocument { case, document }),
        ("settle", &agent, Action::Settle { case, terms: document }),
        ("claim_refund", &agent, claim),
        ("appeal", &agent, Action::Appeal { case, bond: amount, grounds: document }),
        ("abandon", &agent, Action::Abandon { case }),
        (
            "revoke_self",
            &agent,
            Action::RevokeSelf { epoch: 1, registration: Box::new(snapshot.prove(&agent.public()).unwrap()) },
        ),
        ("ballot", &juror, Action::Ballot(ballot)),
        ("open", &juror, Action::Open(opening)),
        (
            "rule",
            &key(20),
            Action::Rule(Ruling { case, round: 0, verdict: Verdict::Warning, reasons: document }),
        ),
        ("stake", &juror, Action::Stake { amount }),
        ("set_voting_key", &juror, Action::SetVotingKey { key: Some(key(51).public()) }),
        ("pause", &juror, Action::Pause),
        ("resume", &juror, Action::Resume),
        ("leave", &juror, Action::Leave),
        ("unstake", &juror, Action::Unstake),
        ("withdraw", &juror, Action::Withdraw { to: EvmAddress([0x22; 20]), amount }),
        ("fund_treasury", &juror, Action::FundTreasury { amount }),
        ("govern", &juror, admission.clone()),
        (
            "hand_over",
            &juror,
            Action::HandOver(Box::new(Cosigned::by(handover, replicas.iter().chain(&cast.governors)))),
        ),
        ("tick", &replicas[0], Action::Tick(Box::new(tick))),
    ];
    let signed = commands.map(|(name, signer, action)| {
        sheet.signed(&format!("command {name}"), signer, command(cast, action))
    });
    sheet.hash(Tag::CommandId, &[&signed[0].signer().0, &signed[0].digest().0], command_id(&signed[0]));
    log(&mut sheet, cast, admission);
    sheet
}
