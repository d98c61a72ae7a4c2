//! One file of vectors, and the kinds of vector in it.

use assize_protocol::keys::derive;
use assize_wire::{
    Bytes, Cosigned, Endorsement, Hash, Keypair, PublicKey, Signable, Signature, Signed, Tag, Wire,
};
use serde_json::{Value, json};

/// The order of Ed25519's base point, little-endian.
const GROUP_ORDER: &str = "edd3f55c1a631258d69cf7a2def9de1400000000000000000000000000000010";

#[derive(Default)]
pub struct Sheet {
    vectors: Vec<Value>,
    pub tags: Vec<Tag>,
}

pub fn hex(value: &impl Wire) -> Bytes {
    Bytes::of(value)
}

/// The same signature with the group's order added to s, which a lax verifier takes.
fn malleated(mut signature: Signature) -> Signature {
    let mut carry = 0;
    for (byte, addend) in signature.0[32..].iter_mut().zip(GROUP_ORDER.parse::<Hash>().unwrap().0) {
        let sum = u16::from(*byte) + u16::from(addend) + carry;
        (*byte, carry) = (sum as u8, sum >> 8);
    }
    signature
}

impl Sheet {
    pub fn add(&mut self, kind: &str, name: &str, mut fields: Value) {
        (fields["kind"], fields["name"]) = (kind.into(), name.into());
        // Whether a map keeps its order depends on the features that other crates turn on.
        fields.sort_all_objects();
        self.vectors.push(fields);
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", json!(self.vectors))
    }

    /// `actual` is what the code that uses this tag gives.
    pub fn hash(&mut self, tag: Tag, parts: &[&[u8]], actual: Hash) {
        assert_eq!(tag.hash_parts(parts), actual, "{tag:?}");
        self.hash_step(tag, parts);
    }

    /// A hash that the code keeps to itself. The caller checks it by what follows from it.
    pub fn hash_step(&mut self, tag: Tag, parts: &[&[u8]]) -> Hash {
        let (digest, other) =
            (tag.hash_parts(parts), if tag == Tag::Content { Tag::Document } else { Tag::Content });
        let refused =
            json!([{ "why": format!("hashed under {}", other.label()), "digest": other.hash_parts(parts) }]);
        let parts: Vec<_> = parts.iter().map(|part| Bytes(part.to_vec())).collect();
        self.tags.push(tag);
        self.add(
            "hash",
            tag.label(),
            json!({ "tag": tag.label(), "parts": parts, "digest": digest, "refused": refused }),
        );
        digest
    }

    pub fn derivation(&mut self, parent: &[u8; 32], purpose: &str, context: &[u8]) -> [u8; 32] {
        let (child, wrong) =
            (*derive(parent, purpose, context), *derive(parent, purpose, &[context, &[0]].concat()));
        self.add("derivation", purpose, json!({
            "parent": Hash(*parent), "salt": format!("nightshade-{purpose}-v1"), "info": Bytes(context.to_vec()), "child": Hash(child),
            "refused": [{ "why": "a zero byte ends the info", "child": Hash(wrong) }],
        }));
        child
    }

    pub fn signed<T: Signable + Clone>(&mut self, name: &str, key: &Keypair, body: T) -> Signed<T> {
        let signed = key.sign(body.clone());
        let (signer, signature) = (signed.signer(), signed.endorsement.signature);
        let with = |endorsement| Signed::from_parts(body.clone(), endorsement).encode();
        let identity = PublicKey(std::array::from_fn(|at| u8::from(at == 0)));
        let trivial = Signature(std::array::from_fn(|at| u8::from(at == 0)));
        let refused = [
            ("signed under another tag", with(key.endorse(&Tag::Content.hash_of(&body)))),
            ("s is not reduced", with(Endorsement { signer, signature: malleated(signature) })),
            ("the key has small order", with(Endorsement { signer: identity, signature: trivial })),
            ("a byte follows", [signed.encode(), vec![0]].concat()),
        ];
        let is_taken = |bytes: &[u8]| Signed::<T>::decode(bytes).is_ok_and(|signed| signed.is_valid());
        assert!(is_taken(&signed.encode()) && !refused.iter().any(|(_, bytes)| is_taken(bytes)), "{name}");
        self.tags.push(T::TAG);
        self.add("signed", name, json!({
            "tag": T::TAG.label(), "body": hex(&body), "digest": signed.digest(), "secret_key": Hash(*key.secret()), "message": hex(&signed),
            "refused": refused.map(|(why, bytes)| json!({ "why": why, "message": Bytes(bytes) })),
        }));
        signed
    }

    /// A body that takes the signatures of all of `keys`, and the check that says so.
    pub fn cosigned<T: Signable + Clone>(
        &mut self,
        name: &str,
        keys: &[Keypair],
        body: T,
        is_taken: impl Fn(&Cosigned<T>) -> bool,
    ) -> Cosigned<T> {
        let (signed, fewer) = (Cosigned::by(body.clone(), keys), || keys[1..].iter());
        let refused = [
            ("one signature too few", Cosigned::by(body.clone(), fewer())),
            ("one signer counted twice", Cosigned::by(body.clone(), fewer().chain(&keys[1..2]))),
            (
                "a stranger makes up the number",
                Cosigned::by(body.clone(), fewer().chain([&Keypair::from_secret(&[0xee; 32])])),
            ),
        ];
        assert!(is_taken(&signed) && !refused.iter().any(|(_, signed)| is_taken(signed)), "{name}");
        self.tags.push(T::TAG);
        self.add(
            "cosigned",
            name,
            json!({
                "tag": T::TAG.label(), "body": hex(&body), "digest": signed.digest(), "message": hex(&signed),
                "secret_keys": keys.iter().map(|key| Hash(*key.secret())).collect::<Vec<_>>(),
                "refused": refused.map(|(why, signed)| json!({ "why": why, "message": hex(&signed) })),
            }),
        );
        signed
    }

    /// A whole check, with its inputs. `expected` is `accepted`, or the reason for the refusal.
    pub fn check<T>(&mut self, name: &str, mut inputs: Value, outcome: Result<T, &str>, expected: &str) {
        assert_eq!(outcome.err().unwrap_or("accepted"), expected, "{name}");
        inputs["outcome"] = expected.into();
        self.add("check", name, inputs);
    }
}
