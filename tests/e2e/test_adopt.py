"""`adopt` on whole repositories, and the everyday commands afterwards."""

import hashlib
import json
import shutil

import estate as estates
import lab
import pytest
from estate import APPLY, NO_CHANGES, OUTPUTS, REFUSED, said
from native_backends import BUCKET, KINDS, OLD_ENGINE
from sealing import KEEPER, OWN_FAILURE, SECRET

NAMED = 'resource "terraform_data" "named" { input = terraform.workspace }\n'
READER = """
resource "terraform_data" "client" {
  input = "https://app:${data.terraform_remote_state.network.outputs.secret}@db.example"
}
output "zone" { value = data.terraform_remote_state.network.outputs.zone }
"""
UNIT = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n}\n'
DEPENDENT = """
terraform {
  source = "../../modules/client"
}
dependency "db" {
  config_path = "../db"
}
inputs = { given = dependency.db.outputs.secret }
"""
CLIENT = """
variable "given" {}
resource "terraform_data" "client" { input = var.given }
"""


def add_terragrunt_pair(estate):
    (estate.programs / "terragrunt").symlink_to(
        lab.program("terragrunt/bin/terragrunt")
    )
    estate.env |= {
        "TG_TF_PATH": estate.program,
        "TG_NON_INTERACTIVE": "true",
        "TG_NO_AUTO_PROVIDER_CACHE_DIR": "true",
    }
    config = estate.backend.settings("units/${path_relative_to_include()}")
    estate.write(
        "units/root.hcl",
        'remote_state {\n  backend = "s3"\n'
        '  generate = { path = "backend.tf", if_exists = "overwrite" }\n'
        f"  config = {json.dumps(config)}\n}}\n",
    )
    estate.write("units/db/terragrunt.hcl", UNIT)
    estate.write("units/db/main.tf", KEEPER)
    estate.write("units/client/terragrunt.hcl", UNIT + DEPENDENT)
    estate.write("modules/client/main.tf", CLIENT)
    estate.execute("units", "terragrunt", "run", "--all", "apply")


def test_a_monorepo_is_adopted_by_one_command(engine_name, tmp_path):
    with estates.start(
        tmp_path, estates.bucket_kind(engine_name), engine_name
    ) as estate:
        estate.add("stacks/network")
        estate.add("stacks/app", KEEPER + NAMED, workspaces=["dev", "prod"])
        remote = estate.remote_state("network", "stacks/network")
        estate.add("stacks/reader", remote + READER)
        add_terragrunt_pair(estate)
        files, states = estate.files(), estate.backend.objects()
        assert len(estate.leaks()) == len(states) == 7

        shown = estate.tfscrub("adopt", "--dry-run").stdout
        (row,) = [
            line for line in shown.splitlines() if line.startswith("stacks/network")
        ]
        assert row.split()[-3:] == ["1", "seal", "stacks/reader"]
        assert (estate.files(), estate.backend.objects()) == (files, states)

        done = said(estate.adopt())
        assert "sealed 7 states; 5 stacks done" in done
        assert "there is only one key" in done
        assert f"tfscrub scan --history s3://{BUCKET}" in done
        assert SECRET not in done
        after = estate.files()
        assert estate.recipient.encode() in after.pop(".tfscrub.toml")
        assert after == files
        assert estate.leaks() == []

        places = [("stacks/network", "default"), ("stacks/reader", "default")]
        places += [("stacks/app", name) for name in ("default", "dev", "prod")]
        for stack, workspace in places:
            key = estate.backend.key(stack, workspace)
            assert estate.opened(stack, workspace).encode() == states[key]
            estate.run(stack, "workspace", "select", workspace)
            estate.run(stack, *NO_CHANGES, "-out=plan.bin")
            assert not (estate.root / stack / "plan.bin").read_bytes().startswith(b"PK")
            estate.run(stack, "apply", "plan.bin")

        # Terragrunt works below `run`, and also by itself with a stand-in.
        plan_all = ["terragrunt", "run", "--all", "--", *NO_CHANGES]
        estate.execute("units", "tfscrub", "run", "--", *plan_all)
        link = estate.tfscrub("stand-in", tmp_path / "links").stdout.strip()
        estate.env |= {"TG_TF_PATH": link, "TF_VAR_secret": SECRET + "-2"}
        estate.execute("units", "terragrunt", "run", "--all", "apply")
        estate.execute("units", *plan_all)
        assert SECRET + "-2" in estate.opened("units/client")
        assert estate.leaks() == []
        assert estate.backend.objects().keys() == states.keys()

        estate.env["TG_DOWNLOAD_DIR"] = str(tmp_path / "downloads")
        refusal = said(
            estate.execute("units/db", "terragrunt", "plan", status=OWN_FAILURE)
        )
        assert "download folder is outside" in refusal
        estate.execute("units", "tfscrub", "run", "--", *plan_all)

        assert "sealed 0 states; 5 stacks done" in said(estate.adopt())


