//! C2SP's vector for `vrf-r255`, read from the folder that `ASSIZE_VECTORS` names.

use assize_court::vrf::{VrfProof, vrf_output};
use assize_wire::parse_hex;

fn field(name: &str) -> Vec<u8> {
    let folder = std::env::var("ASSIZE_VECTORS").expect("ASSIZE_VECTORS names the folder of outside vectors");
    let bytes = std::fs::read(format!("{folder}/vrf-r255/vector.json")).unwrap();
    parse_hex(serde_json::from_slice::<serde_json::Value>(&bytes).unwrap()[name].as_str().unwrap()).unwrap()
}

#[test]
fn the_proof_gives_the_published_output_and_no_altered_proof_holds() {
    let (key, input) = (field("PK").try_into().unwrap(), field("alpha"));
    let proof = VrfProof(field("pi").try_into().unwrap());
    assert_eq!(vrf_output(&key, &input, &proof).map(Vec::from), Some(field("beta")));

    assert_eq!(vrf_output(&key, &input[1..], &proof), None);
    for byte in 0..proof.0.len() {
        let mut altered = proof;
        altered.0[byte] ^= 1;
        assert_eq!(vrf_output(&key, &input, &altered), None, "byte {byte}");
    }
}
