"""Audits of a real MinIO, directly and through a proxy that misbehaves."""

import csv
import gzip
import io
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import clouds
import lab
import pytest
from audits import TELLTALE, Bucket, audit, key_of, password, state
from clouds import HANG_UP, Reply, xml_error

pytestmark = pytest.mark.xdist_group("audit-s3")

FIXTURES = Path(__file__).parents[2] / "fixtures"
CONFIGURATION = """
terraform {
  backend "s3" {
    bucket                      = "BUCKET"
    key                         = "app/terraform.tfstate"
    use_path_style              = true
    use_lockfile                = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    skip_metadata_api_check     = true
  }
}
resource "random_password" "db" {
  length  = 24
  special = false
}
resource "terraform_data" "url" {
  input = "postgres://app:${random_password.db.result}@db.internal/app"
}
output "password" {
  value     = random_password.db.result
  sensitive = true
}
"""


@pytest.fixture(scope="module")
def server():
    with lab.minio() as server:
        yield server


@pytest.fixture
def bucket(server):
    return Bucket(server)


@pytest.fixture
def pair(bucket):
    """A state that a test makes trouble for, and one that it leaves alone."""
    bucket.put("troubled", state("troubled"))
    bucket.put("fine", state("fine"))
    return bucket


def holders(secret):
    return {key_of(each["source"]): each["current"] for each in secret["states"]}


def test_states_written_by_terraform(bucket, tmp_path):
    (tmp_path / "main.tf").write_text(CONFIGURATION.replace("BUCKET", bucket.name))
    terraform = lab.Engine("terraform", tmp_path, bucket.server)
    terraform.init()
    passwords = []

    def apply(*arguments):
        terraform.apply(*arguments)
        passwords.append(terraform.run("output", "-raw", "password").stdout)

    apply()
    apply("-replace=random_password.db")
    terraform.run("workspace", "new", "staging")
    apply()
    default, staging = "app/terraform.tfstate", "env:/staging/app/terraform.tfstate"

    now = bucket.audit()
    assert now.keys == [default, staging]
    assert [secret["status"] for secret in now.json["secrets"]] == ["current"] * 2

    bucket.delete(staging)
    report = bucket.audit("--history")
    secrets = sorted(report.json["secrets"], key=lambda secret: secret["first_seen"])
    assert [(secret["status"], holders(secret)) for secret in secrets] == [
        ("history-only", {default: False}),
        ("current", {default: True}),
        ("history-only", {staging: False}),
    ]
    assert {secret["origin"]["address"] for secret in secrets} == {"random_password.db"}
    assert report.summary["passed_over"] >= 3, "each apply leaves a deleted lock"
    assert not any(each in json.dumps(report.json) for each in passwords)


def test_old_versions_and_deleted_states_are_history_only(bucket):
    bucket.put("app.tfstate", state("kept", "rotated"))
    bucket.put("app.tfstate", state("kept"))
    bucket.put("gone.tfstate", state("deleted"))
    bucket.delete("gone.tfstate")

    assert bucket.audit().statuses == {"kept": "current"}
    report = bucket.audit("--history")
    assert report.statuses == {
        "kept": "current",
        "rotated": "history-only",
        "deleted": "history-only",
    }
    assert report.summary["history_only"] == 2
    kept, rotated = report.secrets["kept"], report.secrets["rotated"]
    assert kept["first_seen"] == rotated["last_seen"] != kept["last_seen"]
    assert kept["states"][0]["versions"] == 2
    assert report.json["totals"]["by_state"][f"{bucket.url}app.tfstate"]["secrets"] == 2
    assert report.json["totals"]["by_rule"]["random-password"]["secrets"] == 3


def test_a_version_from_before_versioning_is_read(server):
    bucket = Bucket(server, versioned=False)
    bucket.put("app.tfstate", state("before"))
    assert bucket.audit("--history").statuses == {"before": "current"}
    bucket.enable_versioning()
    bucket.put("app.tfstate", state("after"))
    report = bucket.audit("--history")
    assert report.statuses == {"before": "history-only", "after": "current"}