@pytest.mark.parametrize("kind", KINDS)
def test_one_stack_on_each_backend(kind, engine_name, tmp_path):
    if (kind, engine_name) == ("s3-lockfile", OLD_ENGINE):
        pytest.skip("Terraform 1.5 has no lock file")
    with estates.start(tmp_path, kind, engine_name) as estate:
        estate.add("app", KEEPER + NAMED + OUTPUTS, workspaces=["dev"])
        estate.adopt()
        assert estate.leaks() == []
        assert REFUSED in estate.plain("app", "plan", status=1).stderr

        # A fresh clone has no record of `init`.
        shutil.rmtree(estate.root / "app/.terraform")
        estate.run("app", "init")
        estate.run("app", *NO_CHANGES)
        estate.run("app", "workspace", "new", "prod")
        estate.run("app", *APPLY)
        assert estate.run("app", "output", "-raw", "zone").stdout == "zone-prod"
        listed = estate.run("app", "workspace", "list").stdout.split()
        assert sorted(listed) == ["*", "default", "dev", "prod"]
        estate.run("app", "workspace", "delete", "-force", "dev")
        assert estate.backend.key("app", "dev") not in estate.backend.objects()
        assert (estate.leaks(), estate.locks()) == ([], [])
        for name, digest in estate.backend.items().items():
            key = name.removeprefix(f"{BUCKET}/").removesuffix("-md5")
            assert digest == hashlib.md5(estate.backend.objects()[key]).hexdigest()
        assert REFUSED in estate.plain("app", "plan", status=1).stderr

        estate.adopt("--undo")
        for workspace in ("prod", "default"):
            estate.plain("app", "workspace", "select", workspace)
            estate.plain("app", *NO_CHANGES)


def test_a_checkout_from_before_the_move_plans_nothing(engine_name, tmp_path):
    with estates.start(
        tmp_path, estates.bucket_kind(engine_name), engine_name
    ) as estate:
        estate.add("app")
        shutil.copytree(estate.root / "app", estate.root / ".old")
        estate.adopt()
        stored = estate.backend.objects()
        for command in (["plan"], APPLY, ["init", "-reconfigure"], ["plan"]):
            result = estate.plain(".old", *command, status=None)
            assert result.returncode == 1 or command[0] == "init"
            assert "to add" not in result.stdout
        assert estate.backend.objects() == stored


def test_backend_config_is_given_once(engine_name, tmp_path):
    with estates.start(
        tmp_path, estates.bucket_kind(engine_name), engine_name
    ) as estate:
        settings = dict(estate.backend.settings("app"))
        options = [f"-backend-config=key={settings.pop('key')}"]
        options.append("-backend-config=../shared.tfbackend")
        lines = [f"{name} = {json.dumps(value)}\n" for name, value in settings.items()]
        estate.write("shared.tfbackend", "".join(lines))
        estate.write("app/main.tf", KEEPER + 'terraform {\n  backend "s3" {}\n}\n')
        estate.plain("app", "init", *options)
        estate.plain("app", *APPLY)
        estate.adopt()
        estate.run("app", *NO_CHANGES)

        shutil.rmtree(estate.root / "app/.terraform")
        assert "bucket" in said(estate.run("app", "init", status=OWN_FAILURE))
        estate.run("app", "init", *options)
        estate.execute(".", *estate.wrapped("-chdir=app", *NO_CHANGES))

        moved = ["init", options[1], "-backend-config=key=elsewhere"]
        assert "has moved" in said(estate.run("app", *moved, status=OWN_FAILURE))
        assert list(estate.backend.objects()) == ["app.tfstate"]


def test_a_sealed_plan_is_applied_in_another_checkout(engine_name, tmp_path):
    with estates.start(
        tmp_path, estates.bucket_kind(engine_name), engine_name
    ) as estate:
        estate.add("app")
        estate.adopt()
        new_secret = "made-up-Zr17-kWb64Pd"
        estate.env["TF_VAR_secret"] = new_secret
        estate.run("app", "plan", "-out", "plan.bin")
        assert estate.leaks(new_secret) == []

        estate.tfscrub("--new-only", "app/plan.bin")
        shown = estate.run("app", "show", "-json", "plan.bin").stdout
        mask = ["tfscrub", "mask", "--from", estate.root / "app/plan.bin"]
        assert new_secret in shown
        masked = lab.execute(mask, estate.env, stdin=shown).stdout
        assert new_secret not in masked and "terraform_data.keeper" in masked
        assert estate.plain("app", "apply", "plan.bin", status=1)

        other = tmp_path / "other"
        shutil.copytree(estate.root, other, ignore=shutil.ignore_patterns(".terraform"))
        del estate.env["TF_VAR_secret"]
        estate.run(str(other / "app"), "init")
        estate.run(str(other / "app"), "apply", "plan.bin")
        assert new_secret in estate.opened("app")
        assert estate.leaks(new_secret) == []
        assert "stale" in said(estate.run("app", "apply", "plan.bin", status=1))


