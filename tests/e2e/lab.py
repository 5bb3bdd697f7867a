"""Real engines and servers from `install-lab`, kept away from the user's accounts and settings."""

import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LAB = Path(os.environ.get("TFSCRUB_LAB") or Path.home() / ".cache/tfscrub-lab")
ENGINES = {
    "terraform": "env/bin/terraform",
    "terraform-1.5": "old/bin/terraform",
    "tofu": "env/bin/tofu",
}
LEGACY_ENGINES = {
    "terraform-0.11": "legacy/bin/terraform",
    "terraform-0.12": "legacy-plan/bin/terraform",
}
REGION = "us-east-1"
ACCESS_KEY = "lab-access"
SECRET_KEY = "lab-made-up-secret"
VAULT_TOKEN = "lab-made-up-root"
COMMAND_SECONDS = 900
START_SECONDS = 120
# A panic ends tfscrub with the status of any other error, so only this tells the two apart.
PANIC = "internal error at"

Result = subprocess.CompletedProcess[str]
Argument = str | Path

# The default opener would send loopback requests to the user's proxy.
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def program(path: str) -> Path:
    found = LAB / path
    if not found.exists():
        raise FileNotFoundError(f"{found} is missing: run tests/e2e/install-lab")
    return found


def binary() -> Path:
    """The tfscrub under test."""
    found = Path(os.environ.get("TFSCRUB_BIN", ""))
    if not found.is_file():
        raise FileNotFoundError("set TFSCRUB_BIN to the path of a tfscrub binary")
    return found.resolve()


