"""A juror that needs no Rust: it waits for a seat, reads the case, and casts a sealed ballot.

Usage: python3 juror.py COURT_URL NETWORK_ID SEED_FILE

SEED_FILE holds an unencrypted principal seed in hex. The program stops at a network whose keys have
been handed over, since it does not verify handovers.
"""

import asyncio
import hashlib
import os
import sys
import time
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.hashes import SHA512
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from gql import Client, GraphQLRequest
from gql.transport.aiohttp import AIOHTTPTransport
from gql.transport.websockets import WebsocketsTransport
from pyhpke import AEADId, CipherSuite, KDFId, KEMId

HPKE = CipherSuite.new(
    KEMId.DHKEM_X25519_HKDF_SHA256, KDFId.HKDF_SHA256, AEADId.CHACHA20_POLY1305
)
INBOX = "subscription($key: PublicKey!) { inbox(key: $key) { kind case } }"
CASE = """query($id: Long!) {
  network { genesis }
  case(id: $id) { round phase rounds { generation seats { key voted } } }
}"""
EVIDENCE = "query($id: Long!) { evidence(case: $id) { purchase { terms delivery } } }"
VOTE = """mutation($case: Long!, $round: Int!, $juror: PublicKey!, $commitment: Hash!,
    $shares: [SealedShare!]!, $by: Signing!) {
  castBallot(case: $case, round: $round, juror: $juror, commitment: $commitment, shares: $shares, by: $by) {
    index
  }
}"""


def decide(terms: str, delivery: bytes | None) -> str:
    """Put your own judgement here. This one only knows what filler looks like."""
    print(f"promised {terms!r}, delivered {delivery!r}", file=sys.stderr)
    return (
        "harm" if delivery is None or delivery.startswith(b"Lorem ipsum") else "no_harm"
    )


def varint(number: int) -> bytes:
    return (
        bytes([number])
        if number < 128
        else bytes([number & 127 | 128]) + varint(number >> 7)
    )


def encode(value: object) -> bytes:
    """The canonical encoding, for the values that a ballot holds."""
    match value:
        case None:
            return b"\0"
        case int():
            return b"\2" + varint(value << 1)
        case bytes():
            return b"\3" + varint(len(value)) + value
        case str():
            return b"\4" + varint(len(value.encode())) + value.encode()
        case list():
            return b"\5" + varint(len(value)) + b"".join(map(encode, value))
        case dict():
            return (
                b"\6"
                + varint(len(value))
                + b"".join(sorted(encode(k) + encode(v) for k, v in value.items()))
            )
    raise TypeError(value)


def decode(data: bytearray) -> Any:
    """Takes one value off the front. It is used only on bytes whose hash is known, so it is not strict."""
    tag, number, shift = data.pop(0), 0, 0
    while tag:
        byte = data.pop(0)
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            break
    if tag in (3, 4):
        payload = bytes(data.pop(0) for _ in range(number))
        return payload if tag == 3 else payload.decode()
    if tag == 5:
        return [decode(data) for _ in range(number)]
    if tag == 6:
        return {decode(data): decode(data) for _ in range(number)}
    return [None, bool(number), number >> 1][tag]


def domain_hash(use: str, data: bytes) -> bytes:
    label = f"nightshade-{use}-v1".encode()
    return hashlib.sha256(bytes([len(label)]) + label + data).digest()


def derive(parent: bytes, purpose: str, context: bytes = b"") -> bytes:
    return HKDF(SHA512(), 32, f"nightshade-{purpose}-v1".encode(), context).derive(
        parent
    )


def times(a: int, b: int) -> int:
    """Multiplies in GF(256), modulo x^8 + x^4 + x^3 + x + 1."""
    return (
        0
        if b == 0
        else (a if b & 1 else 0) ^ times(a << 1 ^ (0x11B if a & 128 else 0), b >> 1)
    )


