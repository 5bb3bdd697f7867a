"""Hostile input ends with an answer, under a cap on memory and on processor time.

The caps are many times what a debug build needs: they catch a blow-up, and measure nothing.
"""

import base64
import gzip
import io
import json
import os
import resource
import subprocess
import zipfile
from functools import reduce

import pytest

PASSWORD = "made-up-Hq52-vLx83Tn"
MANY = 20_000


def capped(*arguments, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    command = [os.environ["TFSCRUB_BIN"], *arguments]
    done = subprocess.run(command, check=False, preexec_fn=cap, timeout=600, **options)
    assert PASSWORD.encode() not in (done.stdout or b"") + done.stderr
    assert b"internal error" not in done.stderr
    return done


def state(value, marks=()):
    attributes = {"password": PASSWORD, "note": value}
    instance = {"attributes": attributes, "sensitive_attributes": list(marks)}
    resources = [{"type": "acme_thing", "name": "a", "instances": [instance]}]
    head = {"version": 4, "serial": 1, "lineage": "l"}
    return json.dumps(head | {"resources": resources}).encode()


def packed(data):
    return base64.b64encode(data).decode()


def zeros(megabytes, head=b""):
    return gzip.compress(head) + gzip.compress(b" " * (1 << 20)) * megabytes


def zip_bomb():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("tfplan", b"\x08\x03")
        archive.writestr("tfstate", b" " * (320 << 20))
    return buffer.getvalue()


def layers(count):
    return reduce(
        lambda text, _: packed(gzip.compress(text.encode())), range(count), ""
    )


PAST_A_LIMIT = {
    "nesting": lambda: state("x").replace(b'"x"', b"[" * 100_000),
    "nesting limit": lambda: state("[" * 100_000),
    "decoding depth": lambda: state(layers(40)),
    "gzipped value": lambda: state(packed(zeros(1000))),
    "expansion limit": lambda: zeros(600, state("x")),
    "expansion": zip_bomb,
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_past_a_limit_the_scan_is_incomplete_and_names_it(limit):
    done = capped("--format", "json", input=PAST_A_LIMIT[limit]())
    report = json.loads(done.stdout)
    assert done.returncode == 2
    assert not report["summary"]["complete"]
    assert report["errors"][0]["cause"] == "limit"
    assert limit in report["errors"][0]["message"]


def test_a_file_over_the_size_limit_is_not_read(tmp_path):
    with open(tmp_path / "large.json", "wb") as file:
        file.write(state("x"))
        file.truncate(3 << 30)
    done = capped(tmp_path)
    assert (done.returncode, b"size limit" in done.stderr) == (2, True)


def aliases():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 40)]
    return "\n".join(["a0: &a0 [lol]", *levels])


def secrets(form):
    return "".join(form.format(f"made-up-Zq{number:06}-xLp4") for number in range(MANY))


def marked_map():
    step = {"type": "get_attr", "value": "note"}
    keys = [f"k{number}" for number in range(MANY)]
    marks = ([step, {"type": "index", "value": {"value": key}}] for key in keys)
    return state({key: f"made-up-Zq-{key}-xLp4" for key in keys}, marks)


AWKWARD = {
    "aliases": lambda: state(aliases()),
    "deep yaml": lambda: state("a:\n" + "- " * MANY + "x\n"),
    "deep xml": lambda: state("<a>" * MANY + "</a>" * MANY),
    "open tags": lambda: state("x " + "<a>" * MANY),
    "open braces": lambda: state("x " + '{"a":' * MANY),
    "open heredocs": lambda: state("cat <<EOF\n" * MANY),
    "open quotes": lambda: state("password='" * MANY),
    "names": lambda: state("password=" * MANY),
    "urls": lambda: state("a://b:" * MANY),
    "commands": lambda: state("curl mysql docker login " * MANY),
    "key headers": lambda: state("-----BEGIN PRIVATE KEY-----\n" * MANY),
    "base64 lines": lambda: state(("QUJD" * 19 + "\n") * MANY + "/" * 76),
    "copies": lambda: state(f"<{PASSWORD}>" * MANY),
    "secrets in a script": lambda: state(secrets("PASSWORD={}\n")),
    "secrets in base64": lambda: state(packed(secrets("PASSWORD={}\n").encode())),
    "secrets in yaml": lambda: state(secrets("- password: {}\n")),
    "marks": marked_map,
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_input_within_the_limits_is_read_and_redacted(name):
    done = capped("redact", input=AWKWARD[name]())
    assert done.returncode == 0, done.stderr
    assert b"made-up" not in done.stdout


def test_odd_files_in_a_folder_neither_hang_nor_hide_the_rest(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to("self")
    os.mkfifo(tmp_path / "pipe")
    with open(os.fsencode(tmp_path) + b"/caf\xe9.json", "wb") as file:
        file.write(state("x"))
    done = capped("--format", "json", tmp_path)
    assert done.returncode == 1
    assert json.loads(done.stdout)["summary"]["passed_over"] == 3


def test_a_named_fifo_without_a_writer_is_an_error(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    done = capped(tmp_path / "pipe")
    assert (done.returncode, b"empty" in done.stderr) == (2, True)


def test_an_unreadable_file_is_an_error(tmp_path):
    # Permissions do not stop root, but nobody can read this from its start.
    (tmp_path / "state.json").symlink_to("/proc/self/mem")
    done = capped(tmp_path)
    assert (done.returncode, b"state.json" in done.stderr) == (2, True)


@pytest.mark.parametrize("command", ["scan", "redact"])
def test_a_full_disk_is_an_error(command):
    with open("/dev/full", "wb") as full:
        printed = capped(command, input=state("x"), stdout=full)
    written = capped(command, "-o", "/dev/full", input=state("x"))
    for done in (printed, written):
        assert (done.returncode, b"No space left" in done.stderr) == (2, True)
