//! ECVRF-RISTRETTO255-SHA512, as c2sp.org/vrf-r255 builds it on RFC 9381.
//!
//! Proving holds a secret, and is the library's. The library also verifies in constant time, which public
//! values do not need and which every replica and auditor would pay for in every case.

use assize_wire::Hash;
use curve25519_dalek::Scalar;
use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoPoint};
use curve25519_dalek::traits::{IsIdentity, VartimeMultiscalarMul};
use sha2::{Digest, Sha512};

assize_wire::byte_array!(
    /// The point Gamma, a challenge of 16 bytes, and the scalar s.
    VrfProof, 80
);

#[derive(Clone)]
pub struct VrfKey(vrf_r255::SecretKey);

impl VrfKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let scalar = Scalar::from_bytes_mod_order(*seed).to_bytes();
        Self(
            Option::from(vrf_r255::SecretKey::from_bytes(scalar))
                .expect("a reduced random seed is a non-zero scalar"),
        )
    }

    pub fn public(&self) -> [u8; 32] {
        vrf_r255::PublicKey::from(self.0).to_bytes()
    }

    pub fn prove(&self, input: &Hash) -> VrfProof {
        VrfProof(self.0.prove(&input.0).to_bytes())
    }
}

/// The byte that follows the suite's name in each kind of hash.
enum Purpose {
    Challenge = 0x02,
    Output = 0x03,
    ToCurve = 0x82,
}

fn hash(purpose: Purpose, parts: &[&[u8]]) -> [u8; 64] {
    let start = Sha512::new_with_prefix(b"\xffc2sp.org/vrf-r255").chain_update([purpose as u8]);
    parts.iter().fold(start, Digest::chain_update).finalize().into()
}

/// The VRF's output, if the proof holds.
pub fn vrf_output(key: &[u8; 32], input: &[u8], VrfProof(proof): &VrfProof) -> Option<[u8; 64]> {
    let ((gamma, rest), (_, response)) = (proof.split_first_chunk()?, proof.split_last_chunk()?);
    let challenge = *rest.first_chunk()?;
    // Only a canonical encoding decompresses, so these bytes can be hashed as they came.
    let key_point = CompressedRistretto(*key).decompress().filter(|point| !point.is_identity())?;
    let gamma_point = CompressedRistretto(*gamma).decompress()?;
    let (s, c) =
        (Scalar::from_canonical_bytes(*response).into_option()?, u128::from_le_bytes(challenge).into());

    let h = RistrettoPoint::from_uniform_bytes(&hash(Purpose::ToCurve, &[key, input]));
    // The points are negated, since negating the challenge would double its length.
    let u = RistrettoPoint::vartime_double_scalar_mul_basepoint(&c, &-key_point, &s);
    let v = RistrettoPoint::vartime_multiscalar_mul([s, c], [h, -gamma_point]);
    let [h, u, v] = [h, u, v].map(|point| point.compress().to_bytes());
    let holds = hash(Purpose::Challenge, &[key, &h, gamma, &u, &v, &[0]]).starts_with(&challenge);
    holds.then(|| hash(Purpose::Output, &[gamma, &[0]]))
}

#[cfg(test)]
mod tests {
    use assize_wire::Tag;

    use super::*;

    fn by_library(key: &[u8; 32], input: &[u8], proof: &VrfProof) -> Option<[u8; 64]> {
        vrf_r255::PublicKey::from_bytes(*key)?.verify(input, &vrf_r255::Proof::from_bytes(proof.0)?).into()
    }

    #[test]
    fn sound_and_altered_proofs_are_judged_as_the_library_judges_them() {
        for seed in 0..=u8::MAX {
            let (secret, input) =
                (VrfKey::from_seed(&Tag::Pool.hash(&[seed]).0), Tag::DrawInput.hash(&[seed]));
            let (key, proof) = (secret.public(), secret.prove(&input));
            let output = vrf_output(&key, &input.0, &proof);
            assert!(output.is_some() && output == by_library(&key, &input.0, &proof));

            let (mut other_key, mut other_proof, place) = (key, proof, usize::from(seed));
            other_key[place / 8] ^= 1 << (place % 8);
            other_proof.0[place % 80] ^= 0x80 >> (place / 80);
            for (key, input, proof) in
                [(other_key, input, proof), (key, Hash(key), proof), (key, input, other_proof)]
            {
                assert_eq!(
                    (vrf_output(&key, &input.0, &proof), by_library(&key, &input.0, &proof)),
                    (None, None)
                );
            }
        }
    }

    #[test]
    fn a_response_that_is_not_reduced_is_refused() {
        let secret = VrfKey::from_seed(&[7; 32]);
        let mut proof = secret.prove(&Hash::ZERO);
        // Adds the group's order, as the largest scalar and a carry.
        let mut carry = 1;
        for (byte, added) in proof.0[48..].iter_mut().zip((-Scalar::ONE).to_bytes()) {
            [*byte, carry] = (u16::from(*byte) + u16::from(added) + u16::from(carry)).to_le_bytes();
        }
        assert_eq!(vrf_output(&secret.public(), &Hash::ZERO.0, &proof), None);
    }

    /// Its secret is zero, so its output is the same for every input.
    #[test]
    fn the_identity_is_no_key() {
        let identity = [0; 32];
        let h = RistrettoPoint::from_uniform_bytes(&hash(Purpose::ToCurve, &[&identity, b""])).compress();
        let challenge = hash(Purpose::Challenge, &[&identity, &h.0, &identity, &identity, &identity, &[0]]);
        let mut proof = VrfProof([0; 80]);
        proof.0[32..48].copy_from_slice(&challenge[..16]);
        assert_eq!(vrf_output(&identity, b"", &proof), None);
    }
}
