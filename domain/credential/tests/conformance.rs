//! RFC 9474's vectors, read from the folder that `ASSIZE_VECTORS` names.

use assize_credential::{MintKey, Residue};
use assize_wire::parse_hex;
use serde_json::Value;

#[test]
fn rfc_9474_vectors() {
    let folder = std::env::var("ASSIZE_VECTORS").expect("ASSIZE_VECTORS names the folder of outside vectors");
    let file = std::fs::read(format!("{folder}/rfc9474-blind-rsa/vectors.json")).unwrap();
    let vectors: Vec<Value> = serde_json::from_slice(&file).unwrap();
    assert_eq!(vectors.len(), 4);
    assert_eq!(vectors[0]["name"], "RSABSSA-SHA384-PSS-Randomized");

    for vector in &vectors {
        let bytes = |field: &str| parse_hex(vector[field].as_str().unwrap()).unwrap();
        let residue = |field| Residue(bytes(field).try_into().unwrap());
        let (name, prepared) = (vector["name"].as_str().unwrap(), bytes("prepared_msg"));
        let key = MintKey::from_modulus(&residue("n")).unwrap();
        let signature = key.finalize(&prepared, &residue("blind_sig"), &residue("inv"));

        if name.contains("PSSZERO") {
            assert!(signature.is_err(), "{name} has no salt, and must be refused");
            continue;
        }
        let blinded = key.blind(&prepared, &bytes("salt").try_into().unwrap(), &residue("inv"));
        assert_eq!(blinded, Ok(residue("blinded_msg")), "{name}");
        assert_eq!(signature, Ok(residue("sig")), "{name}");
        assert!(!key.verifies(&prepared[1..], &residue("sig")), "{name}");
    }
}
