"""How the action and the hook get a tfscrub. Releases are on a loopback server, and `cargo` only records its arguments."""

import hashlib
import io
import os
import shutil
import tarfile
import tomllib
from pathlib import Path

import clouds
import lab
import pytest

ROOT = Path(__file__).parents[2]
TAG = "v" + tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
NAME = f"tfscrub-{TAG}-x86_64-unknown-linux-musl"
COMMIT = "1f" * 20
PROGRAM = b"#!/bin/sh\necho released\n"


def archive(program, names=("tfscrub", "tfscrub.1")):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name in names:
            member = tarfile.TarInfo(f"{NAME}/{name}")
            member.size = len(program)
            tar.addfile(member, io.BytesIO(program))
    return packed.getvalue()


@pytest.fixture
def assets():
    packed = archive(PROGRAM)
    sums = (
        f"{'0' * 64}  other.zip\n{hashlib.sha256(packed).hexdigest()}  {NAME}.tar.gz\n"
    )
    return {
        f"{NAME}.tar.gz": packed,
        "SHA256SUMS": sums.encode(),
        "COMMIT": f"{COMMIT}\n".encode(),
    }


@pytest.fixture
def runner(tmp_path):
    cargo = tmp_path / "cargo"
    cargo.write_text(f'#!/bin/sh\nprintf "%s|" "$@" >>{tmp_path}/built\n')
    cargo.chmod(0o700)
    return lab.hermetic(tmp_path) | {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}


@pytest.fixture
def install(assets, runner, tmp_path):
    def answer(request):
        name = request.path.removeprefix(f"/acme/tfscrub/releases/download/{TAG}/")
        return (
            clouds.Reply(assets[name]) if name in assets else clouds.Reply(status=404)
        )

    with clouds.stub(answer) as server:

        def install(step, ref, status=0, **more):
            env = runner | {
                "RUNNER_TEMP": str(tmp_path),
                "RUNNER_OS": "Linux",
                "RUNNER_ARCH": "X64",
                "GITHUB_SERVER_URL": server.url,
                "GITHUB_OUTPUT": str(tmp_path / "output"),
                "ACTION_REPOSITORY": "acme/tfscrub",
                "ACTION_REF": ref,
            }
            command = ["bash", ROOT / "scripts/action-install", step]
            return lab.execute(command, env | more, tmp_path, status=status)

        yield install


@pytest.mark.parametrize("ref", [TAG, COMMIT])
def test_a_release_is_downloaded(install, tmp_path, ref):
    install("download", ref)
    assert lab.execute([tmp_path / "tfscrub/bin/tfscrub"], {}).stdout == "released\n"
    assert not (tmp_path / "output").exists()


@pytest.mark.parametrize("asset", [f"{NAME}.tar.gz", "SHA256SUMS"])
def test_a_download_with_another_checksum_is_refused(install, assets, tmp_path, asset):
    assets[asset] = archive(b"#!/bin/sh\necho changed\n") if "tar" in asset else b""
    assert "checksum" in install("download", TAG, status=2).stdout
    assert not (tmp_path / "tfscrub").exists()


def test_an_archive_without_the_program_is_refused(install, assets):
    packed = assets[f"{NAME}.tar.gz"] = archive(PROGRAM, ["tfscrub.1"])
    listed = f"{hashlib.sha256(packed).hexdigest()}  {NAME}.tar.gz\n"
    assets["SHA256SUMS"] = listed.encode()
    assert "holds no tfscrub" in install("download", TAG, status=2).stdout


@pytest.mark.parametrize("ref", ["main", "2e" * 20])
def test_any_other_commit_builds_only_what_it_needs(install, tmp_path, ref):
    def features(**env):
        for step in ("download", "build"):
            install(step, ref, **env)
        return (tmp_path / "built").read_text().split("--no-default-features|")[-1]

    assert features(INPUT_PATHS="plan.bin") == "--features||"
    assert features(INPUT_PATHS="s3://states/") == "--features|cloud|"
    assert features(TFSCRUB_IDENTITY="made-up") == "--features|default|"
    (tmp_path / ".tfscrub.toml").write_text("[seal]\nrecipients = []\n")
    assert features() == "--features|default|"
    assert len(set((tmp_path / "output").read_text().splitlines())) == 3
    assert not (tmp_path / "tfscrub").exists()


def test_the_hook_builds_the_small_form_once(runner, tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "scripts", clone / "scripts")
    with (tmp_path / "cargo").open("a") as cargo:
        cargo.write(
            f"mkdir -p target/hook/bin && ln -s {lab.binary()} target/hook/bin/tfscrub\n"
        )
    for _ in range(2):
        state = ROOT / "fixtures/app/terraform.tfstate"
        done = lab.execute([clone / "scripts/hook", "scan", state], runner, status=1)
        assert "aws_db_instance.main.password" in done.stdout
    assert (tmp_path / "built").read_text().count("--no-default-features") == 1
