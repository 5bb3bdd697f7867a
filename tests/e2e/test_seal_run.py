"""What `run` gives its child, and what it refuses to start."""

import json
import os
import pty
import signal
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import sealing
from sealing import OWN_FAILURE, SECRET, Project

# Notes each signal, and leaves when `held` is removed.
LISTENER = """
import os, signal, time
def note(number, _):
    with open("signals", "a") as file:
        print(number, file=file)
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    if signal.getsignal(number) != signal.SIG_IGN:
        signal.signal(number, note)
open("signals", "w").close()
open("held", "w").close()
while os.path.exists("held"):
    time.sleep(0.01)
time.sleep(0.3)
raise SystemExit(7)
"""
CLIENT = """
import base64, http.client, json, os, urllib.parse
url = urllib.parse.urlsplit(os.environ["TF_HTTP_ADDRESS"])
def ask(method, password):
    pair = f"{os.environ['TF_HTTP_USERNAME']}:{password}".encode()
    headers = {"Authorization": "Basic " + base64.b64encode(pair).decode()}
    connection = http.client.HTTPConnection(url.netloc)
    connection.request(method, url.path, headers={} if password is None else headers)
    reply = connection.getresponse()
    return [reply.status, reply.read().decode()]
methods = ["GET", "POST", "LOCK", "UNLOCK", "DELETE"]
refused = [ask(method, password) for method in methods for password in (None, "", "wrong")]
print(json.dumps([refused, ask("GET", os.environ["TF_HTTP_PASSWORD"])]))
"""
WITH_TERMINAL = """
import os, sys
terminal = os.open(sys.argv[1], os.O_RDWR)
os.login_tty(terminal)
os.execvp(sys.argv[2], sys.argv[2:])
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, str(tmp_path / "app.sealed"))
    project.run("true", options=["--create"])
    return project


def refusal(project, *arguments, options=()):
    before = Path(project.store).read_bytes()
    done = project.run("echo", *arguments, options=options, status=OWN_FAILURE)
    assert done.stdout == ""
    assert Path(project.store).read_bytes() == before
    return done.stderr


@contextmanager
def listening(project, *prefix):
    listener = project.wrapped(sys.executable, "-c", LISTENER)
    with project.start([*prefix, *listener]) as running:
        sealing.wait_for((project.folder / "held").exists)
        yield running


def heard(project, running, at_least=1):
    noted = project.folder / "signals"
    sealing.wait_for(lambda: len(noted.read_text().split()) >= at_least)
    project.release()
    assert running.finish()[0] == 7
    return [int(number) for number in noted.read_text().split()]


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["process", "group"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_arrives_once_without_a_terminal(project, name, send):
    with listening(project) as running:
        send(running.process.pid, signal.Signals[name])
        assert heard(project, running) == [signal.Signals[name]]


@contextmanager
def listening_on_a_terminal(project):
    keyboard, terminal = pty.openpty()
    prefix = [sys.executable, "-c", WITH_TERMINAL, os.ttyname(terminal)]
    try:
        with listening(project, *prefix) as running:
            yield running, keyboard
    finally:
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize("source", ["keyboard", "process"])
def test_an_interrupt_arrives_once_with_a_terminal(project, source):
    with listening_on_a_terminal(project) as (running, keyboard):
        if source == "keyboard":
            os.write(keyboard, b"\x03")
        else:
            running.process.send_signal(signal.SIGINT)
        assert heard(project, running) == [signal.SIGINT]


def test_an_interrupt_to_the_group_arrives_once_with_a_terminal(project):
    """As from `kill -INT %1`. tfscrub is paused so that two signals cannot merge."""
    with listening_on_a_terminal(project) as (running, _):
        running.process.send_signal(signal.SIGSTOP)
        os.waitpid(running.process.pid, os.WUNTRACED)
        os.killpg(running.process.pid, signal.SIGINT)
        with suppress(TimeoutError):
            sealing.wait_for((project.folder / "signals").read_text, seconds=1)
        running.process.send_signal(signal.SIGCONT)
        assert heard(project, running) == [signal.SIGINT]


def test_nohup_protects_the_child(project):
    with listening(project, "nohup") as running:
        running.process.send_signal(signal.SIGHUP)
        assert heard(project, running, at_least=0) == []


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 2", 2), ("kill -TERM $$", 143)]
)
def test_the_exit_status_passes_through(project, script, status):
    assert project.run("sh", "-c", script, status=None).returncode == status


def test_a_missing_program_is_our_own_failure(project):
    assert "cannot run" in project.run("./missing", status=OWN_FAILURE).stderr


def test_only_the_password_opens_the_server(project):
    project.init().apply()
    refused, allowed = json.loads(project.run(sys.executable, "-c", CLIENT).stdout)
    assert refused == [[401, ""]] * 15
    assert allowed[0] == 200 and SECRET in allowed[1]


def test_the_child_has_a_private_umask_a_fresh_password_and_no_identity(project):
    project.env["TFSCRUB_IDENTITY"] = project.identity.read_text()
    project.env["TF_HTTP_UPDATE_METHOD"] = "PUT"
    script = f"umask 022; tfscrub run --store {project.store} -- sh -c 'umask; env'"
    passwords = set()
    for _ in range(2):
        umask, *lines = project.shell(script).stdout.splitlines()
        assert "AGE-SECRET-KEY" not in "".join(lines)
        env = dict(line.split("=", 1) for line in lines)
        assert umask == "0077"
        assert env["TF_HTTP_ADDRESS"].startswith("http://127.0.0.1:")
        assert "TF_HTTP_UPDATE_METHOD" not in env
        passwords.add(env["TF_HTTP_PASSWORD"])
    assert len(passwords) == 2


def test_the_store_can_come_from_the_settings(project):
    settings = 'version = 1\n[seal]\nstore = "app.sealed"\n'
    (project.root / ".tfscrub.toml").write_text(settings)
    project.env["TFSCRUB_IDENTITY"] = project.identity.read_text()
    project.shell("tfscrub run -- terraform init")
    project.shell("tfscrub run -- terraform apply -auto-approve")
    assert project.names() == {"keeper"}


def test_a_missing_store_needs_create(project):
    Path(project.store).unlink()
    assert "--create" in project.run("true", status=OWN_FAILURE).stderr
    assert not Path(project.store).exists()


OWN_ADDRESS = 'terraform {\n  backend "http" { address = "http://127.0.0.1:1" }\n}'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("backend.tf", ""),
        ("backend.tf", 'terraform {\n  backend "local" {}\n}'),
        ("backend.tf", "terraform {\n  cloud {}\n}"),
        ("backend.tf", OWN_ADDRESS),
        ("backend.tofu", 'terraform {\n  backend "local" {}\n}'),
        ("a_override.tf", 'terraform {\n  backend "local" {}\n}'),
        ("override.tf.json", '{"terraform": {"backend": {"local": {}}}}'),
    ],
    ids=["none", "local", "cloud", "address", "tofu", "override", "json"],
)
def test_a_backend_that_is_not_ours_is_refused(project, name, text):
    project.write(name, text)
    assert "nothing would be sealed" in refusal(project)


@pytest.mark.parametrize(
    "arguments",
    [
        "-migrate-state",
        "-force-copy",
        "-backend-config=address=http://127.0.0.1:1",
        "-backend-config address=http://127.0.0.1:1",
        "-backend-config=http.tfbackend",
    ],
)
def test_an_init_that_would_bypass_the_store_is_refused(project, arguments):
    project.write("http.tfbackend", 'address = "http://127.0.0.1:1"\n')
    assert "error" in refusal(project, "init", *arguments.split())
    project.env["TF_CLI_ARGS_init"] = arguments
    assert "error" in refusal(project, "init")


def test_an_identity_that_could_not_open_the_state_is_refused(project):
    theirs = project.tfscrub("keygen", "-o", "../theirs.txt").stdout.strip()
    options = ["--recipient", theirs, "--drop-recipients"]
    assert "could not open what it would write" in refusal(project, options=options)
    project.identity = project.root / "theirs.txt"
    assert "cannot open" in refusal(project)


def test_a_store_that_is_edited_empty_or_in_clear_is_refused(project):
    store, plain = Path(project.store), project.unsealed()
    store.write_text(store.read_text().replace('"serial": 0', '"serial": 9'))
    assert "edited or damaged" in refusal(project)
    store.write_text(plain)
    assert "not sealed" in refusal(project, options=["--create"])
    store.write_text("")
    assert "error" in refusal(project, options=["--create"])
