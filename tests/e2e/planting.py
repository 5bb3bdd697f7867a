"""Fills a stack's `@@SHAPE:NAME@@` placeholders with fresh made-up secrets."""

import base64
import random
import re
import string
import zlib
from collections.abc import Callable
from pathlib import Path

PLACEHOLDER = re.compile(r"@@(?P<shape>\w+):(?P<name>\w+)@@")
BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
NOUNS = ["badger", "cactus", "ginger", "marble", "pepper", "saddle", "tundra", "walnut"]


def noise(rng: random.Random, length: int, alphabet: str = BASE62) -> str:
    return "".join(rng.choices(alphabet, k=length))


def human(rng: random.Random) -> str:
    first, second = rng.sample(NOUNS, 2)
    return f"{first.capitalize()}{second}{rng.randrange(1000, 10000)}"


def punctuated(rng: random.Random) -> str:
    """Holds the characters that JSON, XML and URLs each escape in their own way."""
    return "".join(noise(rng, 5) + mark for mark in "<&>!")


def github(rng: random.Random) -> str:
    body = noise(rng, 30)
    remainder, checksum = zlib.crc32(body.encode()), ""
    while remainder:
        remainder, digit = divmod(remainder, 62)
        checksum = BASE62[digit] + checksum
    return f"ghp_{body}{checksum:0>6}"


SHAPES: dict[str, Callable[[random.Random], str]] = {
    "b64": lambda rng: base64.b64encode(rng.randbytes(64)).decode(),
    "entra": lambda rng: "8Q~".join([noise(rng, 3), noise(rng, 34)]),
    "github": github,
    "gitlab": lambda rng: f"glpat-{noise(rng, 20)}",
    "hex": lambda rng: rng.randbytes(16).hex(),
    "odd": punctuated,
    "path": lambda rng: noise(rng, 24),
    "pw": lambda rng: noise(rng, 20),
    "stripe": lambda rng: f"sk_live_{noise(rng, 24)}",
    "word": human,
}


def plant(source: Path, target: Path, seed: str) -> dict[str, str]:
    """Copy a stack with its placeholders filled, and return the secrets by name."""
    secrets: dict[str, str] = {}

    def fill(match: re.Match[str]) -> str:
        name = match["name"]
        secrets[name] = SHAPES[match["shape"]](random.Random(f"{seed}/{name}"))
        return secrets[name]

    for file in source.rglob("*"):
        if file.is_file():
            copy = target / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(PLACEHOLDER.sub(fill, file.read_text()))
    return secrets
