use assize_trace::{Component, Envelope, Kind, Reason::*, Status, appraise};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{fixture::*, other_digest, set};

const LAB: &str = "https://lab.example";
const LAB_KEY: u8 = 3;

fn push(list: &mut Value, item: Value) {
    list.as_array_mut().unwrap().push(item);
}

#[test]
fn each_fault_of_a_component_binding_or_composite_has_its_code() {
    let mut scene = Scene::new();
    scene.context["requirements"]["components"][0]["expected_observed_digest"] =
        scene.draft["components"][0]["observed_digest"].clone();
    scene.assert_edits_refused([
        ("/components/1/component_id", json!("workload.runtime.host"), DuplicateComponent),
        ("/components/1/component_id", json!("other"), UndeclaredComponent),
        ("/bindings/0/method", json!("same-instance-v1"), UndeclaredBinding),
        ("/components/0/component_type", json!("code"), ComponentTypeMismatch),
        ("/components/0/observed_digest", json!(null), ComponentObservationMismatch),
        ("/components/0/instance", json!("other"), MixedInstance),
        ("/components/0/appraised_at", json!(NOW + 1), ComponentInterval),
        ("/components/0/fresh_until", json!(NOW - 10), ComponentInterval),
        ("/components/0/fresh_until", json!(NOW + 121), ComponentAgeBound),
        ("/components/0/evidence_refs", json!([]), EvidenceMissing),
        ("/components/0/evidence_refs/0/profile", json!("other"), EvidenceProfileMismatch),
        ("/components/0/appraisal", json!("AA"), ComponentAppraisalUnexpected),
        ("/components/0/reasons", json!(["edited"]), BindingDigestMismatch),
        ("/bindings/0/fresh_until", json!(NOW + 121), BindingInterval),
        ("/bindings/0/fresh_until", json!(NOW + 119), ExpiryExceedsEvidence),
        ("/bindings/0/status", json!("not-appraised"), CompositeInconsistent),
        ("/bindings", json!([]), CompositeInconsistent),
        ("/composite_appraisal/status", json!("warning"), CompositeInconsistent),
        ("/composite_appraisal/fresh_until", json!(NOW + 119), CompositeInconsistent),
        ("/composite_appraisal/required_components", json!([]), CompositeInconsistent),
        ("/composite_appraisal/policy/digest", other_digest(), CompositeInconsistent),
    ]);
    let repeated = scene.verify_edited(|claims| claims["bindings"] = json!(vec![&claims["bindings"][0]; 2]));
    assert_eq!(repeated, Err(DuplicateBinding));
}

#[test]
fn an_absent_member_does_not_hash_like_null() {
    let outcome = Scene::new().verify_edited(|claims| {
        claims["components"][0]["evidence_refs"][0].as_object_mut().unwrap().remove("resolver");
    });
    assert_eq!(outcome, Err(BindingDigestMismatch));
}

#[test]
fn same_evidence_needs_a_digest_in_common() {
    let outcome = Scene::new().verify_edited(|claims| {
        set(claims, "/components/0/evidence_refs/0/digest", other_digest());
        let ends = &claims["components"];
        let preimage = json!({"method": "same-evidence-v1", "source": ends[0], "target": ends[1]});
        claims["bindings"][0]["digest"] = json!(assize_trace::Digest::of(&assize_json::canonical(&preimage)));
    });
    assert_eq!(outcome, Err(BindingEvidenceDisjoint));
}

#[test]
fn a_binding_with_an_absent_end_is_missing_and_unchecked() {
    let outcome = Scene::new().verify_edited(|claims| {
        claims["components"].as_array_mut().unwrap().pop();
        claims["bindings"][0]["fresh_until"] = json!(0);
        claims["composite_appraisal"]["status"] = json!("missing");
    });
    assert_eq!(outcome, Ok(Status::Missing));
}

#[test]
fn the_composite_is_the_worst_status_that_counts() {
    for (first, second, allow_warnings, expected) in [
        ("warning", "affirming", true, Status::Warning),
        ("warning", "missing", false, Status::Contraindicated),
        ("warning", "not-appraised", true, Status::NotAppraised),
        ("unverifiable", "not-appraised", true, Status::Unverifiable),
        ("unverifiable", "missing", true, Status::Missing),
    ] {
        let mut scene = Scene::new();
        scene.context["requirements"]["allow_warnings"] = json!(allow_warnings);
        // The binding makes it count all the same.
        scene.context["requirements"]["components"][1]["required"] = json!(false);
        scene.draft["components"][0]["status"] = json!(first);
        scene.draft["components"][1]["status"] = json!(second);
        assert_eq!(scene.verified().composite_status(), expected);
        assert_eq!(scene.verified().is_acceptable(), expected == Status::Warning);
    }
}

