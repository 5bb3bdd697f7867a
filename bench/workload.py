#!/usr/bin/env python3
"""Write the states that speed is measured on. A seed always gives the same bytes.

One resource in ten holds a secret. Ids and secrets differ from copy to copy, so that a
scanner cannot skip work by remembering a value.
"""

import argparse
import base64
import json
import random
import re
import string
import textwrap
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

DEFAULT_FOLDER = Path.home() / ".cache/tfscrub-bench/workload"
STATE_BYTES = {"small": 45_000, "big": 13_000_000, "huge": 130_000_000}
SECRET_COUNTS = {"secrets-5k": 5_000, "secrets-50k": 50_000}
TREE_STATES = 2_000
TREE_STATE_BYTES = [12_000, 25_000, 50_000, 78_000, 255_000]

# `<hex:17>` in resources.json stands for 17 hex digits; `Generator.value` has the rest.
BLANK = re.compile(r"<(\w+)(?::(\d+))?>")
ALPHABETS = {
    "digits": "123456789",
    "upper": string.ascii_uppercase + "234567",
    "text": string.ascii_letters + string.digits,
}
WORDS = ["billing", "catalog", "checkout", "gateway", "ledger", "orders", "search"]


def template(kind: str, attributes: dict[str, Any]) -> str:
    """A resource as Terraform would indent it in a state, blanks and all."""
    provider = kind.split("_")[0]
    instance = {
        "schema_version": 0,
        "attributes": attributes,
        "sensitive_attributes": [],
        "private": "bnVsbA==",
    }
    resource = {
        "module": "module.<word>",
        "mode": "managed",
        "type": kind,
        "name": "r<hex:10>",
        "provider": f'provider["registry.terraform.io/hashicorp/{provider}"]',
        "instances": [instance],
    }
    return textwrap.indent(json.dumps(resource, indent=2), "    ")


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lineage = self.value("uuid")
        groups = json.loads(Path(__file__).with_name("resources.json").read_text())
        self.ordinary, self.secretive = (
            {kind: template(kind, fields) for kind, fields in groups[name].items()}
            for name in ("ordinary", "secretive")
        )

    def value(self, kind: str, length: int = 0) -> str:
        match kind:
            case "hex":
                return self.random.randbytes(length).hex()[:length]
            case "uuid":
                return str(uuid.UUID(bytes=self.random.randbytes(16), version=4))
            case "word":
                return self.random.choice(WORDS)
            case "secret":
                return self.value("text", 24)
            case "script":
                script = (
                    "#!/bin/sh\nexport API_TOKEN=<secret>\nsystemctl start <word>\n"
                )
                return base64.b64encode(self.fill(script).encode()).decode()
            case _:
                return "".join(self.random.choices(ALPHABETS[kind], k=length))

    def fill(self, text: str) -> str:
        return BLANK.sub(lambda blank: self.value(blank[1], int(blank[2] or 0)), text)

    def resource(self) -> str:
        group = self.secretive if self.random.random() < 0.1 else self.ordinary
        return self.fill(self.random.choice(list(group.values())))

    def resources(self, size: int) -> Iterator[str]:
        """About `size` bytes of them."""
        while size > 0:
            resource = self.resource()
            size -= len(resource)
            yield resource

    def secrets(self, count: int) -> Iterator[str]:
        """Distinct passwords, each with one copy that only tracing can find."""
        copy = template("terraform_data", {"id": "<uuid>", "input": "run <secret> now"})
        for _ in range(count):
            secret = self.value("secret")
            for text in (self.secretive["random_password"], copy):
                yield self.fill(text.replace("<secret>", secret))

    def state(self, resources: Iterable[str], serial: int = 1) -> bytes:
        head = {
            "version": 4,
            "terraform_version": "1.15.5",
            "serial": serial,
            "lineage": self.lineage,
            "outputs": {},
            "resources": [],
        }
        listed = "[\n" + ",\n".join(resources) + "\n  ]"
        return json.dumps(head, indent=2).replace("[]", listed).encode()


def write(folder: Path, scale: float, seed: int) -> None:
    generator = Generator(seed)
    (folder / "tree").mkdir(parents=True)
    for number in range(max(1, round(TREE_STATES * scale))):
        resources = generator.resources(generator.random.choice(TREE_STATE_BYTES))
        (folder / f"tree/{number:04}.tfstate").write_bytes(generator.state(resources))
    for name, size in STATE_BYTES.items():
        resources = generator.resources(max(STATE_BYTES["small"], round(size * scale)))
        (folder / f"{name}.tfstate").write_bytes(generator.state(resources))
    for name, count in SECRET_COUNTS.items():
        resources = generator.secrets(max(1, round(count * scale)))
        (folder / f"{name}.tfstate").write_bytes(generator.state(resources))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DEFAULT_FOLDER)
    parser.add_argument("--scale", type=float, default=1, help="0.01 for a quick try")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if (options.folder / "tree").exists():
        parser.error(f"{options.folder} already holds a workload")
    write(options.folder, options.scale, options.seed)
    print(options.folder)


if __name__ == "__main__":
    main()
