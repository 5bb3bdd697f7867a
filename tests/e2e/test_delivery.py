"""The pre-commit hook, the action, the workflows and the SARIF report."""

import json
import os
import shutil
from pathlib import Path

import jsonschema  # type: ignore[import-untyped]
import lab
import pytest

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"


def git(folder, *arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    lab.execute(["git", *identity, *arguments], lab.hermetic(folder), folder)


@pytest.fixture
def hook(tmp_path):
    """Stages one file in a new repository, and runs pre-commit there."""
    hooks, project, programs = (tmp_path / name for name in ("hooks", "project", "bin"))
    for folder in (hooks, project):
        folder.mkdir()
        git(folder, "init")
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
    git(hooks, "add", ".")
    git(hooks, "commit", "--message=Add hooks")
    programs.mkdir()
    (programs / "tfscrub").symlink_to(lab.binary())
    env = lab.hermetic(tmp_path) | {"PATH": f"{programs}{os.pathsep}{os.defpath}"}

    def run(name, content, status):
        (project / name).write_bytes(content)
        git(project, "add", name)
        command = [
            lab.program("py/bin/pre-commit"),
            "try-repo",
            hooks,
            "tfscrub-system",
        ]
        return lab.execute(command, env, project, status=status).stdout

    return run


@pytest.mark.parametrize("fixture", ["terraform.tfstate", "plan.bin"])
def test_pre_commit_blocks_secrets_under_any_name(hook, fixture):
    said = hook("notes.json", (FIXTURES / "app" / fixture).read_bytes(), 1)
    assert "notes.json" in said
    assert "aws_db_instance.main.password" in said


def test_pre_commit_passes_other_files(hook):
    assert "Passed" in hook("package.json", b'{"name": "app", "version": "1.0.0"}', 0)


@pytest.mark.parametrize(
    ("inputs", "status", "verdict"),
    [
        ({"PATHS": "clean\n\napp/show.json"}, 1, "failed"),
        ({"PATHS": "app/update-plan.json", "NEW_ONLY": "true"}, 0, "passed"),
        ({"PATHS": "sap", "FAIL_ON": "critical"}, 0, "passed"),
        ({"PATHS": "--no such $(file)"}, 2, "incomplete"),
    ],
)
def test_the_action(tmp_path, inputs, status, verdict):
    output, summary, sarif = (tmp_path / name for name in ("out", "summary", "sarif"))
    inputs = inputs | {"BINARY": str(lab.binary()), "SARIF_FILE": str(sarif)}
    env = lab.hermetic(tmp_path) | {
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": str(output),
        "GITHUB_STEP_SUMMARY": str(summary),
        **{f"INPUT_{name}": value for name, value in inputs.items()},
    }
    done = lab.execute(["bash", ROOT / "scripts/action"], env, FIXTURES, status=status)
    assert ("\n::error " in done.stdout) == (status != 0)
    assert f"status={status}\n" in output.read_text()
    assert f"tfscrub: {verdict}" in summary.read_text()
    assert json.loads(sarif.read_text())["version"] == "2.1.0"


def test_workflows_and_scripts_are_clean(tmp_path):
    linters = lab.program("lint/bin")
    env = lab.hermetic(tmp_path) | {"PATH": f"{linters}{os.pathsep}{os.defpath}"}
    workflows = sorted(ROOT.glob(".github/workflows/*.yml"))
    scripts = ["scripts/action", "scripts/check-packages", "tests/e2e/install-lab"]
    assert lab.execute(["actionlint", *workflows], env, ROOT).stdout == ""
    assert lab.execute(["shellcheck", *scripts], env, ROOT).stdout == ""


@pytest.mark.parametrize(("source", "status"), [(".", 1), ("clean", 0), ("gone", 2)])
def test_sarif_follows_its_schema(tfscrub, source, status):
    schema = json.loads(lab.program("sarif-schema.json").read_text(encoding="utf-8"))
    log = tfscrub("-f", "sarif", source, cwd=FIXTURES, status=status).stdout
    validator = jsonschema.Draft7Validator(schema)
    assert [error.message for error in validator.iter_errors(json.loads(log))] == []
