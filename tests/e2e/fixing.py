"""What the tests of `fix` and of the plan guard share."""

import json
import urllib.request
from pathlib import Path

import lab
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

PLACEHOLDER = "TFSCRUB_REDACTED"
GUARD = "scrubbed-value-applied"


def requires(*providers):
    """OpenTofu would look for the providers under another host."""
    lines = "".join(
        f'    {name} = {{ source = "registry.terraform.io/hashicorp/{name}" }}\n'
        for name in providers
    )
    return f"terraform {{\n  required_providers {{\n{lines}  }}\n}}\n"


def write(folder, files):
    """Text is written byte for byte, and anything else as JSON."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        path.write_bytes(text.encode())


def contents(folder: Path):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and ".git" not in path.parts
    }


def private_key():
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.NoEncryption(),
    ).decode()


def fix(engine, *arguments, status=0, env=None):
    """`tfscrub fix` in the engine's folder, with that engine and its servers."""
    if "--tf-bin" not in arguments:
        arguments = ("--tf-bin", engine.program, *arguments)
    return lab.tfscrub(
        "fix",
        *arguments,
        status=status,
        cwd=engine.folder,
        env=engine.env | (env or {}),
    )


def verdicts(done):
    """Each place's verdict and action, from `fix -f json`."""
    return {
        f"{item['address']}.{item['attribute']}": (item["verdict"], item["action"])
        for item in json.loads(done.stdout)["decisions"]
    }


def assert_silent(done, *secrets):
    for secret in secrets:
        assert lab.telltale(secret) not in done.stdout + done.stderr


def changes(plan):
    return {
        item["address"]: item["change"]
        for item in json.loads(plan).get("resource_changes", [])
        if item["change"]["actions"] != ["no-op"]
    }


def guarded(plan, *options, cwd=None):
    """The addresses for which the guard fails a plan: its JSON, or a saved plan's path."""
    source, stdin = (plan, "") if isinstance(plan, Path) else ("-", plan)
    done = lab.tfscrub(
        source,
        "-f",
        "json",
        *options,
        stdin=stdin,
        status=None,
        cwd=cwd,
        env={"TFSCRUB_HASH_KEY": "made-up"},
    )
    assert done.returncode in (0, 1), done.stderr
    found = [
        item for item in json.loads(done.stdout)["findings"] if item["rule"] == GUARD
    ]
    assert all(item["severity"] == "critical" for item in found)
    assert done.returncode == 1 or not found
    return {item["address"] for item in found}


def read(server, path, headers=None, method="GET"):
    request = urllib.request.Request(
        server.url + path, headers=headers or {}, method=method
    )
    with lab.HTTP.open(request, timeout=60) as response:
        return response.read().decode()


def in_vault(vault, name):
    body = read(vault, f"/v1/secret/data/{name}", {"X-Vault-Token": lab.VAULT_TOKEN})
    return json.loads(body)["data"]["data"]
