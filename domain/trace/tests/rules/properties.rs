use assize_trace::{Envelope, Kind, Status};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{fixture::*, payload_of};

fn label() -> impl Strategy<Value = String> {
    prop::collection::vec(any::<char>(), 1..=255).prop_map(String::from_iter)
}

/// Absent, null or set.
fn resolver() -> impl Strategy<Value = Option<Value>> {
    prop::option::of(prop::option::of(label()).prop_map(|text| json!(text)))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn issued_tokens_are_canonical_and_carry_their_components_unchanged(
        media_type in label(),
        resolver in resolver(),
        lifetime in 1..400_i64,
    ) {
        let mut scene = Scene::new();
        scene.draft["lifetime"] = json!(lifetime);
        let evidence = scene.draft["components"][0]["evidence_refs"][0].as_object_mut().unwrap();
        evidence.insert("media_type".into(), json!(media_type));
        evidence.remove("resolver");
        evidence.extend(resolver.map(|value| ("resolver".into(), value)));

        let token = scene.token();
        let claims = payload_of(&token);
        prop_assert_eq!(Envelope::open_any(&token).unwrap().payload, assize_json::canonical(&claims));
        prop_assert_eq!(&claims["components"], &scene.draft["components"]);
        prop_assert_eq!(&claims["exp"], &json!(NOW + lifetime.min(120)));
        prop_assert_eq!(scene.verify(&token), Ok(Status::Affirming));
    }

    #[test]
    fn no_changed_inserted_or_removed_byte_goes_unnoticed(at: Index, byte in 1..=255_u8) {
        let scene = Scene::new();
        let token = scene.token();
        let (before, after) = token.split_at(at.index(token.len()));
        for middle in [&[after[0] ^ byte][..], &[byte, after[0]], &[]] {
            prop_assert!(scene.verify(&[before, middle, &after[1..]].concat()).is_err());
        }
    }

    #[test]
    fn a_resigned_payload_passes_only_in_canonical_form(at: Index, byte: u8) {
        let scene = Scene::new();
        let mut payload = assize_json::canonical(&payload_of(&scene.token()));
        payload.insert(at.index(payload.len()), byte);
        let is_canonical = assize_json::parse(&payload).is_ok_and(|value| assize_json::canonical(&value) == payload);
        let outcome = scene.verify(&Envelope::seal(Kind::VerifierToken, &payload, &key(ISSUER_KEY)));
        prop_assert!(is_canonical || outcome.is_err());
    }
}
