use assize_trace::{Reason::*, Status, TokenStatus, verify_token};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::json;

use crate::{fixture::*, other_digest, set};

#[test]
fn claims_must_match_the_context() {
    Scene::new().assert_edits_refused([
        ("/iss", json!("https://other.example"), IssuerUntrusted),
        ("/cnf/x", json!(public(ISSUER_KEY)), IssuerHolderSameKey),
        ("/iat", json!(NOW + 1), TokenExpiredOrFuture),
        ("/exp", json!(NOW), TokenExpiredOrFuture),
        ("/exp", json!(NOW + 301), TokenLifetime),
        ("/exp", json!(NOW + 300), ExpiryExceedsEvidence),
        ("/exp", json!(NOW + 121), ExpiryExceedsEvidence),
        ("/aud", json!("other"), AudienceMismatch),
        ("/sub", json!("other"), SubjectOrInstanceMismatch),
        ("/instance", json!("other"), SubjectOrInstanceMismatch),
        ("/manifest/id", json!("other"), ManifestMismatch),
        ("/manifest/digest", other_digest(), ManifestMismatch),
        ("/verification_context_hash", other_digest(), ContextMismatch),
        ("/appraisal_policy/version", json!("4"), PolicyMismatch),
    ]);
}

#[test]
fn a_holder_key_is_a_canonical_point_of_large_order() {
    let with_first_byte = |first, mut bytes: [u8; 32]| {
        bytes[0] = first;
        BASE64_URL_SAFE_NO_PAD.encode(bytes)
    };
    let identity = with_first_byte(1, [0; 32]);
    let off_curve = with_first_byte(2, [0; 32]);
    let three_unreduced = with_first_byte(0xed + 3, [0xff; 32]);
    let three = with_first_byte(3, [0; 32]);
    let spare_bits_set = format!("{}B", &three[..42]);
    let scene = Scene::new();
    assert_eq!(scene.verify_edited(|claims| claims["cnf"]["x"] = json!(three)), Ok(Status::Affirming));
    let keys = [identity, off_curve, three_unreduced, spare_bits_set];
    scene.assert_edits_refused(keys.map(|x| ("/cnf/x", json!(x), HolderKeyInvalid)));
}

#[test]
fn a_token_lives_within_its_issuer_and_manifest() {
    let token = Scene::new().token();
    for (pointer, value, expected) in [
        ("/trusted_issuers/0/public_b64url", json!(public(9)), Err(IssuerUntrusted)),
        ("/trusted_issuers/0/valid_from", json!(NOW + 1), Err(IssuerExpired)),
        ("/trusted_issuers/0/valid_until", json!(NOW), Err(IssuerExpired)),
        ("/trusted_issuers/0/valid_until", json!(NOW + 119), Err(ExpiryExceedsCredential)),
        ("/manifest_valid_until", json!(NOW + 119), Err(ExpiryExceedsCredential)),
        ("/manifest_valid_until", json!(NOW + 120), Ok(Status::Affirming)),
    ] {
        let mut scene = Scene::new();
        set(&mut scene.context, pointer, value);
        assert_eq!(scene.verify(&token), expected, "{pointer}");
    }
}

#[test]
fn status_fails_closed_at_first_and_on_a_recheck() {
    let scene = Scene::new();
    for (status, reason) in
        [(TokenStatus::Unavailable, StatusUnavailable), (TokenStatus::Inactive, StatusNotActive)]
    {
        assert_eq!(verify_token(&scene.token(), &scene.context(), NOW, status).unwrap_err().reason, reason);
        assert_eq!(scene.verified().recheck(NOW, status), Err(reason.into()));
    }
    assert_eq!(scene.verified().recheck(NOW + 119, TokenStatus::Active), Ok(()));
    assert_eq!(scene.verified().recheck(NOW + 120, TokenStatus::Active), Err(TokenExpiredOrFuture.into()));
}

#[test]
fn an_issued_token_ends_at_its_earliest_bound() {
    let mut scene = Scene::new();
    assert_eq!(scene.verified().claims().exp, NOW + 120);
    scene.draft["lifetime"] = json!(60);
    assert_eq!(scene.verified().claims().exp, NOW + 60);
    scene.context["manifest_valid_until"] = json!(NOW + 5);
    assert_eq!(scene.verified().claims().exp, NOW + 5);
}
