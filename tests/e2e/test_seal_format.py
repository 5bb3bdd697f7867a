"""docs/sealed-format.md is enough to open a sealed state without tfscrub."""

import os
import subprocess
import sys

import lab
import pytest
import sealing

FIXTURES = sealing.REPOSITORY / "fixtures"
SAMPLES = FIXTURES / "formats/v1/sealed"
ORIGINAL = (SAMPLES / "original.tfstate").read_bytes()


@pytest.fixture
def identity(tmp_path):
    parts = (SAMPLES / "identity.parts").read_text().split()
    (tmp_path / "key.txt").write_text("".join(["AGE-SECRET-KEY-", *parts, "\n"]))
    return tmp_path / "key.txt"


def by_the_page(sealed, identity):
    (program,) = sealing.documented("sealed-format.md", "Decrypting")
    path = f"{lab.program('age/bin/age').parent}{os.pathsep}{os.defpath}"
    return subprocess.run(
        [sys.executable, "-c", program, sealed, identity],
        env={"PATH": path},
        capture_output=True,
        check=False,
    )


@pytest.mark.parametrize("name", ["secrets", "all", "recovery"])
def test_the_page_opens_a_sample(name, identity):
    done = by_the_page(SAMPLES / f"{name}.sealed", identity)
    assert done.stdout == ORIGINAL, done.stderr


def test_the_page_restores_the_encoding(identity):
    done = by_the_page(SAMPLES / "utf-16.sealed", identity)
    assert done.stdout == f"\ufeff{ORIGINAL.decode()}".encode("utf-16-le"), done.stderr


def test_the_page_notices_an_edit(identity, tmp_path):
    edited = tmp_path / "edited.sealed"
    edited.write_bytes(
        (SAMPLES / "secrets.sealed").read_bytes().replace(b"w-1", b"w-3")
    )
    done = by_the_page(edited, identity)
    assert (done.stdout, done.stderr) == (b"", b"the MAC does not match\n")


@pytest.mark.parametrize("folder", ["app", "azure", "deposed"])
def test_the_page_opens_what_is_sealed_today_to_a_key_of_ages(folder, tmp_path):
    keygen, identity = lab.program("age/bin/age-keygen"), tmp_path / "key.txt"
    lab.execute([keygen, "-o", identity], {})
    recipient = lab.execute([keygen, "-y", identity], {}).stdout.strip()
    state, sealed = FIXTURES / folder / "terraform.tfstate", tmp_path / "state.sealed"
    lab.tfscrub("seal", state, "-r", recipient, "-o", sealed)
    assert by_the_page(sealed, identity).stdout == state.read_bytes()
    assert lab.tfscrub("unseal", sealed, "-i", identity).stdout == state.read_text()
