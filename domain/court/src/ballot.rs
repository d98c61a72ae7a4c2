//! Secret ballots that need one visit: a commitment, and its salt shared among the replicas.
//!
//! Only the salt is shared. Whoever rebuilds it tries both choices against the commitment, so no
//! share says anything about the choice, whatever bias the sharing may have.

use assize_protocol::authorities::Authorities;
use assize_protocol::keys::derive;
use assize_protocol::{CaseId, NetworkId};
use assize_wire::{Bytes, Hash, Keypair, PublicKey, Tag, Text, Wire};
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit};
use hpke::aead::ChaCha20Poly1305;
use hpke::kdf::HkdfSha256;
use hpke::kem::X25519HkdfSha256 as X25519;
use hpke::{Deserializable, Kem, OpModeR, OpModeS, Serializable};
use itertools::Itertools;
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::SeedableRng;
use vsss_rs::Gf256;

use crate::Refusal;
use crate::command::{Ballot, Opening};
use crate::evidence::Document;
use crate::tally::Choice;

assize_wire::byte_array!(
    /// Hides a choice inside its commitment.
    Salt, 32
);
assize_wire::byte_array!(
    /// A Shamir share of a salt over GF(256). Its x coordinate is its replica's position, from 1.
    Share, 32
);
assize_wire::byte_array!(
    /// A share under HPKE: the encapsulated key, then the ciphertext.
    SealedShare, 80
);

/// One juror's seat. A commitment, a salt and a share each fit this seat and no other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct SeatId {
    pub network: NetworkId,
    pub case: CaseId,
    pub round: u8,
    pub juror: PublicKey,
}

impl SeatId {
    /// Derived, not drawn, so the key alone opens the ballot on any machine.
    pub fn salt(&self, key: &Keypair) -> Salt {
        Salt(*derive(key.secret(), "ballot-salt", &self.encode()))
    }

    pub fn commitment(&self, choice: Choice, salt: &Salt) -> Hash {
        Tag::Ballot.hash_parts(&[&self.encode(), &choice.encode(), &salt.0])
    }

    /// The opening of `commitment`, if `salt` is its salt.
    pub fn open(&self, commitment: &Hash, salt: Salt) -> Option<Opening> {
        let choice = [Choice::Harm, Choice::NoHarm]
            .into_iter()
            .find(|choice| self.commitment(*choice, &salt) == *commitment)?;
        Some(Opening { case: self.case, round: self.round, juror: self.juror, choice, salt })
    }

    fn share_context(&self, commitment: &Hash) -> Hash {
        Tag::BallotShare.hash_parts(&[&self.encode(), &commitment.0])
    }

    /// Makes a ballot for the round's `replicas`, and the document of its reasons if there are any.
    /// `entropy` must be fresh and secret.
    pub fn cast(
        &self,
        key: &Keypair,
        choice: Choice,
        reasons: Option<&Text>,
        replicas: &Authorities,
        entropy: [u8; 32],
    ) -> Result<(Ballot, Option<Document>), Refusal> {
        const UNUSABLE: Refusal = Refusal::Invalid("the replicas' share keys cannot hold a ballot");
        let salt = self.salt(key);
        let commitment = self.commitment(choice, &salt);
        let context = self.share_context(&commitment);
        let mut rng = ChaCha20Rng::from_seed(*derive(&entropy, "ballot-shares", &[]));
        let shares = Gf256::split_bytes(replicas.quorum(), replicas.replicas.len(), salt.0, &mut rng)
            .map_err(|_| UNUSABLE)?;
        let shares = replicas.replicas.iter().zip(shares).map(|(replica, share)| {
            let recipient = <X25519 as Kem>::PublicKey::from_bytes(&replica.share_key).ok()?;
            let (encapsulated, ciphertext) =
                hpke::single_shot_seal_with_rng::<ChaCha20Poly1305, HkdfSha256, X25519>(
                    &OpModeS::Base,
                    &recipient,
                    &context.0,
                    &share[1..],
                    &[],
                    &mut rng,
                )
                .ok()?;
            [&encapsulated.to_bytes()[..], &ciphertext].concat().try_into().ok().map(SealedShare)
        });
        // A replica with an unusable key loses its own share. It must not keep every juror from voting.
        let shares: Vec<_> = shares.collect();
        if shares.iter().flatten().count() < replicas.quorum() {
            return Err(UNUSABLE);
        }
        let shares = shares.into_iter().map(|share| share.unwrap_or(SealedShare([0; 80]))).collect();
        let document = reasons.map(|reasons| seal_reasons(&salt, reasons, &entropy));
        let reasons = document.as_ref().map(Document::digest);
        Ok((
            Ballot { case: self.case, round: self.round, juror: self.juror, commitment, shares, reasons },
            document,
        ))
    }

    /// Looks for a quorum of `shares`, given with their replicas' positions, that opens `commitment`.
    /// Every quorum without the last share is taken to have been tried before.
    pub fn rebuild(&self, commitment: &Hash, shares: &[(usize, Share)], quorum: usize) -> Option<Opening> {
        let (newest, earlier) = shares.split_last()?;
        earlier.iter().combinations(quorum - 1).find_map(|others| {
            let points = others
                .into_iter()
                .chain([newest])
                .map(|(position, share)| [&[*position as u8 + 1][..], &share.0].concat());
            self.open(commitment, Salt(Gf256::combine_bytes_iter(points).ok()?.try_into().ok()?))
        })
    }
}

/// A replica's key for the shares addressed to it.
#[derive(Clone)]
pub struct ShareKey(<X25519 as Kem>::PrivateKey);

impl ShareKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(X25519::derive_keypair(seed).0)
    }

    pub fn public(&self) -> [u8; 32] {
        X25519::sk_to_pk(&self.0).to_bytes().into()
    }

    pub fn unseal(&self, seat: &SeatId, commitment: &Hash, sealed: &SealedShare) -> Option<Share> {
        let (encapsulated, ciphertext) = sealed.0.split_at(32);
        let encapsulated = <X25519 as Kem>::EncappedKey::from_bytes(encapsulated).ok()?;
        let share = hpke::single_shot_open::<ChaCha20Poly1305, HkdfSha256, X25519>(
            &OpModeR::Base,
            &self.0,
            &encapsulated,
            &seat.share_context(commitment).0,
            ciphertext,
            &[],
        );
        share.ok()?.try_into().ok().map(Share)
    }
}

/// Reasons would give the choice away, so they stay sealed under the salt until the ballot opens.
fn reasons_cipher(salt: &Salt) -> XChaCha20Poly1305 {
    XChaCha20Poly1305::new(&Tag::BallotReasons.hash(&salt.0).0.into())
}

fn seal_reasons(salt: &Salt, reasons: &Text, entropy: &[u8; 32]) -> Document {
    let nonce: [u8; 24] = std::array::from_fn({
        let random = derive(entropy, "reasons-nonce", &[]);
        move |index| random[index]
    });
    let ciphertext = reasons_cipher(salt).encrypt(&nonce.into(), reasons.as_bytes());
    Document::SealedReasons {
        nonce,
        ciphertext: Bytes(ciphertext.expect("text in memory is within the cipher's limit")),
    }
}

/// The text of a [`Document::SealedReasons`], given its opened ballot's salt.
pub fn unseal_reasons(salt: &Salt, document: &Document) -> Option<Text> {
    let Document::SealedReasons { nonce, ciphertext } = document else { return None };
    let text = reasons_cipher(salt).decrypt(&(*nonce).into(), &ciphertext[..]).ok()?;
    str::from_utf8(&text).ok().map(Text::from)
}