def hermetic(home: Path) -> dict[str, str]:
    """An environment that inherits nothing and holds no credentials."""
    return {
        "HOME": str(home),
        "PATH": os.defpath,
        "LANG": "C.UTF-8",
        "CHECKPOINT_DISABLE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def execute(
    command: Sequence[Argument],
    env: Mapping[str, str],
    cwd: Path | None = None,
    stdin: str = "",
    status: int | None = 0,
) -> Result:
    """Run a command, and fail unless it exits with `status`. None accepts any but a panic."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env=env,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=COMMAND_SECONDS,
        check=False,
    )
    if PANIC in done.stderr:
        raise AssertionError(f"tfscrub panicked\n{done.stderr}")
    if status not in (None, done.returncode):
        words = " ".join(map(str, command))
        raise AssertionError(
            f"{words} exited {done.returncode}, not {status}\n"
            f"{done.stdout[-2000:]}\n{done.stderr}"
        )
    return done


def tfscrub(
    *arguments: Argument,
    status: int | None = 0,
    stdin: str = "",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Result:
    with tempfile.TemporaryDirectory() as home:
        environment = hermetic(Path(home)) | dict(env or {})
        return execute([binary(), *arguments], environment, cwd, stdin, status)


@dataclass(frozen=True)
class Server:
    url: str
    env: Mapping[str, str]
    """What a client needs in its environment to reach this server."""

    def client(self, service: str) -> Any:
        """A boto3 client for moto or MinIO."""
        import boto3  # type: ignore[import-untyped]
        from botocore.config import Config  # type: ignore[import-untyped]

        return boto3.client(
            service,
            endpoint_url=self.url,
            region_name=REGION,
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            config=Config(proxies={}),
        )


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def answers(request: str | urllib.request.Request) -> bool:
    try:
        with HTTP.open(request, timeout=5):
            return True
    except OSError:
        return False


@contextmanager
def serve(
    command: Sequence[Argument], health: str, env: Mapping[str, str]
) -> Iterator[None]:
    """Keep a server running, in a folder of its own, from when `health` answers."""
    with tempfile.TemporaryDirectory() as home, open(f"{home}/log", "w") as log:
        environment = hermetic(Path(home)) | dict(env)
        process = subprocess.Popen(
            command, cwd=home, env=environment, stdout=log, stderr=log
        )
        try:
            deadline = time.monotonic() + START_SECONDS
            while not answers(health):
                if process.poll() is not None or time.monotonic() > deadline:
                    said = Path(log.name).read_text()
                    raise RuntimeError(f"{command[0]} did not start:\n{said}")
                time.sleep(0.1)
            yield
        finally:
            process.kill()
            process.wait()


def aws_server(url: str) -> Server:
    env = {
        "AWS_ENDPOINT_URL": url,
        "AWS_REGION": REGION,
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        # A call that the server lacks is otherwise retried for many minutes.
        "AWS_MAX_ATTEMPTS": "2",
    }
    return Server(url, env)


@contextmanager
def moto() -> Iterator[Server]:
    port = str(free_port())
    url = f"http://127.0.0.1:{port}"
    command = [str(program("py/bin/moto_server")), "-H", "127.0.0.1", "-p", port]
    with serve(command, f"{url}/moto-api/", {}):
        yield aws_server(url)


@contextmanager
def minio() -> Iterator[Server]:
    address = f"127.0.0.1:{free_port()}"
    command = [str(program("env/bin/minio")), "server", "data", "--address", address]
    env = {
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    with serve(command, f"http://{address}/minio/health/cluster", env):
        yield aws_server(f"http://{address}")


@contextmanager
def vault(token: str = VAULT_TOKEN) -> Iterator[Server]:
    """A dev server with a version 2 key-value store at `secret/`."""
    address = f"127.0.0.1:{free_port()}"
    url = f"http://{address}"
    command = [
        str(program("vault/bin/vault")),
        "server",
        "-dev",
        "-dev-no-store-token",
        f"-dev-root-token-id={token}",
        f"-dev-listen-address={address}",
    ]
    with serve(command, f"{url}/v1/sys/health", {}):
        # The health check passes before the token and the store exist.
        mounted = urllib.request.Request(
            f"{url}/v1/secret/config", headers={"X-Vault-Token": token}
        )
        deadline = time.monotonic() + START_SECONDS
        while not answers(mounted):
            if time.monotonic() > deadline:
                raise RuntimeError("Vault did not mount secret/")
            time.sleep(0.1)
        yield Server(url, {"VAULT_ADDR": url, "VAULT_TOKEN": token})


class Engine:
    """Terraform or OpenTofu in one folder. It reaches only the servers it is given."""

    def __init__(self, name: str, folder: Path, *servers: Server) -> None:
        self.name = name
        self.folder = folder
        self.program = program((ENGINES | LEGACY_ENGINES)[name])
        self._home = tempfile.TemporaryDirectory()
        home = Path(self._home.name)
        self.env = hermetic(home) | {
            "PATH": f"{self.program.parent}{os.pathsep}{os.defpath}",
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
        }
        for server in servers:
            self.env |= server.env
        if name in ENGINES:
            mirror = json.dumps(str(program("env/plugins")))
            (home / "terraformrc").write_text(
                f"provider_installation {{\n  filesystem_mirror {{ path = {mirror} }}\n}}\n"
            )
            self.env["TF_CLI_CONFIG_FILE"] = str(home / "terraformrc")
        for verb in ("init", "plan", "apply", "destroy", "show"):
            self.env[f"TF_CLI_ARGS_{verb}"] = "-no-color"

    def run(self, *arguments: Argument, status: int | None = 0) -> Result:
        return execute([self.program, *arguments], self.env, self.folder, "", status)

    def init(self, *arguments: Argument) -> Result:
        return self.run("init", *arguments)

    def apply(self, *arguments: Argument) -> Result:
        return self.run("apply", "-auto-approve", *arguments)

    def show(self, *saved: Argument) -> str:
        """`show -json` of the state, or of a saved plan."""
        return self.run("show", "-json", *saved).stdout

    def plan(self, out: str, *arguments: Argument) -> str:
        """Save a plan as `out` and return its JSON."""
        self.run("plan", f"-out={out}", *arguments)
        return self.show(out)

    @property
    def state(self) -> Path:
        return self.folder / "terraform.tfstate"


def attributes(state: str, address: str) -> list[dict[str, Any]]:
    """The attributes of every instance of `[data.]TYPE.NAME`, in any module."""
    found = [
        instance["attributes"]
        for resource in json.loads(state)["resources"]
        for prefix in ["data." if resource["mode"] == "data" else ""]
        if f"{prefix}{resource['type']}.{resource['name']}" == address
        for instance in resource["instances"]
    ]
    if not found:
        raise LookupError(f"{address} is not in the state")
    return found


def telltale(secret: str) -> str:
    """The secret, or for a PEM key one line of it that its public half lacks."""
    if not secret.startswith("-----"):
        return secret
    body = secret.strip().splitlines()[1:-1]
    return body[-2] if len(body) > 3 else body[0]
