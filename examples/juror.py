"""A juror that waits for its seats, reads each case, and casts a sealed ballot.

It shares no code with the court: docs/ and vectors/ specify every byte here.
"""

import argparse
import asyncio
import hashlib
import json
import secrets
import struct
import sys
import time
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, TypeAlias

import aiohttp
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import (
    Ed25519PrivateKey,
    Ed25519PublicKey,
)
from cryptography.hazmat.primitives.ciphers import Cipher
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.ciphers.algorithms import ChaCha20
from cryptography.hazmat.primitives.hashes import SHA512
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from gql import Client, GraphQLRequest
from gql.transport.aiohttp import AIOHTTPTransport
from gql.transport.exceptions import TransportQueryError
from gql.transport.websockets import WebsocketsTransport
from pyhpke import AEADId, CipherSuite, KDFId, KEMId

Value: TypeAlias = (
    "bool | int | bytes | str | Sequence[Value] | Mapping[str, Value] | None"
)

# The encoding, hashes and signatures: docs/protocol.md.


def varint(number: int) -> bytes:
    if number < 0x80:
        return bytes([number])
    return bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def encode(value: Value) -> bytes:
    if value is None:
        return b"\x00"
    if isinstance(value, bool):
        return bytes([1, value])
    if isinstance(value, int):
        return b"\x02" + varint(2 * value if value >= 0 else -2 * value - 1)
    if isinstance(value, bytes):
        return b"\x03" + varint(len(value)) + value
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value).encode()
        return b"\x04" + varint(len(text)) + text
    if isinstance(value, Mapping):
        pairs = sorted(encode(key) + encode(item) for key, item in value.items())
        return b"\x06" + varint(len(pairs)) + b"".join(pairs)
    return b"\x05" + varint(len(value)) + b"".join(map(encode, value))


def decode(data: bytes) -> Any:
    stream = BytesIO(data)

    def take(count: int) -> bytes:
        if count > len(data) - stream.tell():
            raise ValueError("the bytes end early")
        return stream.read(count)

    def number() -> int:
        result = 0
        for shift in range(0, 128, 7):
            byte = take(1)[0]
            result |= (byte & 0x7F) << shift
            if byte < 0x80 and result < 2**128:
                return result
        raise ValueError("a number has over 128 bits")

    def key() -> str:
        if take(1) != b"\x04":
            raise ValueError("a key is not a string")
        return take(number()).decode()

    def value(depth: int) -> Value:
        match take(1)[0]:
            case 0:
                return None
            case 1:
                return take(1) == b"\x01"
            case 2:
                zigzag = number()
                return (zigzag >> 1) ^ -(zigzag & 1)
            case 3:
                return take(number())
            case 4:
                return take(number()).decode()
            case 5 if depth < 32:
                return [value(depth + 1) for _ in range(number())]
            case 6 if depth < 32:
                return {key(): value(depth + 1) for _ in range(number())}
        raise ValueError("an unknown type, or too deep a nesting")

    result = value(0)
    # One comparison refuses every other spelling of the value.
    if encode(result) != data:
        raise ValueError("the bytes are not canonical")
    return result


def label(tag: str) -> bytes:
    return f"nightshade-{tag}-v1".encode()


def domain_hash(tag: str, data: bytes) -> bytes:
    return hashlib.sha256(bytes([len(label(tag))]) + label(tag) + data).digest()


def derive(parent: bytes, purpose: str, context: bytes = b"") -> bytes:
    return HKDF(SHA512(), 32, label(purpose), context).derive(parent)


