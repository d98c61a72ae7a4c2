"""Buys through the local daemon and prints the answer. The same ORDER_ID never pays twice.

Usage: python3 buyer.py DAEMON_URL TOKEN_FILE ORDER_ID SELLER_KEY CAPABILITY MAX_USDC TEXT
"""

import json
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener


def main() -> None:
    url, token_file, order_id, seller, capability, max_price, text = sys.argv[1:]
    order = {
        "agent": seller,
        "capability": capability,
        "rail": "usdc",
        "max_price": max_price,
        "request": text,
    }
    headers = {
        "Authorization": f"Bearer {Path(token_file).read_text().strip()}",
        "Idempotency-Key": order_id,
    }
    request = Request(f"{url}/v1/purchases", json.dumps(order).encode(), headers)
    direct = build_opener(ProxyHandler({}))  # A proxy would see the token.
    status = 202
    while status == 202:  # Not finished yet. The same request waits for it again.
        try:
            with direct.open(request) as response:
                status, purchase = response.status, json.load(response)
        except HTTPError as refusal:
            sys.exit(f"refused: {json.load(refusal)['error']}")
    if purchase["state"] != "delivered":
        sys.exit(f"{purchase['state']}: {purchase['reason']}")
    # As JSON, so that a stranger's text cannot steer the terminal.
    print(json.dumps({"id": purchase["id"], "content": purchase["content"]}))


if __name__ == "__main__":
    main()
