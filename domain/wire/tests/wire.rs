use std::collections::BTreeSet;

use assize_wire::merkle::{Plan, Tree, leaf_hash, verify_consistency, verify_inclusion};
use assize_wire::*;
use ct_merkle::mem_backed_tree::MemoryBackedTree;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn refusal(hex: &str) -> &'static str {
    Value::decode(&parse_hex(hex).unwrap()).unwrap_err().code()
}

#[test]
fn the_decoder_refuses_what_the_encoder_would_not_write() {
    for (hex, code) in [
        ("", "truncated"),
        ("0000", "trailing_bytes"),
        ("07", "reserved_tag"),
        ("0102", "invalid_bool"),
        ("028000", "non_minimal_varint"),
        ("02ffffffffffffffffffffffffffffffffffff04", "varint_overflow"),
        ("03ffffffffffffffff7f", "truncated"),
        ("05ffffffff0f00", "truncated"),
        ("0401ff", "invalid_utf8"),
        ("040365cc81", "not_nfc"),
        ("06010000", "key_not_string"),
        ("06020401610004016100", "duplicate_key"),
        // "aa" sorts after "b", because an encoded key starts with its length.
        ("0602040261610004016200", "unsorted_keys"),
    ] {
        assert_eq!(refusal(hex), code, "{hex}");
    }
}

#[test]
fn thirty_two_containers_may_nest() {
    assert!(Value::decode(&parse_hex(&("0501".repeat(32) + "00")).unwrap()).is_ok());
    assert_eq!(refusal(&("0501".repeat(32) + "0500")), "too_deep");
}

#[test]
fn integers_are_zigzag_varints() {
    for (value, hex) in
        [(0, "0200"), (-1, "0201"), (64, "028001"), (i128::MIN, "02ffffffffffffffffffffffffffffffffffff03")]
    {
        assert_eq!(Bytes::of(&Value::Int(value)).to_string(), hex);
    }
}

#[derive(Debug, Clone, PartialEq, Wire)]
enum Sample {
    Empty,
    WithFields { zz: Option<u64>, b: Text, aaa: Vec<Hash> },
}

impl Signable for Sample {
    const TAG: Tag = Tag::Command;
}

#[test]
fn derived_encodings_are_canonical_values() {
    let sample = Sample::WithFields { zz: None, b: "e\u{301}".into(), aaa: vec![] };
    let value = Value::decode(&sample.encode()).unwrap();
    assert_eq!(serde_json::to_string(&value).unwrap(), r#"{"with_fields":{"aaa":[],"b":"é","zz":null}}"#);
    assert_eq!(Sample::decode(&value.encode()), Ok(sample.clone()));

    let key = Keypair::from_secret(&[1; 32]);
    assert!(Value::decode(&key.sign(Sample::Empty).encode()).is_ok());
    assert!(Value::decode(&Cosigned::by(sample, [&key]).encode()).is_ok());
}

#[test]
fn hex_reads_as_people_type_it() {
    for typed in ["ab01", "AB01", "0xAb01", "0Xab01\r\n", "\u{feff} ab01\n"] {
        assert_eq!(parse_hex(typed), Ok(vec![0xab, 1]));
    }
    assert_eq!("ab".parse::<Hash>(), Err(HexError::Length { expected: 32, found: 1 }));
}

#[test]
fn no_two_uses_share_a_tag() {
    assert_eq!(Tag::ALL.iter().map(|tag| tag.label()).collect::<BTreeSet<_>>().len(), Tag::ALL.len());
}

#[test]
fn a_small_order_key_verifies_nothing() {
    // With the identity as key and as R, and s = 0, a lax verifier accepts every message.
    let (mut identity, mut signature) = (PublicKey([0; 32]), Signature([0; 64]));
    (identity.0[0], signature.0[0]) = (1, 1);
    assert!(!identity.verifies(&Hash::ZERO, &signature));
}

#[test]
fn one_signer_counts_once() {
    let [first, second] = [1, 2].map(|seed| Keypair::from_secret(&[seed; 32]));
    let signed = Cosigned::by(Sample::Empty, [&first, &first, &first]);
    assert_eq!(signed.count_signers([first.public(), second.public()]), 1);
}

#[test]
fn merkle_proofs_match_an_independent_implementation() {
    let (mut oracle, mut tree) = (MemoryBackedTree::<sha2::Sha256, [u8; 1]>::new(), Tree::default());
    let flat = |hashes: &[Hash]| hashes.iter().flat_map(|hash| hash.0).collect::<Vec<_>>();
    for size in 1..=40u64 {
        oracle.push([size as u8]);
        tree.push(leaf_hash(&[size as u8]));
        let root = tree.frontier().root();
        assert_eq!(root.0[..], oracle.root().as_bytes()[..]);
        for old in 1..=size {
            let path = tree.resolve(&Plan::inclusion(old - 1, size).unwrap());
            assert_eq!(flat(&path), oracle.prove_inclusion(old as usize - 1).as_bytes());
            assert!(verify_inclusion(leaf_hash(&[old as u8]), old - 1, size, &path, &root));
            assert!(!verify_inclusion(leaf_hash(&[0]), old - 1, size, &path, &root));

            let path = tree.resolve(&Plan::consistency(old, size).unwrap());
            assert_eq!(flat(&path), oracle.prove_consistency((size - old) as usize).as_bytes());
            assert!(verify_consistency((old, &tree.resolve(&Plan::root(old))[0]), (size, &root), &path));
            assert!(!verify_consistency((old, &Hash::ZERO), (size, &root), &path));
        }
    }
}

fn values() -> impl Strategy<Value = Value> {
    let text = || ".{0,6}".prop_map(|text| Text::from(text.as_str()));
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        any::<i128>().prop_map(Value::Int),
        any::<Vec<u8>>().prop_map(|bytes| Value::Bytes(Bytes(bytes))),
        text().prop_map(Value::String),
    ];
    leaf.prop_recursive(4, 32, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::Array),
            prop::collection::btree_map(text(), inner, 0..5).prop_map(Value::Object),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn one_value_has_one_byte_string(value in values(), place: prop::sample::Index, byte: u8) {
        let mut bytes = value.encode();
        prop_assert_eq!(Value::decode(&bytes), Ok(value));
        *place.get_mut(&mut bytes) = byte;
        if let Ok(other) = Value::decode(&bytes) {
            prop_assert_eq!(other.encode(), bytes);
        }
    }
}
