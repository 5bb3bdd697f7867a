"""The HTML report in real Chromium."""

import json

import browser
import clouds
import lab
import pytest
from audits import KEY, TELLTALE, password, resource, state, state_of
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("audit-html")

DATABASE = resource("aws_db_instance", "main", password=password("database"))
HISTORY = {
    "production": {
        "2025-01-01": state("shared", "retired"),
        "2025-03-02": state("shared"),
        "2025-05-01": state("shared"),
    },
    "staging": {"2025-03-02": state("shared"), "2025-04-01": state_of(DATABASE)},
    "damaged.tfstate": {"2025-02-01": state("db")[:-20]},
}


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as chromium:
        yield chromium


@pytest.fixture
def show(chromium, tmp_path):
    """Opens an audit's page, and fails the test on any request, dialog or script error."""
    page, report = chromium.new_page(), tmp_path / "audit.html"
    page.set_default_timeout(lab.START_SECONDS * 1000)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("pageerror", "console"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))
    page.on("dialog", lambda dialog: (complaints.append("dialog"), dialog.dismiss()))

    def show(history, status):
        with clouds.dated_bucket(history) as gcs:
            env = clouds.gcs_server(gcs.url).env | KEY
            lab.tfscrub(
                "gs://states", "--history", "-o", report, env=env, status=status
            )
        assert TELLTALE not in report.read_text()
        page.goto(report.as_uri())
        return page

    yield show
    page.close()
    assert (requests, complaints) == ([report.as_uri()], [])


def origins(page):
    places = page.locator("#rows summary .code").all_inner_texts()
    return sorted(place.split(".")[1] for place in places)


def test_it_opens_on_the_rotation_list(show):
    page = show(HISTORY, 2)
    expect(page.locator("#tabs [aria-current=true]")).to_have_text("To rotate (3)")
    assert origins(page) == ["main", "retired", "shared"]
    expect(page.locator("#rows summary").last).to_contain_text("history only")
    expect(page.locator("#sentence")).to_contain_text("INCOMPLETE")
    expect(page.locator("#figures b")).to_have_text(["2", "1", "1", "1"])
    expect(page.locator("#chart .bar.current").first).to_be_visible()


def test_search_and_filters(show):
    page = show(HISTORY, 2)
    for words, expected in [
        ("STAGING", ["main", "shared"]),
        ("staging random", ["shared"]),
        ("(.*", []),
        ("", ["main", "retired", "shared"]),
    ]:
        page.get_by_label("Search").fill(words)
        assert origins(page) == expected
    for status, expected in [
        ("history-only", ["retired"]),
        ("shared", ["shared"]),
        ("current", ["main", "shared"]),
    ]:
        page.get_by_label("Status").select_option(status)
        assert origins(page) == expected
    page.get_by_label("Severity").select_option("high")
    assert origins(page) == ["main", "shared"]
    page.get_by_label("Severity").select_option("medium")
    expect(page.locator("#count")).to_have_text("0 of 3")


def test_a_secret_has_its_timeline_and_remedy(show):
    page = show(HISTORY, 2)
    page.locator("summary", has_text="random_password.shared").click()
    expect(page.locator(".detail")).to_contain_text("What to do:")
    production, staging = page.locator(".detail .row").all()
    expect(production).to_contain_text("2025-01-01 to 2025-05-01, 3 versions, current")
    expect(staging).to_contain_text("1 version, history only")
    whole, part = (row.locator(".bar").bounding_box() for row in (production, staging))
    assert (part["x"] - whole["x"]) / whole["width"] == pytest.approx(0.5, abs=0.02)


def test_totals_and_what_was_not_read(show):
    page = show(HISTORY, 2)
    for tab, texts in [
        ("States", ["gs://states/production", "gs://states/staging"]),
        ("Rules", ["random-password", "aws-db-instance"]),
        ("Not read", ["malformed"]),
    ]:
        page.get_by_role("button", name=tab).click()
        expect(page.locator("#rows > *")).to_contain_text(texts)


def test_a_clean_audit(show):
    page = show({"app": {"2025-01-01": state_of(resource("null_resource", "a"))}}, 0)
    expect(page.locator("#sentence")).to_contain_text("0 secrets")
    expect(page.locator("#more")).to_be_hidden()


def test_hostile_names_stay_text(show):
    markup = "</script><!--<script><img src=x onerror=alert(1)>&amp; /* DATA */"
    hostile = json.loads(state("db"))
    hostile["resources"][0]["instances"][0]["index_key"] = markup
    history = {
        markup: {"2025-01-01": json.dumps(hostile).encode()},
        f"{markup}.tfstate": {"2025-01-01": b"{"},
    }
    page = show(history, 2)
    page.locator("summary").click()
    expect(page.locator(".detail .code").first).to_contain_text(markup)
    for tab in ("States", "Not read", "To rotate"):
        page.get_by_role("button", name=tab).click()
        expect(page.locator("#rows")).to_contain_text(markup)
        assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_a_hundred_thousand_findings(show):
    history = {
        f"stack{stack}": {"2025-01-01": state(*(f"s{stack}n{n}" for n in range(1000)))}
        for stack in range(100)
    }
    page = show(history, 1)
    expect(page.locator("#tabs button").first).to_have_text("To rotate (100,000)")
    shown = page.locator("summary").count()
    assert 0 < shown <= 1000
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("summary")).to_have_count(2 * shown)
    page.get_by_label("Search").fill("s99n999")
    assert origins(page) == ["s99n999"]
    page.locator("summary").click()
    expect(page.locator(".detail")).to_contain_text("gs://states/stack99")
