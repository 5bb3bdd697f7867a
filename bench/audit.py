#!/usr/bin/env python3
"""Time an audit of a versioned bucket on loopback MinIO, with and without latency.

Run it with the lab's Python, which has boto3. The bucket is kept for the next run.
"""

import argparse
import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import measure
import workload

BUCKET = "states"
ACCESS_KEY = "bench-access"
SECRET_KEY = "bench-made-up-secret"
LOOPBACK = "127.0.0.1"
START_SECONDS = 120
LIMIT_SECONDS = 1800


@contextmanager
def minio(data: Path) -> Iterator[int]:
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    program = measure.LAB / "env/bin/minio"
    env = {
        "HOME": str(data),
        "PATH": os.defpath,
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    server = subprocess.Popen(
        [program, "server", data / "minio", "--address", f"{LOOPBACK}:{port}"],
        env=env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_healthy(port):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit("MinIO did not start")
            time.sleep(0.1)
        yield port
    finally:
        server.terminate()
        server.wait()


def is_healthy(port: int) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError):
        direct.open(f"http://{LOOPBACK}:{port}/minio/health/cluster", timeout=5).close()
        return True
    return False


@cache
def client(port: int) -> Any:
    import boto3  # type: ignore[import-untyped]
    from botocore.config import Config  # type: ignore[import-untyped]

    return boto3.client(
        "s3",
        endpoint_url=f"http://{LOOPBACK}:{port}",
        region_name="us-east-1",
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
        config=Config(proxies={}),
    )


def create_bucket(port: int) -> None:
    client(port).create_bucket(Bucket=BUCKET)
    client(port).put_bucket_versioning(
        Bucket=BUCKET, VersioningConfiguration={"Status": "Enabled"}
    )


def upload_history(port: int, versions: int, number: int) -> None:
    """Each version replaces one resource of the one before, as an apply would."""
    generator = workload.Generator(number)
    resources = list(generator.resources(workload.STATE_BYTES["small"]))
    for serial in range(versions):
        resources[generator.random.randrange(len(resources))] = generator.resource()
        client(port).put_object(
            Bucket=BUCKET,
            Key=f"stacks/{number:04}/terraform.tfstate",
            Body=generator.state(resources, serial),
        )


def seed(data: Path, states: int, versions: int) -> None:
    shutil.rmtree(data, ignore_errors=True)
    data.mkdir(parents=True)
    # In other processes, so that boto3 does not count towards the peak that is measured.
    with minio(data) as port, ProcessPoolExecutor(4) as pool:
        pool.submit(create_bucket, port).result()
        list(pool.map(partial(upload_history, port, versions), range(states)))
    (data / "seeded").touch()


async def relay(
    source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float
) -> None:
    with suppress(ConnectionError):
        # An audit's requests have no body, so each arrives as one chunk.
        while chunk := await source.read(1 << 18):
            await asyncio.sleep(delay)
            sink.write(chunk)
            await sink.drain()
    sink.close()


def delaying_proxy(upstream: int, delay: float) -> int:
    """Serves until this script ends, and returns its port."""
    listener = socket.create_server((LOOPBACK, 0))

    async def connect(asked: asyncio.StreamReader, reply: asyncio.StreamWriter) -> None:
        # Otherwise the end of each reply can wait 40 ms for an acknowledgement.
        accepted = reply.get_extra_info("socket")
        accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        answered, ask = await asyncio.open_connection(LOOPBACK, upstream)
        await asyncio.gather(relay(asked, ask, delay), relay(answered, reply, 0))

    async def serve() -> None:
        await (await asyncio.start_server(connect, sock=listener)).serve_forever()

    threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
    return int(listener.getsockname()[1])


def audit(binary: Path, port: int, expected: int) -> list[object]:
    with tempfile.TemporaryDirectory() as home:
        report = Path(home) / "audit.json"
        env = {
            "HOME": home,
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port}",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        command = [str(binary), f"s3://{BUCKET}/", "--history", "-o", str(report)]
        cost = measure.once(command, env, [0, 1], LIMIT_SECONDS)
        if not cost.finished:
            return [cost, "", "", ""]
        summary = read_summary(report)
    if summary["scanned"] != expected:
        sys.exit(f"{summary['scanned']} versions were scanned, not {expected}")
    return [
        cost,
        *(f"{summary[name]:,}" for name in ("scanned", "findings", "secrets")),
    ]


def read_summary(report: Path) -> Any:
    """From the report's end: loading it whole would raise the next run's peak."""
    with report.open("rb") as file:
        file.seek(max(0, report.stat().st_size - 4096))
        return json.loads(file.read().rpartition(b'"summary":')[2].rstrip()[:-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=measure.RELEASE_BINARY)
    parser.add_argument("--states", type=int, default=400)
    parser.add_argument("--versions", type=int, default=50, help="of each state")
    parser.add_argument("--delay", type=int, default=30, help="in milliseconds")
    parser.add_argument("--cache", type=Path, default=workload.DEFAULT_FOLDER.parent)
    parser.add_argument("--seed-only", action="store_true")
    options = parser.parse_args()

    data = options.cache.resolve() / f"bucket-{options.states}x{options.versions}"
    if not (data / "seeded").exists():
        print(f"Seeding {data}", file=sys.stderr)
        seed(data, options.states, options.versions)
    if options.seed_only:
        return
    with minio(data) as port:
        delayed = delaying_proxy(port, options.delay / 1000)
        routes = {"Loopback": port, f"{options.delay} ms added": delayed}
        rows = [
            [name, *audit(options.binary, route, options.states * options.versions)]
            for name, route in routes.items()
        ]
    measure.print_table(["", "Cost", "Versions", "Findings", "Secrets"], rows)


if __name__ == "__main__":
    main()
