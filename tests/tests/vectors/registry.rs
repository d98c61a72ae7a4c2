//! From the mint's ceremony to a signed snapshot, and a split view.

use assize_court::split::SplitViewProof;
use assize_credential::ceremony::{Ceremony, Record};
use assize_credential::registration::*;
use assize_credential::submission::{Application, Submission};
use assize_credential::{Blinding, Credential, Payload};
use assize_protocol::authorities::Handover;
use assize_protocol::declaration::{Contents, Declaration, RegistrationRequest};
use assize_protocol::payment::PayerProof;
use assize_protocol::roster::{Roster, Standings};
use assize_protocol::snapshot::{SnapshotBody, SnapshotHeader};
use assize_protocol::standing::{FeedPosition, Standing, StandingChange, revocation_tag};
use assize_protocol::transparency::{Attestation, SplitView, TransparencyLogEntry};
use assize_wire::{Cosigned, Hash, Keypair, Signed, Tag, Wire};
use serde_json::json;

use crate::cast::*;
use crate::sheet::{Sheet, hex};

impl Cast {
    fn credential(&self, agent: u32) -> (Blinding, Credential) {
        let payload =
            Payload { agent_vk: self.operator.agent(agent).key().public(), epoch: 0, nonce: Hash([8; 32]) };
        let blinding = Blinding::new(self.mint.public(), payload, &[agent as u8; 32]).unwrap();
        let credential =
            blinding.finalize(&self.mint.sign(&blinding.blinded_message(), [0; 32]).unwrap()).unwrap();
        (blinding, credential)
    }

    fn registration(&self, agent: u32, sequence: u64, endpoint: &str) -> Signed<Registration> {
        let listing = Listing {
            capabilities: vec!["translate".into()],
            addresses: vec![PAYEE],
            endpoint: endpoint.into(),
        };
        let body = Registration::new(
            self.network,
            sequence,
            self.credential(agent).1,
            listing,
            &self.operator.pseudonym(),
        );
        self.operator.agent(agent).key().sign(body)
    }

    /// Agent 0 has three, of which two share the highest sequence number.
    fn registrations(&self) -> Vec<Signed<Registration>> {
        let listed =
            [(0, 0, ""), (0, 1, "https://a.example"), (0, 1, "https://b.example"), (1, 0, ""), (2, 0, "")];
        listed.map(|(agent, sequence, endpoint)| self.registration(agent, sequence, endpoint)).into()
    }

    pub fn revocation(&self, agent: u32) -> StandingChange {
        let agent = self.operator.agent(agent).key().public();
        StandingChange {
            agent,
            standing: Standing::Revoked,
            is_final: true,
            revoked_by_verdict: true,
            case: Some(1),
        }
    }

    /// Epoch 1, in which agent 2 is revoked.
    pub fn roster(&self) -> Roster {
        let mut standings = Standings::default();
        standings.extend([self.revocation(2)]);
        Roster::build(
            self.network,
            1,
            Vec::new(),
            self.registrations().iter().map(enrolment).collect(),
            &standings,
        )
    }
}

fn mint(sheet: &mut Sheet, cast: &Cast) {
    let (mint, pseudonym) = (cast.mint.public(), cast.operator.pseudonym());
    sheet.hash(Tag::MintKey, &[&mint.encode()], mint.fingerprint());
    let (software, note, protection) =
        ("assize".into(), "a public key for tests".into(), "unencrypted".into());
    let ceremony =
        Ceremony { key: mint.clone(), time: NOW, software, note, protection, key_file_sha256: Hash::ZERO };
    let digest = sheet.hash_step(Tag::MintCeremony, &[&ceremony.encode()]);
    let mut record = Record { ceremony, witnesses: Default::default() };
    record.witness(&key(30));
    assert!(key(30).public().verifies(&digest, &record.witnesses[&key(30).public()]));

    let (blinding, sound) = cast.credential(0);
    let (token, blinded_message) = (Hash([6; 32]), blinding.blinded_message());
    let application = Application {
        network: cast.network,
        mint: mint.fingerprint(),
        pseudonym: pseudonym.public(),
        token,
        blinded_message,
    };
    sheet.hash(Tag::MintFee, &[&application.encode()], application.purchase());
    let payment = payment(cast.genesis.authorities.mint.fees[0].address.clone());
    sheet.signed(
        "submission",
        &pseudonym,
        Submission { application, payment, proof: PayerProof::EvmAuthorization },
    );

    let mut redeem = |expected, spoil: &dyn Fn(&mut Credential)| {
        let mut credential = sound.clone();
        spoil(&mut credential);
        let outcome = credential.verify(mint).map_err(|error| format!("{error:?}"));
        sheet.check(
            "redeem a credential",
            json!({ "credential": hex(&credential) }),
            outcome.as_ref().map_err(String::as_str),
            expected,
        );
    };
    redeem("accepted", &|_| ());
    redeem("PreparedLength", &|credential| credential.prepared_message.0.insert(0, 0));
    redeem("OtherPayload", &|credential| credential.payload.epoch += 1);
    redeem("BadSignature", &|credential| credential.signature.0[511] ^= 1);
}