def test_a_shared_secret_is_one_entry(bucket):
    reader = json.loads(state())
    reader["resources"] = [
        {
            "mode": "data",
            "type": "terraform_remote_state",
            "name": "production",
            "provider": 'provider["terraform.io/builtin/terraform"]',
            "instances": [
                {"attributes": {"outputs": {"value": {"db_password": password("db")}}}}
            ],
        }
    ]
    bucket.put("consumer.tfstate", json.dumps(reader).encode())
    bucket.put("production.tfstate", state("db"))
    bucket.put("staging.tfstate", state("db"))
    bucket.put("staging.tfstate", state())

    [secret] = bucket.audit("--history").json["secrets"]
    assert secret["status"] == "current"
    assert key_of(secret["origin"]["source"]) == "production.tfstate"
    assert holders(secret) == {
        "consumer.tfstate": True,
        "production.tfstate": True,
        "staging.tfstate": False,
    }


def test_more_than_a_thousand_keys_and_versions(bucket):
    # The first page of versions ends inside one key's history, on a key that needs escaping.
    keys = [f"a b+c%/{number:04}" for number in range(1010)]
    old = [(keys[990], f"old{number}") for number in range(20)]
    with ThreadPoolExecutor(4) as pool:
        for batch in (old, [(key, f"n{key[-4:]}") for key in keys]):
            list(pool.map(lambda each: bucket.put(each[0], state(each[1])), batch))

    assert bucket.audit().keys == keys
    report = bucket.audit("--history")
    assert report.keys == sorted(keys + [key for key, _ in old])
    assert (report.summary["secrets"], report.summary["history_only"]) == (1030, 20)


@pytest.mark.parametrize("options", [[], ["--history"]])
def test_odd_keys(bucket, options):
    keys = ["a b", "a+b", "a%20b", "100%", "é/状態", "a&b=<c>?d#e", "env:/x", " pad "]
    keys += ["quote'\"", "(a)*[b]{c}~!$,;@", "back\\slash"]
    for key in keys:
        bucket.put(key, state("odd"))
    assert bucket.audit(*options).keys == sorted(keys)
    for key in keys:
        assert audit(bucket.url + key, *options, env=bucket.server.env).keys == [key]


def test_states_are_known_by_content(bucket):
    bucket.put("plain", state("plain"))
    bucket.put("packed.gz", gzip.compress(state("packed")))
    bucket.put("encoded", gzip.compress(state("encoded")), ContentEncoding="gzip")
    bucket.put("large", state("large") + b" " * 2_000_000)
    bucket.put("notes.json", json.dumps({"password": password("notes")}).encode())
    bucket.put("folder/", b"")
    report = bucket.audit()
    assert set(report.secrets) == {"plain", "packed", "encoded", "large"}
    assert report.summary["passed_over"] == 2


def test_large_strangers_are_not_downloaded(bucket):
    locks = ["app.tfstate.tflock", ".terraform.tfstate.lock.info"]
    noise = random.Random(1).randbytes(3_000_000)
    strangers = {
        "image.iso": noise,
        "logs.gz": gzip.compress(noise, 1),
        "bundle.js": b"const events = " + noise.hex().encode(),
    }
    for key, body in (strangers | dict.fromkeys(locks, b'{"ID":"1"}')).items():
        bucket.put(key, body)
    bucket.put("app.tfstate", state("app"))

    with clouds.proxy(bucket.server) as proxy:
        report = bucket.audit(via=proxy.url)
    assert (report.keys, report.summary["passed_over"]) == (["app.tfstate"], 5)
    for key in strangers:
        [request] = proxy.asked_for(key)
        assert int(request.headers["range"].removeprefix("bytes=0-")) < 100_000
    assert {request.method for request in proxy.requests} == {"GET"}


def test_malformed_and_encrypted_states_are_counted(pair):
    pair.put("troubled", state("troubled")[:-20])
    pair.put("tofu", (FIXTURES / "encrypted/terraform.tfstate").read_bytes())
    report = pair.audit(status=2)
    assert report.causes == {"troubled": "malformed"}
    assert (report.summary["protected"], set(report.secrets)) == (1, {"fine"})


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (xml_error(403, "AccessDenied", lab.SECRET_KEY), "denied"),
        (xml_error(403, "InvalidObjectState"), "archived"),
        (
            xml_error(400, "InvalidRequest", "stored using Server Side Encryption"),
            "encrypted",
        ),
        (xml_error(404, "NoSuchKey"), "unreadable"),
        (HANG_UP, "unreadable"),
        (Reply(state("troubled"), cut_after=50), "unreadable"),
    ],
    ids=["denied", "archived", "customer-key", "vanished", "dropped", "cut-short"],
)
def test_an_unreadable_object_is_survived_and_counted(pair, reply, cause):
    def interfere(request):
        return reply if request.path.endswith("/troubled") else None

    with clouds.proxy(pair.server, interfere) as proxy:
        report = pair.audit("--history", status=2, via=proxy.url)
    assert report.causes == {"troubled": cause}
    assert report.summary["not_read"] == {cause: 1}
    assert not report.summary["complete"]
    assert set(report.secrets) == {"fine"}
    assert lab.SECRET_KEY not in json.dumps(report.json)


