use std::sync::LazyLock;

use assize_credential::{
    BlindError, Blinding, Credential, CredentialError, MintKey, MintSecret, Payload, Residue,
};
use assize_wire::{Bytes, Hash, PublicKey, Wire};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize, PublicKeyComponents};
use aws_lc_rs::signature::RSA_PSS_2048_8192_SHA384;

static MINT: LazyLock<MintSecret> = LazyLock::new(|| generate(KeySize::Rsa4096).unwrap());
const PAYLOAD: Payload = Payload { agent_vk: PublicKey([1; 32]), epoch: 7, nonce: Hash([2; 32]) };

fn generate(size: KeySize) -> Result<MintSecret, BlindError> {
    MintSecret::from_pkcs8_der(KeyPair::generate(size).unwrap().as_der().unwrap().as_ref())
}

fn blinding(entropy: u8) -> Blinding {
    Blinding::new(MINT.public(), PAYLOAD, &[entropy; 32]).unwrap()
}

fn sign(blinded: Residue) -> Residue {
    MINT.sign(&blinded, [9; 32]).unwrap()
}

/// A true signature by the mint over any bytes at all, which is what one fee buys.
fn credential_over(prepared: Vec<u8>) -> Credential {
    let (key, inverse) = (MINT.public(), Residue([0x55; 512]));
    let blind_signature = sign(key.blind(&prepared, &[3; 48], &inverse).unwrap());
    let signature = key.finalize(&prepared, &blind_signature, &inverse).unwrap();
    Credential { payload: PAYLOAD, prepared_message: Bytes(prepared), signature }
}

#[test]
fn a_credential_redeems_and_is_a_standard_pss_signature() {
    for entropy in 0..8 {
        let blinding = blinding(entropy);
        let credential = blinding.finalize(&sign(blinding.blinded_message())).unwrap();
        assert_eq!(Credential::decode(&credential.encode()).unwrap().verify(MINT.public()), Ok(&PAYLOAD));
        let key = PublicKeyComponents { n: &MINT.public().modulus().0[..], e: &[1, 0, 1][..] };
        key.verify(&RSA_PSS_2048_8192_SHA384, &credential.prepared_message, &credential.signature.0).unwrap();
    }
}

#[test]
fn a_signed_message_of_another_shape_is_refused() {
    let redeem = |parts: &[&[u8]]| credential_over(parts.concat()).verify(MINT.public()).map(drop);
    let digest = PAYLOAD.digest();
    assert_eq!(redeem(&[&[0; 32], &digest]), Ok(()));
    assert_eq!(redeem(&[&digest]), Err(CredentialError::PreparedLength));
    assert_eq!(redeem(&[&[0; 33], &digest]), Err(CredentialError::PreparedLength));
    assert_eq!(redeem(&[&digest, &[0; 32]]), Err(CredentialError::OtherPayload));
}

#[test]
fn a_credential_fits_no_other_agent() {
    let mut credential = credential_over([[0; 32], PAYLOAD.digest()].concat());
    credential.payload.agent_vk = PublicKey([4; 32]);
    assert_eq!(credential.verify(MINT.public()), Err(CredentialError::OtherPayload));
    credential.prepared_message = Bytes([[0; 32], credential.payload.digest()].concat());
    assert_eq!(credential.verify(MINT.public()), Err(CredentialError::BadSignature));
    credential.signature = Residue([0xff; 512]);
    assert_eq!(credential.verify(MINT.public()), Err(CredentialError::BadSignature));
}

#[test]
fn a_blinding_follows_from_its_entropy_and_takes_only_its_own_signature() {
    let blinded = blinding(1).blinded_message();
    assert_eq!(blinded, blinding(1).blinded_message());
    assert_eq!(MINT.sign(&blinded, [1; 32]), MINT.sign(&blinded, [2; 32]));
    assert_eq!(blinding(2).finalize(&sign(blinded)), Err(BlindError::BadSignature));
}

#[test]
fn unsound_keys_and_numbers_are_refused() {
    assert_eq!(MINT.sign(&MINT.public().modulus(), [0; 32]), Err(BlindError::OutOfRange));
    assert_eq!(MINT.public().blind(b"", &[0; 48], &Residue([0; 512])), Err(BlindError::NotInvertible));
    assert_eq!(generate(KeySize::Rsa2048).err(), Some(BlindError::UnsoundKey));
    for short_or_even in [0x7f, 0xfe, 0] {
        assert!(MintKey::decode(&Residue([short_or_even; 512]).encode()).is_err());
    }
    let saved_on_windows = MINT.to_pem().replace('\n', "\r\n");
    assert_eq!(MintSecret::from_pem(&saved_on_windows).unwrap().public(), MINT.public());
}
