//! Our signature check against the library's `verify_strict`, where verifiers are known to disagree.

use std::collections::BTreeSet;

use assize_wire::{Hash, PublicKey, Signature};
use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::{EdwardsPoint, Scalar};
use ed25519_dalek::{Verifier, VerifyingKey};
use sha2::{Digest, Sha512};

/// `secret` times the base, plus each point of small order, in every encoding that decodes to that point.
fn encodings(secret: Scalar) -> BTreeSet<[u8; 32]> {
    let points = EIGHT_TORSION.map(|torsion| EdwardsPoint::mul_base(&secret) + torsion);
    let canonical = points.map(|point| point.compress().0);
    // 0 and 1 again, as 2^255 - 19 and the number after it.
    let wrapped = [0xed, 0xee].map(|low| {
        let mut y = [0xff; 32];
        (y[0], y[31]) = (low, 0x7f);
        y
    });
    let with_either_sign = canonical.into_iter().chain(wrapped).flat_map(|mut bytes| {
        let given = bytes;
        bytes[31] ^= 0x80;
        [given, bytes]
    });
    let is_one = |bytes: &[u8; 32]| {
        VerifyingKey::from_bytes(bytes).is_ok_and(|key| points.contains(&key.to_edwards()))
    };
    with_either_sign.filter(is_one).collect()
}

/// The same scalar, plus the order of the group.
fn unreduced(scalar: Scalar) -> [u8; 32] {
    let (mut sum, mut carry) = (scalar.to_bytes(), 1);
    for (byte, of_minus_one) in sum.iter_mut().zip((-Scalar::ONE).to_bytes()) {
        let wide = u16::from(*byte) + u16::from(of_minus_one) + carry;
        (*byte, carry) = (wide as u8, wide >> 8);
    }
    sum
}

/// How many of the signatures made with this secret and nonce a lax verifier accepts, and how many we do.
fn accepted(secret: Scalar, nonce: Scalar) -> (usize, usize) {
    let (mut lax, mut ours, nonces) = (0, 0, encodings(nonce));
    for key in encodings(secret) {
        let theirs = VerifyingKey::from_bytes(&key).unwrap();
        // With a part of small order, the equation holds for about one message in eight.
        for (r, digest) in nonces.iter().flat_map(|r| (0..32).map(move |byte| (r, Hash([byte; 32])))) {
            let challenge =
                Scalar::from_bytes_mod_order_wide(&Sha512::digest([*r, key, digest.0].concat()).into());
            let s = nonce + challenge * secret;
            for s in [s.to_bytes(), unreduced(s)] {
                let signature = ed25519_dalek::Signature::from_components(*r, s);
                let verifies = PublicKey(key).verifies(&digest, &Signature(signature.to_bytes()));
                assert_eq!(
                    verifies,
                    theirs.verify_strict(&digest.0, &signature).is_ok(),
                    "{key:?} {signature}"
                );
                lax += usize::from(theirs.verify(&digest.0, &signature).is_ok());
                ours += usize::from(verifies);
            }
        }
    }
    (lax, ours)
}

#[test]
fn a_key_or_an_r_of_small_order_is_refused_in_any_encoding() {
    assert_eq!(encodings(Scalar::ZERO).len(), 14);
    for (secret, nonce) in [(0u8, 0u8), (0, 5), (7, 0)] {
        let (lax, ours) = accepted(secret.into(), nonce.into());
        assert!(lax > 100 && ours == 0, "{lax} and {ours} with secret {secret} and nonce {nonce}");
    }
}

#[test]
fn points_of_mixed_order_are_accepted_just_when_the_equation_holds() {
    let (lax, ours) = accepted(7u8.into(), 5u8.into());
    assert!(lax > 100 && ours == lax, "{lax} and {ours}");
}