@pytest.mark.parametrize(
    ("reply", "times"),
    [
        (HANG_UP, 2),
        (Reply(state("troubled"), cut_after=50), 2),
        (xml_error(500, "InternalError"), 2),
        (xml_error(503, "SlowDown"), 2),
        (xml_error(400, "RequestTimeout"), 1),
        (replace(xml_error(429, "TooManyRequests"), headers={"Retry-After": "0"}), 8),
    ],
    ids=["dropped", "cut-short", "internal", "slow-down", "timeout", "retry-after"],
)
def test_listings_and_downloads_are_retried(pair, reply, times):
    def interfere(request):
        tries = sum(each.target == request.target for each in proxy.requests)
        return reply if tries <= times else None

    with clouds.proxy(pair.server, interfere) as proxy:
        assert pair.audit(via=proxy.url).keys == ["fine", "troubled"]


def test_a_listing_that_fails_midway_is_incomplete(pair):
    def interfere(request):
        if "continuation-token" in request.query:
            return xml_error(403, "AccessDenied")
        reply = clouds.forward(pair.server, request)
        more = b"<NextContinuationToken>2</NextContinuationToken><IsTruncated>true"
        return replace(reply, body=reply.body.replace(b"<IsTruncated>false", more))

    with clouds.proxy(pair.server, interfere) as proxy:
        report = pair.audit(status=2, via=proxy.url)
    assert (report.keys, report.causes) == (["fine", "troubled"], {"": "denied"})


def test_concurrency_is_used_and_bounded(bucket):
    for number in range(12):
        bucket.put(f"{number}.tfstate", state("db"))
    together = threading.Barrier(3, timeout=lab.START_SECONDS)
    in_flight, peaks = set(), []

    def interfere(request):
        if request.path.endswith(".tfstate"):
            in_flight.add(request.path)
            together.wait()
            peaks.append(len(in_flight))
            in_flight.remove(request.path)

    with clouds.proxy(bucket.server, interfere) as proxy:
        assert len(bucket.audit("--concurrency=3", via=proxy.url).keys) == 12
    assert max(peaks) == 3


def test_profiles(pair, tmp_path):
    (tmp_path / ".aws").mkdir()
    (tmp_path / "keys.json").write_text(
        json.dumps(
            {
                "Version": 1,
                "AccessKeyId": lab.ACCESS_KEY,
                "SecretAccessKey": lab.SECRET_KEY,
            }
        )
    )
    endpoint = f"endpoint_url = {pair.server.url}"
    (tmp_path / ".aws/config").write_text(
        f"[default]\n{endpoint}\n"
        f"[profile auditor]\n{endpoint}\n"
        f"[profile process]\n{endpoint}\ncredential_process = cat {tmp_path}/keys.json\n"
    )
    (tmp_path / ".aws/credentials").write_text(
        "[default]\naws_access_key_id = nobody\naws_secret_access_key = made-up\n"
        f"[auditor]\naws_access_key_id = {lab.ACCESS_KEY}\n"
        f"aws_secret_access_key = {lab.SECRET_KEY}\n"
    )
    home = {"HOME": str(tmp_path)}
    assert audit(pair.url, env=home, status=2).causes == {"": "denied"}
    for profile in ("auditor", "process"):
        assert len(audit(pair.url, env=home | {"AWS_PROFILE": profile}).keys) == 2