fn registrations(sheet: &mut Sheet, cast: &Cast) {
    let (network, agent, replicas) = (cast.network, cast.operator.agent(0).key(), cast.replica_keys(3));
    sheet.hash(Tag::Operator, &[&network.0, &agent.public().0], operator_digest(&network, &agent.public()));
    let sound = sheet.signed("registration", &agent, cast.registration(0, 0, "").body().clone());
    let mut check = |expected, signer: &Keypair, spoil: &dyn Fn(&mut Registration)| {
        let mut body = sound.body().clone();
        spoil(&mut body);
        let signed = signer.sign(body);
        let outcome = Checked::new(signed.clone(), network, [&cast.genesis.authorities.mint.key]);
        sheet.check(
            "take a registration",
            json!({ "registration": hex(&signed) }),
            outcome.map_err(RegistrationError::code),
            expected,
        );
    };
    check("accepted", &agent, &|_| ());
    check("wrong_network", &agent, &|body| body.network = Hash::ZERO);
    check("bad_capabilities", &agent, &|body| body.listing.capabilities.push("translate".into()));
    check("bad_addresses", &agent, &|body| body.listing.addresses = vec![PAYEE; MAX_ADDRESSES + 1]);
    check("bad_endpoint", &agent, &|body| body.listing.endpoint = "https://a.example/\n".into());
    check("bad_signature", &key(30), &|_| ());
    check("bad_operator", &agent, &|body| body.operator = cast.registration(1, 0, "").body().operator);
    check("bad_credential", &agent, &|body| body.credential.payload.nonce = Hash::ZERO);

    let (registration, holder) = (sound.digest(), replicas[0].public());
    let authorities = &cast.genesis.authorities;
    let receipt = RegistrationReceipt { network, registration };
    sheet.cosigned("registration receipt", &replicas, receipt, |signed| authorities.has_quorum(signed));
    let contents = Contents(cast.registrations().iter().map(Signed::digest).collect());
    sheet.hash(Tag::DeclarationContents, &[&contents.encode()], contents.digest());
    let declaration = Declaration { network, epoch: 1, replica: holder, contents: contents.digest() };
    sheet.cosigned("declaration", &replicas, declaration, |signed| authorities.has_quorum(signed));
    let request = RegistrationRequest { network, holder, time: NOW, registrations: vec![registration] };
    sheet.signed("registration request", &replicas[1], request);
}

fn snapshots(sheet: &mut Sheet, cast: &Cast) {
    let (lineage, replicas, change) = (cast.genesis.lineage(), cast.replica_keys(3), cast.revocation(2));
    sheet.hash(Tag::Revocation, &[&change.agent.0], revocation_tag(&change.agent));
    sheet.hash(Tag::StandingFeed, &[&[0; 32], &change.encode()], FeedPosition::START.after(&change).digest);
    let snapshot = cast.roster().snapshot;
    let body = snapshot.body();
    sheet.add(
        "value",
        "build a snapshot",
        json!({
            "registrations": cast.registrations().iter().map(hex).collect::<Vec<_>>(), "feed": [hex(&change)],
            "entries": snapshot.entries().iter().map(hex).collect::<Vec<_>>(), "body": hex(body),
            "body_of_epoch_0": hex(SnapshotHeader::first(cast.network).body()),
        }),
    );
    let header = |signed: &Cosigned<_>| SnapshotHeader { generation: 0, signed: signed.clone() };
    let signed =
        sheet.cosigned("snapshot", &replicas, body.clone(), |signed| lineage.vouches_for(&header(signed)));

    let first = sheet.signed(
        "transparency entry",
        &replicas[0],
        TransparencyLogEntry::after(None, cast.network, body.digest()),
    );
    sheet.signed(
        "the next transparency entry",
        &replicas[0],
        TransparencyLogEntry::after(Some(&first), cast.network, Hash([2; 32])),
    );
    let false_body = SnapshotBody { root: Hash::ZERO, ..body.clone() };
    for (other, expected) in [
        (Attestation::Quorum(header(&Cosigned::by(false_body.clone(), &replicas))), "accepted"),
        (Attestation::Quorum(header(&Cosigned::by(false_body, &replicas[1..]))), "Unsigned"),
        (Attestation::Replica(first), "SameSnapshot"),
    ] {
        let proof = SplitViewProof::new(
            &cast.genesis,
            &lineage,
            SplitView { one: Attestation::Quorum(header(&signed)), other },
        );
        let outcome = proof.check(cast.network).map_err(|error| format!("{error:?}"));
        sheet.check(
            "a split view",
            json!({ "proof": hex(&proof) }),
            outcome.as_ref().map_err(String::as_str),
            expected,
        );
    }
}

pub fn sheet(cast: &Cast) -> Sheet {
    let (mut sheet, authorities) = (Sheet::default(), &cast.genesis.authorities);
    sheet.hash(Tag::Genesis, &[&cast.genesis.encode()], cast.network);
    let handover = Handover {
        network: cast.network,
        generation: 1,
        authorities: authorities.clone(),
        vault_signatures: Vec::new(),
    };
    let keys = [cast.replica_keys(4), cast.governors.clone()].concat();
    sheet.cosigned("handover", &keys, handover, |signed| {
        authorities.check_handover(cast.network, 0, signed).is_ok()
    });
    mint(&mut sheet, cast);
    registrations(&mut sheet, cast);
    snapshots(&mut sheet, cast);
    sheet
}
