use assize_trace::{Context, MAX_MANIFEST_BYTES, Reason::*, verify_request};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::{fixture::*, set};

#[test]
fn a_bad_context_is_refused_before_any_token() {
    let mut good = Scene::new().context;
    good["trusted_appraisers"] = json!([{
        "authority": "lab", "public_b64url": public(3), "profiles": [PROFILE],
        "component_types": ["model"], "valid_from": 0, "valid_until": 1,
    }]);
    assert!(Context::from_json(&good).is_ok());
    let wanted = &good["requirements"];
    let oversized = BASE64_STANDARD.encode(vec![0; MAX_MANIFEST_BYTES + 1]);
    for (pointer, value, reason) in [
        ("/trusted_issuers/0/issuer", json!(""), IssuerConfigurationInvalid),
        ("/trusted_issuers/0/valid_from", json!(NOW + 1000), IssuerConfigurationInvalid),
        ("/trusted_issuers/0/valid_until", json!(1_i64 << 53), IssuerConfigurationInvalid),
        ("/trusted_appraisers/0/authority", json!(""), AppraiserConfigurationInvalid),
        ("/trusted_appraisers/0/profiles", json!([]), AppraiserConfigurationInvalid),
        ("/trusted_appraisers/0/valid_from", json!(-1), AppraiserConfigurationInvalid),
        ("/audience", json!("*"), ContextConfigurationInvalid),
        ("/maximum_lifetim", json!(5), ContextConfigurationInvalid),
        ("/maximum_lifetime", json!(0), ContextConfigurationInvalid),
        ("/maximum_lifetime", json!(86_401), ContextConfigurationInvalid),
        ("/manifest_b64", json!(""), ContextConfigurationInvalid),
        ("/manifest_b64", json!(oversized), ContextConfigurationInvalid),
        ("/requirements/components", json!([]), ContextConfigurationInvalid),
        ("/requirements/components/1", wanted["components"][0].clone(), ContextConfigurationInvalid),
        ("/requirements/components/0/accepted_profiles", json!([]), ContextConfigurationInvalid),
        ("/requirements/components/0/maximum_age_seconds", json!(0), ContextConfigurationInvalid),
        ("/requirements/bindings", json!(vec![&wanted["bindings"][0]; 2]), ContextConfigurationInvalid),
        ("/requirements/bindings/0/target", json!("workload.runtime.host"), ContextConfigurationInvalid),
        ("/requirements/bindings/0/target", json!("other"), ContextConfigurationInvalid),
    ] {
        let mut context = good.clone();
        set(&mut context, pointer, value);
        assert_eq!(Context::from_json(&context).unwrap_err().reason, reason, "{pointer}");
    }
}

#[test]
fn a_malformed_request_gets_a_code() {
    let scene = Scene::new();
    let good =
        json!({"context": scene.context, "now": NOW, "envelope_b64": BASE64_STANDARD.encode(scene.token())});
    assert!(verify_request(&good).is_valid());
    for (pointer, value, stage, reason) in [
        ("/now", json!(-1), "token", VerificationInputsInvalid),
        ("/now", json!(1.5), "token", VerificationInputsInvalid),
        ("/envelope_b64", json!("not base64"), "token", InputInvalid),
        ("/context/status", json!(null), "token", ContextConfigurationInvalid),
        ("/proof", json!({}), "proof", InputInvalid),
    ] {
        let mut request = good.clone();
        set(&mut request, pointer, value);
        let outcome = verify_request(&request);
        assert_eq!(outcome.to_json()[stage], reason.code(), "{pointer}");
        assert!(!outcome.is_valid());
    }
}