#[test]
fn an_optional_component_is_checked_but_does_not_count() {
    let mut scene = Scene::new();
    push(&mut scene.context["requirements"]["components"], requirement("filter", "guardrail"));
    set(&mut scene.context, "/requirements/components/2/required", json!(false));
    push(&mut scene.draft["components"], component("filter", "guardrail"));
    set(&mut scene.draft, "/components/2/status", json!("contraindicated"));
    set(&mut scene.draft, "/components/2/fresh_until", json!(NOW - 1));
    assert_eq!(scene.verify(&scene.token()), Ok(Status::Affirming));
    scene.assert_edits_refused([("/components/2/instance", json!("other"), MixedInstance)]);
}

fn delegated() -> Scene {
    let mut scene = Scene::new();
    set(&mut scene.context, "/requirements/components/1/accepted_authorities", json!([LAB]));
    scene.context["trusted_appraisers"] = json!([{
        "authority": LAB, "public_b64url": public(LAB_KEY), "profiles": [PROFILE],
        "component_types": ["model"], "valid_from": NOW, "valid_until": NOW + 1,
    }]);
    let model = &mut scene.draft["components"][1];
    model["authority"] = json!(LAB);
    *model = json!(appraise(Component::deserialize(&*model).unwrap(), &key(LAB_KEY)).unwrap());
    scene
}

#[test]
fn delegation_counts_only_within_the_grant() {
    assert_eq!(delegated().verified().composite_status(), Status::Affirming);
    for (pointer, value) in [
        ("/trusted_appraisers/0/public_b64url", json!(public(9))),
        ("/trusted_appraisers/0/authority", json!("other")),
        ("/trusted_appraisers/0/profiles", json!(["other"])),
        ("/trusted_appraisers/0/component_types", json!(["code"])),
        ("/requirements/components/1/accepted_authorities", json!([ISSUER])),
        ("/requirements/components/1/accepted_profiles", json!(["other"])),
    ] {
        let mut scene = delegated();
        set(&mut scene.context, pointer, value);
        assert_eq!(scene.verified().composite_status(), Status::Unverifiable, "{pointer}");
    }
    let mut lapsed = delegated();
    set(&mut lapsed.context, "/trusted_appraisers/0/valid_from", json!(0));
    set(&mut lapsed.context, "/trusted_appraisers/0/valid_until", json!(NOW));
    assert_eq!(lapsed.verified().composite_status(), Status::Unverifiable);
    let mut unsigned = delegated();
    unsigned.draft["components"][1].as_object_mut().unwrap().remove("appraisal");
    assert_eq!(unsigned.verified().composite_status(), Status::Unverifiable);
}

#[test]
fn a_delegated_appraisal_must_be_the_appraisers_and_of_this_component() {
    let scene = delegated();
    let mut bytes =
        BASE64_URL_SAFE_NO_PAD.decode(scene.draft["components"][1]["appraisal"].as_str().unwrap()).unwrap();
    let mut payload = crate::payload_of(&bytes);
    payload["iss"] = json!("other");
    let renamed = Envelope::seal(Kind::ComponentAppraisal, &assize_json::canonical(&payload), &key(LAB_KEY));
    let empty = Envelope::seal(Kind::ComponentAppraisal, b"{}", &key(9));
    *bytes.last_mut().unwrap() ^= 1;
    let encoded = |bytes| json!(BASE64_URL_SAFE_NO_PAD.encode(bytes));
    scene.assert_edits_refused([
        ("/components/1/appraisal", json!("A"), ComponentAppraisalMalformed),
        ("/components/1/appraisal", encoded(empty), ComponentAppraisalMalformed),
        ("/components/1/appraisal", encoded(bytes), ComponentAppraisalSignatureInvalid),
        ("/components/1/appraisal", encoded(renamed), ComponentAppraisalMismatch),
        ("/components/1/status", json!("warning"), ComponentAppraisalMismatch),
    ]);
}