def test_a_plan_from_before_adoption_is_refused(tmp_path):
    with estates.start(tmp_path, "s3-lockfile") as estate:
        estate.add("app")
        estate.plain("app", "plan", "-out=old.bin", "-replace=terraform_data.keeper")
        estate.adopt()
        stored = estate.backend.objects()
        refusal = said(estate.run("app", "apply", "old.bin", status=OWN_FAILURE))
        assert "another backend" in refusal
        assert REFUSED in estate.plain("app", "apply", "old.bin", status=1).stderr
        assert estate.backend.objects() == stored


def test_a_new_stack_below_the_settings_starts_sealed(tmp_path):
    with estates.start(tmp_path, "s3-lockfile") as estate:
        estate.add("app")
        estate.adopt()
        estate.write("new/main.tf", KEEPER + estate.backend.block("new"))
        estate.run("new", "init")
        estate.run("new", *APPLY)
        assert estate.names("new") == {"keeper"}
        assert estate.leaks() == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_stack_that_was_never_applied_is_protected(kind, tmp_path):
    with estates.start(tmp_path, kind) as estate:
        estate.write("app/main.tf", KEEPER)
        estate.write("app/zzz_override.tf", estate.backend.block("app"))
        estate.plain("app", "init")
        estate.adopt()
        assert REFUSED in estate.plain("app", *APPLY, status=1).stderr
        estate.run("app", *APPLY)
        move = ["state", "mv", "-state-out=out", "terraform_data.keeper", "a.b"]
        assert "plaintext" in said(estate.run("app", *move, status=OWN_FAILURE))
        assert estate.leaks() == []


def test_one_folder_with_several_states(tmp_path):
    with estates.start(tmp_path, "s3-lockfile") as estate:
        estate.write("app/main.tf", KEEPER + estate.backend.block("unused"))
        for name in ("dev", "prod"):
            estate.plain("app", "init", "-reconfigure", f"-backend-config=key={name}")
            estate.plain("app", *APPLY)
        for name in ("prod", "dev"):
            estate.adopt("--backend-config", f"key={name}")
        assert estate.leaks() == []
        estate.run("app", "init", "-reconfigure", "-backend-config=key=dev")
        estate.run("app", *NO_CHANGES)

        other = estate.tfscrub("keygen", "-o", tmp_path / "other.txt").stdout.strip()
        assert "tfscrub rekey s3://states/dev" in said(estate.adopt("-r", other))


def test_a_stand_in_passes_through_a_stack_that_is_not_sealed(tmp_path):
    with estates.start(tmp_path, "s3-lockfile") as estate:
        estate.add("app")
        estate.add("plain")
        estate.adopt("--exclude", "plain")
        estate.tfscrub("stand-in", tmp_path / "links")
        estate.env["PATH"] = f"{tmp_path / 'links'}:{estate.env['PATH']}"
        assert estate.plain("app", "version").stdout.startswith("Terraform v")
        for stack in ("app", "plain"):
            estate.plain(stack, *APPLY, "-replace=terraform_data.keeper")
        assert estate.leaks() == ["plain.tfstate"]
        estate.write("../new/main.tf", KEEPER)
        estate.plain("../new", *APPLY)
        assert SECRET in (estate.root / "../new/terraform.tfstate").read_text()
        assert "is not sealed" in said(estate.run("plain", "plan", status=OWN_FAILURE))


@pytest.mark.parametrize("kind", ["s3-lockfile", "local"])
def test_fix_pushes_to_an_adopted_stack(kind, tmp_path):
    with estates.start(tmp_path, kind) as estate:
        estate.add("network")
        unread = 'resource "random_password" "unread" { length = 20 }\n'
        estate.add("app", estate.remote_state("network", "network") + READER + unread)
        estate.adopt()
        (generated,) = lab.attributes(estate.opened("app"), "random_password.unread")
        fix = ["tfscrub", "fix", "--push", "--yes", "--drop-only-copy"]
        assert "tfscrub run" in said(estate.execute("app", *fix, status=2))
        estate.execute("app", "tfscrub", "run", "--", *fix)
        assert generated["result"] not in json.dumps(
            json.loads(estate.opened("app")), ensure_ascii=False
        )
        assert estate.leaks() == estate.leaks(generated["result"]) == []
        estate.run("app", *NO_CHANGES)


def test_the_forms_of_one_key_are_one_secret_to_rotate(tmp_path):
    with estates.start(tmp_path, "local") as estate:
        estate.add("app", 'resource "tls_private_key" "k" { algorithm = "ED25519" }\n')
        assert "Rotate 1 secret," in said(estate.adopt())