def split(secret: bytes, count: int) -> list[bytes]:
    """Shamir shares for x = 1..count, of which a majority rebuilds the secret."""
    coefficients = [os.urandom(32) for _ in range(count // 2)] + [secret]
    shares = [bytes(32)] * count
    for row in coefficients:
        shares = [
            bytes(times(a, x) ^ b for a, b in zip(share, row))
            for x, share in enumerate(shares, 1)
        ]
    return shares


def seal(share: bytes, share_key: bytes, info: bytes) -> bytes:
    encapsulated, sender = HPKE.create_sender_context(
        HPKE.kem.deserialize_public_key(share_key), info
    )
    return bytes(encapsulated + sender.seal(share))


class Juror:
    def __init__(self, url: str, network: bytes, seed: bytes) -> None:
        self.url, self.network, self.secret = (
            f"{url}/graphql",
            network,
            derive(seed, "account-key"),
        )
        self.key = Ed25519PrivateKey.from_private_bytes(self.secret)
        self.public = self.key.public_key().public_bytes_raw()

    def sign(self, use: str, body: object) -> bytes:
        return self.key.sign(domain_hash(use, encode(body)))

    async def ask(self, query: str, **variables: object) -> dict[str, Any]:
        body = {"network": self.network, "expires_at": int(time.time()) + 300}
        token = {
            "body": encode(body),
            "signer": self.public,
            "signature": self.sign("read-token", body),
        }
        transport = AIOHTTPTransport(
            self.url, headers={"Authorization": f"Bearer {encode(token).hex()}"}
        )
        return await Client(transport=transport).execute_async(
            GraphQLRequest(query, variable_values=variables)
        )

    async def serve(self, case: int) -> None:
        answer = await self.ask(CASE, id=case)
        number, genesis = (
            answer["case"]["round"],
            bytes.fromhex(answer["network"]["genesis"]),
        )
        hearing = answer["case"]["rounds"][number]
        if (
            answer["case"]["phase"] != "REVIEW"
            or {"key": self.public.hex(), "voted": False} not in hearing["seats"]
        ):
            return
        # Share keys on the court's say-so would let it read the ballot.
        if (
            domain_hash("genesis", genesis) != self.network
            or hearing["generation"] != 0
        ):
            sys.exit("cannot verify the replicas' share keys")
        replicas = decode(bytearray(genesis))["authorities"]["replicas"]

        documents = (await self.ask(EVIDENCE, id=case))["evidence"]
        purchase = next(
            document["purchase"] for document in documents if document["purchase"]
        )
        delivery = purchase["delivery"]
        choice = decide(
            purchase["terms"], None if delivery is None else bytes.fromhex(delivery)
        )

        place = {"case": case, "round": number, "juror": self.public}
        seat = encode({"network": self.network, **place})
        salt = derive(self.secret, "ballot-salt", seat)
        commitment = domain_hash("ballot", seat + encode(choice) + salt)
        info = domain_hash("ballot-share", seat + commitment)
        shares = [
            seal(share, to["share_key"], info)
            for share, to in zip(split(salt, len(replicas)), replicas)
        ]
        ballot, nonce = (
            {**place, "commitment": commitment, "shares": shares, "reasons": None},
            os.urandom(16),
        )
        command = {
            "network": self.network,
            "nonce": nonce,
            "expires_at": None,
            "action": {"ballot": ballot},
        }
        by = {
            "network": self.network,
            "nonce": nonce,
            "signer": self.public,
            "signature": self.sign("command", command),
        }
        receipt = await self.ask(
            VOTE,
            case=case,
            round=number,
            juror=self.public.hex(),
            commitment=commitment.hex(),
            shares=[share.hex() for share in shares],
            by={name: value.hex() for name, value in by.items()},
        )
        print(
            f"voted in case {case}: entry {receipt['castBallot']['index']}", flush=True
        )

    async def run(self) -> None:
        # gql overlooks the server's choice of protocol when the header's name is in lower case.
        transport = WebsocketsTransport(
            self.url.replace("http", "ws", 1), subprotocols=["graphql-transport-ws"]
        )
        async with Client(transport=transport) as session:
            async for item in session.subscribe(
                GraphQLRequest(INBOX, variable_values={"key": self.public.hex()})
            ):
                if item["inbox"]["kind"] == "SEATED":
                    await self.serve(item["inbox"]["case"])


def unhex(text: str) -> bytes:
    return bytes.fromhex(text.strip().lower().removeprefix("0x"))


if __name__ == "__main__":
    court, network_id, seed_file = sys.argv[1:]
    asyncio.run(
        Juror(
            court.rstrip("/"),
            unhex(network_id),
            unhex(Path(seed_file).read_text("utf-8-sig")),
        ).run()
    )