def role(bucket, *more):
    """Temporary credentials from MinIO that can only read, with `more` statements."""
    reads = ["ListBucket", "ListBucketVersions", "GetObject", "GetObjectVersion"]
    statements = [
        {
            "Effect": effect,
            "Action": [f"s3:{action}" for action in actions],
            "Resource": [f"arn:aws:s3:::{bucket.name}{suffix}"],
        }
        for effect, actions, suffix in [("Allow", reads, "*"), *more]
    ]
    granted = bucket.server.client("sts").assume_role(
        RoleArn="arn:minio:iam:::role/auditor",
        RoleSessionName="audit",
        Policy=json.dumps({"Version": "2012-10-17", "Statement": statements}),
    )["Credentials"]
    return bucket.server.env | {
        "AWS_ACCESS_KEY_ID": granted["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": granted["SecretAccessKey"],
        "AWS_SESSION_TOKEN": granted["SessionToken"],
    }


def test_a_read_only_role_with_a_denied_object(pair):
    assert len(audit(pair.url, "--history", env=role(pair)).keys) == 2
    env = role(pair, ("Deny", ["GetObject", "GetObjectVersion"], "/troubled"))
    report = audit(pair.url, "--history", env=env, status=2)
    assert (report.keys, report.causes) == (["fine"], {"troubled": "denied"})


def test_the_bucket_tells_its_region(pair):
    def interfere(request):
        if "/eu-west-1/" in request.headers["authorization"]:
            return None
        moved = xml_error(301, "PermanentRedirect")
        return replace(moved, headers={"x-amz-bucket-region": "eu-west-1"})

    with clouds.proxy(pair.server, interfere) as proxy:
        assert len(pair.audit(via=proxy.url).keys) == 2


def test_nothing_to_read_is_an_error(bucket):
    assert "no Terraform state" in bucket.audit(status=2).json["errors"][0]["message"]
    missing = audit("s3://no-such-bucket/", env=bucket.server.env, status=2)
    assert "no such bucket" in missing.json["errors"][0]["message"]


def test_prefixes_and_globs(bucket):
    keys = ["dev/app.tfstate", "prod/app.tfstate", "prod/db", "prod/old/app.tfstate"]
    for key in keys:
        bucket.put(key, state("db"))
    assert audit(f"{bucket.url}prod/", env=bucket.server.env).keys == keys[1:]
    assert bucket.audit("--include=prod/**").keys == keys[1:]
    assert bucket.audit("--exclude=*.tfstate").keys == ["prod/db"]
    with clouds.proxy(bucket.server) as proxy:
        report = bucket.audit("--include=*.tfstate", "--exclude=old", via=proxy.url)
    assert report.keys == keys[:2]
    assert len(proxy.requests) == 3, "one listing, and only what was chosen"


def test_nothing_but_the_report_is_written(pair, tmp_path):
    env = pair.server.env | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    done = lab.tfscrub(pair.url, "-o", "audit.html", cwd=tmp_path, env=env, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["audit.html"]
    assert TELLTALE not in (tmp_path / "audit.html").read_text() + done.stdout


def test_csv_has_a_row_for_each_secret_and_no_formula(bucket):
    bucket.put("a.tfstate", state("old"))
    bucket.put("a.tfstate", state("shared"))
    bucket.put('b;=1+1,"x"', state("shared"))
    hostile = json.loads(state("x"))
    hostile["resources"][0]["module"] = "=SUM(1,2)\n@x"
    bucket.put("c.tfstate", json.dumps(hostile).encode())
    bucket.put("damaged.tfstate", state("db")[:-20])

    options = [bucket.url, "--history", "--format=csv"]
    text = lab.tfscrub(*options, env=bucket.server.env, status=2).stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    statuses = [row["status"] for row in rows]
    assert statuses == ["current", "current", "history-only", "not-read"]
    assert rows[0]["states"].count(bucket.url) == 2
    assert all(row["first_seen"] and row["remedy"] for row in rows[:3])
    assert "SUM" in text
    for delimiter in ",;":
        for row in csv.reader(io.StringIO(text), delimiter=delimiter):
            assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row)
    assert TELLTALE not in text


def test_mask_takes_its_secrets_from_an_object(bucket):
    bucket.put("app/terraform.tfstate", state("app"))
    log = f"signed in with {password('app')} at noon\n"
    url = f"{bucket.url}app/terraform.tfstate"
    masked = lab.tfscrub("mask", "--from", url, env=bucket.server.env, stdin=log).stdout
    assert masked == "signed in with TFSCRUB_REDACTED at noon\n"
