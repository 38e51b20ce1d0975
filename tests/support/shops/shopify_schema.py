"""Shopify's own schema of its Admin API. `python -m tests.support.shops.shopify_schema` fetches it with npm."""

import gzip
import json
import subprocess
import tarfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from graphql import build_client_schema

from carl.connectors.shopify.queries import API_VERSION

RELEASE = "1.16.0"  # Of the npm package @shopify/dev-mcp.
FILE = Path(__file__).parents[3] / "build" / f"shopify-{RELEASE}" / f"admin_{API_VERSION}.json.gz"
HOW_TO_GET = "fetch it with `python -m tests.support.shops.shopify_schema`, which needs npm"


@cache
def load():
    # graphql-core would refuse some of the schema's own definitions.
    return build_client_schema(json.loads(gzip.decompress(FILE.read_bytes()))["data"], assume_valid=True)


def fetch():
    with TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", f"@shopify/dev-mcp@{RELEASE}"], cwd=folder, check=True)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as package:
            content = package.extractfile(f"package/dist/data/{FILE.name}").read()
    FILE.parent.mkdir(parents=True, exist_ok=True)
    FILE.write_bytes(content)


if __name__ == "__main__" and not FILE.exists():
    fetch()
