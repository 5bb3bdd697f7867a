"""Make docs/audit.png from an audit of a made-up bucket. With the lab's Python:

TFSCRUB_BIN=target/release/tfscrub PYTHONPATH=tests/e2e python scripts/screenshot.py
"""

import datetime
import random
import tempfile
from pathlib import Path

import browser
import clouds
import lab
from audits import KEY, password, resource, state_of

PICTURE = Path(__file__).parents[1] / "docs/audit.png"
START = datetime.date(2025, 1, 6)
SECRETS = [
    ("aws_db_instance", "main", "password"),
    ("random_password", "session", "result"),
    ("aws_iam_access_key", "deploy", "secret"),
    ("aws_secretsmanager_secret_version", "api", "secret_string"),
    ("azuread_application_password", "sso", "value"),
    ("google_service_account_key", "ci", "private_key"),
]


def history(stage: str, app: str) -> dict[str, bytes | None]:
    """A year of applies, some of which rotate a secret."""
    chance = random.Random(stage + app)
    values = {kind: f"{stage}{app}{kind}" for kind in chance.sample(SECRETS, 3)}
    versions: dict[str, bytes | None] = {}
    for days in sorted(chance.sample(range(330), 14)):
        if chance.random() < 0.1:
            values[chance.choice(list(values))] += "rotated"
        resources = [
            resource(kind, name, **{attribute: password(value)})
            for (kind, name, attribute), value in values.items()
        ]
        is_copied = {"prod": True, "staging": days > 90, "dev": 40 < days < 200}[stage]
        if app == "billing" and is_copied:
            resources.append(
                resource("aws_iam_access_key", "ci", secret=password("ci"))
            )
        versions[str(START + datetime.timedelta(days))] = state_of(*resources)
    return versions


def main() -> None:
    states = {
        f"{app}/{stage}.tfstate": history(stage, app)
        for app in ("billing", "checkout", "identity", "search", "warehouse")
        for stage in ("prod", "staging", "dev")
    }
    with tempfile.TemporaryDirectory() as folder, browser.chromium() as chromium:
        report = Path(folder) / "audit.html"
        with clouds.dated_bucket(states) as gcs:
            env = {**clouds.gcs_server(gcs.url).env, **KEY}
            lab.tfscrub("gs://states", "--history", "-o", report, env=env, status=1)
        page = chromium.new_page(viewport={"width": 1200, "height": 900})
        page.goto(report.as_uri())
        page.locator("summary", has_text="aws_iam_access_key.ci").click()
        page.locator(".detail").wait_for()
        page.mouse.move(0, 0)
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
