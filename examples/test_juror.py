"""Checks the juror's bytes against vectors/."""

import json
import unittest
from itertools import combinations
from pathlib import Path
from typing import Any

import juror

VECTORS = [
    vector
    for file in sorted((Path(__file__).parent.parent / "vectors").glob("*.json"))
    for vector in json.loads(file.read_text(encoding="utf-8"))
]
unhex = bytes.fromhex


def vectors(kind: str, name: str = "") -> list[dict[str, Any]]:
    found = [v for v in VECTORS if v["kind"] == kind and v["name"].startswith(name)]
    assert found, f"no {kind} vector is named {name}"
    return found


def tag_of(label: str) -> str:
    return label.removeprefix("nightshade-").removesuffix("-v1")


def join(shares: dict[int, bytes]) -> bytes:
    """Lagrange's interpolation at zero."""
    multiply = juror.gf256_multiply
    secret = bytes(32)
    for x, share in shares.items():
        weight = 1
        for other in shares.keys() - {x}:
            ratio = next(r for r in range(256) if multiply(r, x ^ other) == other)
            weight = multiply(weight, ratio)
        secret = bytes(s ^ multiply(y, weight) for s, y in zip(secret, share))
    return secret


def open_shares(ballot: dict[str, Any]) -> dict[int, bytes]:
    info = unhex(vectors("hash", "nightshade-ballot-share-v1")[0]["digest"])
    shares = {}
    for x, sealed in enumerate(ballot["shares"], 1):
        seed = juror.derive(bytes([x]) * 32, "replica-share-key")
        key = juror.HPKE.kem.derive_key_pair(seed).private_key
        context = juror.HPKE.create_recipient_context(sealed[:32], key, info)
        shares[x] = context.open(sealed[32:])
    return shares


GENESIS = unhex(vectors("hash", "nightshade-genesis-v1")[0]["parts"][0])
NETWORK = unhex(vectors("hash", "nightshade-genesis-v1")[0]["digest"])


class Vectors(unittest.TestCase):
    def test_encoding(self) -> None:
        for vector in vectors("check", "decode "):
            data = unhex(vector["bytes"])
            with self.subTest(vector["name"]):
                if vector["outcome"] == "accepted":
                    self.assertEqual(juror.encode(juror.decode(data)), data)
                else:
                    self.assertRaises(ValueError, juror.decode, data)

    def test_hashes(self) -> None:
        for v in vectors("hash"):
            digest = juror.domain_hash(tag_of(v["tag"]), unhex("".join(v["parts"])))
            self.assertEqual(digest.hex(), v["digest"], v["name"])

    def test_derivations(self) -> None:
        for v in vectors("derivation"):
            child = juror.derive(
                unhex(v["parent"]), tag_of(v["salt"]), unhex(v["info"])
            )
            self.assertEqual(child.hex(), v["child"], v["name"])

    def test_signatures(self) -> None:
        for v in vectors("signed"):
            body = juror.decode(unhex(v["body"]))
            signed = juror.sign(unhex(v["secret_key"]), tag_of(v["tag"]), body)
            self.assertEqual(juror.encode(signed).hex(), v["message"], v["name"])

    def test_handovers(self) -> None:
        [vector] = vectors("cosigned", "handover")
        handover = unhex(vector["message"])
        self.assertEqual(
            juror.replicas_in_office(NETWORK, GENESIS, [handover]),
            juror.decode(unhex(vector["body"]))["authorities"]["replicas"],
        )
        padded = juror.decode(handover)
        padded["signatures"].append({"signer": b"\x09" * 32, "signature": bytes(64)})
        self.assertEqual(
            juror.replicas_in_office(NETWORK, GENESIS, [juror.encode(padded)]),
            juror.replicas_in_office(NETWORK, GENESIS, [handover]),
        )
        refused = [[unhex(case["message"])] for case in vector["refused"]]
        for handovers in [*refused, [handover, handover]]:
            with self.assertRaises(ValueError):
                juror.replicas_in_office(NETWORK, GENESIS, handovers)
        self.assertRaises(ValueError, juror.replicas_in_office, bytes(32), GENESIS, [])

    def test_ballot(self) -> None:
        [vector] = vectors("value", "a sealed ballot")
        [salting] = vectors("derivation", "ballot-salt")
        theirs, salt = juror.decode(unhex(vector["ballot"])), unhex(vector["salt"])
        self.assertEqual(join(open_shares(theirs)), salt)

        keys = [r["share_key"] for r in juror.replicas_in_office(NETWORK, GENESIS, [])]
        seat = juror.decode(unhex(salting["info"]))
        ours, _ = juror.seal_ballot(unhex(salting["parent"]), seat, "harm", None, keys)
        random = {"shares": None, "reasons": None}
        self.assertEqual(ours | random, theirs | random)
        for count in (2, 3):
            for some in combinations(open_shares(ours).items(), count):
                self.assertEqual(join(dict(some)) == salt, count == 3)

        document = unhex(vector["sealed_reasons"])
        nonce = juror.decode(document)["sealed_reasons"]["nonce"]
        self.assertEqual(juror.seal_reasons(vector["reasons"], salt, nonce), document)
        self.assertEqual(juror.domain_hash("document", document), theirs["reasons"])