def public_key(secret: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw()


def sign(secret: bytes, tag: str, value: Value) -> dict[str, bytes]:
    body = encode(value)
    key = Ed25519PrivateKey.from_private_bytes(secret)
    signature = key.sign(domain_hash(tag, body))
    return {"body": body, "signer": public_key(secret), "signature": signature}


# Whose word counts: docs/log.md.


def sound_signers(digest: bytes, endorsements: list[Any]) -> set[bytes]:
    """Only a key's first signature is looked at, and one that fails spoils no other."""
    first = {each["signer"]: each["signature"] for each in reversed(endorsements)}
    signers = set()
    for signer, signature in first.items():
        with suppress(InvalidSignature):
            Ed25519PublicKey.from_public_bytes(signer).verify(signature, digest)
            signers.add(signer)
    return signers


def replicas_in_office(network: bytes, genesis: bytes, handovers: list[bytes]) -> Any:
    """Trusts only the network id: a court that chose the keys could read the ballot."""
    if domain_hash("genesis", genesis) != network:
        raise ValueError("this court serves another network")
    authorities = decode(genesis)["authorities"]
    for generation, signed in enumerate(map(decode, handovers), 1):
        digest = domain_hash("handover", signed["body"])
        signers = sound_signers(digest, signed["signatures"])
        handover, governance = decode(signed["body"]), authorities["governance"]
        replicas = {replica["key"] for replica in authorities["replicas"]}
        if (
            (handover["network"], handover["generation"]) != (network, generation)
            or len(signers & set(governance["keys"])) < governance["threshold"]
            or 3 * len(signers & replicas) <= 2 * len(replicas)
        ):
            raise ValueError(f"handover {generation} does not hold")
        authorities = handover["authorities"]
    return authorities["replicas"]


# The ballot: docs/court.md.

HPKE = CipherSuite.new(
    KEMId.DHKEM_X25519_HKDF_SHA256, KDFId.HKDF_SHA256, AEADId.CHACHA20_POLY1305
)


def gf256_multiply(left: int, right: int) -> int:
    product = 0
    for _ in range(8):
        product ^= left * (right & 1)
        left = (left << 1) ^ (0x11B * (left >> 7))
        right >>= 1
    return product


def split(secret: bytes, count: int) -> list[bytes]:
    """Shamir's shares, of which any majority gives the secret."""
    coefficients = [secrets.token_bytes(len(secret)) for _ in range(count // 2)]
    shares = []
    for x in range(1, count + 1):
        share = bytes(len(secret))
        for coefficient in [*coefficients, secret]:
            share = bytes(gf256_multiply(y, x) ^ c for y, c in zip(share, coefficient))
        shares.append(share)
    return shares


def seal_share(share: bytes, share_key: bytes, info: bytes) -> bytes:
    recipient = HPKE.kem.deserialize_public_key(share_key)
    encapsulated, context = HPKE.create_sender_context(recipient, info)
    return encapsulated + context.seal(share)


def seal_reasons(text: str, salt: bytes, nonce: bytes) -> bytes:
    # `cryptography` has no XChaCha20. Its subkey is a ChaCha20 block less the
    # block's input, in the first and last four words.
    cipher = Cipher(ChaCha20(domain_hash("ballot-reasons", salt), nonce[:16]), None)
    block = cipher.encryptor().update(bytes(64))
    outputs = struct.unpack("<8I", block[:16] + block[48:])
    inputs = struct.unpack("<8I", b"expand 32-byte k" + nonce[:16])
    subkey = struct.pack("<8I", *((o - i) % 2**32 for o, i in zip(outputs, inputs)))
    sealed = ChaCha20Poly1305(subkey).encrypt(bytes(4) + nonce[16:], text.encode(), b"")
    return encode({"sealed_reasons": {"nonce": nonce, "ciphertext": sealed}})


def seal_ballot(
    secret: bytes,
    seat: dict[str, Any],
    choice: str,
    reasons: str | None,
    share_keys: list[bytes],
) -> tuple[dict[str, Any], bytes | None]:
    """The ballot, and the document that holds its reasons."""
    salt = derive(secret, "ballot-salt", encode(seat))
    commitment = domain_hash("ballot", encode(seat) + encode(choice) + salt)
    info = domain_hash("ballot-share", encode(seat) + commitment)
    shares = zip(split(salt, len(share_keys)), share_keys)
    document = seal_reasons(reasons, salt, secrets.token_bytes(24)) if reasons else None
    ballot = {
        "case": seat["case"],
        "round": seat["round"],
        "juror": seat["juror"],
        "commitment": commitment,
        "shares": [seal_share(share, key, info) for share, key in shares],
        "reasons": domain_hash("document", document) if document else None,
    }
    return ballot, document


# The court's API: docs/api.md.

INBOX = "subscription ($key: PublicKey!) { inbox(key: $key) { kind case } }"
CASE = """query ($case: Long!) {
  network { genesis handovers }
  case(id: $case) { phase round rounds { forum generation seats { key voted } } }
}"""
EVIDENCE = """query ($case: Long!) {
  evidence(case: $case) {
    side text findings { check status } purchase { terms request delivery }
  }
}"""
CAST_BALLOT = """mutation (
  $case: Long!, $round: Int!, $juror: PublicKey!, $commitment: Hash!,
  $shares: [SealedShare!]!, $reasons: Bytes, $by: Signing!
) {
  castBallot(
    case: $case, round: $round, juror: $juror, commitment: $commitment,
    shares: $shares, reasons: $reasons, by: $by
  ) { index }
}"""


def request(query: str, variables: Mapping[str, Any]) -> GraphQLRequest:
    in_hex = json.loads(json.dumps(variables, default=bytes.hex))
    return GraphQLRequest(query, variable_values=in_hex)


async def relay(url: str, command: Value) -> None:
    """Once a quorum holds a ballot, the court cannot let its deadline pass without it."""
    try:
        async with aiohttp.request(
            "POST",
            f"{url.rstrip('/')}/v1/relay",
            data=encode({"command": command}),
            timeout=aiohttp.ClientTimeout(total=10),
        ) as reply:
            if reply.status != 200:
                raise ValueError(decode(await reply.read()))
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        print(f"{url} did not take the ballot: {error!r}", file=sys.stderr)


@dataclass
class Juror:
    endpoint: str
    network: bytes
    secret: bytes
    choice: str
    reasons: str | None

    def decide(self, evidence: list[dict[str, Any]]) -> tuple[str, str | None]:
        """Your judgement goes here. The parties wrote `text` and `purchase`."""
        print(json.dumps({"evidence": evidence}), flush=True)
        return self.choice, self.reasons

    async def ask(self, query: str, **variables: Any) -> dict[str, Any]:
        token: Value = {"network": self.network, "expires_at": int(time.time()) + 300}
        bearer = encode(sign(self.secret, "read-token", token)).hex()
        headers = {"Authorization": f"Bearer {bearer}"}
        async with Client(transport=AIOHTTPTransport(self.endpoint, headers)) as court:
            answer: dict[str, Any] = await court.execute(request(query, variables))
        return answer

    async def vote(self, number: int) -> bool:
        """Returns false if the case waits for no ballot from this juror."""
        juror = public_key(self.secret)
        answer = await self.ask(CASE, case=number)
        case, network = answer["case"], answer["network"]
        hearing = case["rounds"][case["round"]]
        awaited = {"key": juror.hex(), "voted": False} in hearing["seats"]
        if (case["phase"], hearing["forum"], awaited) != ("REVIEW", "JURY", True):
            return False

        genesis = bytes.fromhex(network["genesis"])
        handovers = [bytes.fromhex(handover) for handover in network["handovers"]]
        holders = replicas_in_office(
            self.network, genesis, handovers[: hearing["generation"]]
        )
        evidence = (await self.ask(EVIDENCE, case=number))["evidence"]
        choice, reasons = self.decide(evidence)
        seat = {
            "network": self.network,
            "case": number,
            "round": case["round"],
            "juror": juror,
        }
        share_keys = [replica["share_key"] for replica in holders]
        ballot, document = seal_ballot(self.secret, seat, choice, reasons, share_keys)

        common = {"network": self.network, "nonce": secrets.token_bytes(16)}
        command = {**common, "expires_at": None, "action": {"ballot": ballot}}
        signed = sign(self.secret, "command", command)
        by = {**common, "signer": juror, "signature": signed["signature"]}
        try:
            cast = await self.ask(CAST_BALLOT, **ballot | {"reasons": document}, by=by)
        finally:
            replicas = replicas_in_office(self.network, genesis, handovers)
            await asyncio.gather(*(relay(r["url"], signed) for r in replicas))
        print(json.dumps({"case": number, **cast["castBallot"]}), flush=True)
        return True

    async def serve(self, once: bool) -> None:
        """Reads the inbox from its start, so that a restart misses no seat."""
        transport = WebsocketsTransport(
            self.endpoint.replace("http", "ws", 1),
            subprotocols=[WebsocketsTransport.GRAPHQLWS_SUBPROTOCOL],
        )
        inbox = request(INBOX, {"key": public_key(self.secret)})
        async with Client(transport=transport) as court:
            async for item in court.subscribe(inbox):
                notice = item["inbox"]
                voted = notice["kind"] == "SEATED" and await self.vote(notice["case"])
                if voted and once:
                    return
        raise ConnectionError("the court ended the subscription")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--court", required=True, help="the court's URL")
    parser.add_argument("--network", required=True, type=bytes.fromhex, help="its id")
    parser.add_argument("--key", required=True, type=Path, help="an unencrypted seed")
    parser.add_argument("--choice", required=True, choices=["harm", "no_harm"])
    parser.add_argument("--reasons", help="sealed until the ballot opens")
    parser.add_argument("--once", action="store_true", help="stop after one ballot")
    options = parser.parse_args()
    try:
        seed = bytes.fromhex(options.key.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        seed = b""
    if len(seed) != 32:
        parser.error(f"{options.key} must be a readable file of 64 hex digits")
    endpoint = f"{options.court.rstrip('/')}/graphql"
    secret = derive(seed, "account-key")
    juror = Juror(endpoint, options.network, secret, options.choice, options.reasons)
    try:
        asyncio.run(juror.serve(options.once))
    except TransportQueryError as refusal:
        sys.exit(f"the court refused: {refusal}")


if __name__ == "__main__":
    main()
