"""The safety model, on one stack in moto and Vault. Each test builds on the one before."""

import base64
import json
import urllib.parse
from types import SimpleNamespace

import fixing
import lab
import pytest
from fixing import PLACEHOLDER, changes, fix, guarded, in_vault

pytestmark = pytest.mark.xdist_group("fix-safety")

DATABASE = "made-up-db-Qw83nZx1Lp"
WEBHOOK = "made-up-hook-Vd83kQz1Lm"
MAILER = "made-up-mail-Hs27bTy5Rc"
STACK = """
variable "db_password" { sensitive = true }
variable "webhook" { sensitive = true }
variable "mailer" { sensitive = true }
variable "release" { default = 1 }

resource "aws_db_instance" "main" {
  identifier          = "orders"
  engine              = "postgres"
  instance_class      = "db.t4g.micro"
  allocated_storage   = var.release == 1 ? 20 : 30
  username            = "orders"
  password            = var.db_password
  apply_immediately   = true
  skip_final_snapshot = true

  timeouts {
    update = "15s"
  }
}

resource "aws_iam_user" "deploy" {
  name = "deploy"
}

resource "aws_iam_access_key" "deploy" {
  user = aws_iam_user.deploy.name
}

resource "random_password" "broker" {
  length  = 24
  special = false
}

resource "aws_secretsmanager_secret" "broker" {
  name = "broker"
}

resource "aws_secretsmanager_secret_version" "broker" {
  secret_id     = aws_secretsmanager_secret.broker.id
  secret_string = random_password.broker.result
}

resource "aws_ssm_parameter" "webhook" {
  name        = "webhook"
  type        = "SecureString"
  value       = var.webhook
  description = "release ${var.release}"
}

resource "vault_kv_secret_v2" "mailer" {
  mount     = "secret"
  name      = "mailer"
  data_json = jsonencode({ password = var.mailer })

  custom_metadata {
    data = { release = var.release }
  }
}
"""
CONSUMER = """
resource "aws_ssm_parameter" "{0}" {{
  name  = "{0}"
  type  = "SecureString"
  value = random_password.broker.result
}}
"""
VARIABLES = {"db_password": DATABASE, "webhook": WEBHOOK, "mailer": MAILER}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    lab.binary()
    folder = tmp_path_factory.mktemp("safety")
    fixing.write(folder, {"main.tf": STACK, "terraform.tfvars.json": VARIABLES})
    with lab.moto() as aws, lab.vault() as vault:
        fixing.read(aws, "/moto-api/recorder/start-recording", method="POST")
        terraform = lab.Engine("terraform", folder, aws, vault)
        terraform.init()
        terraform.apply()
        state = terraform.state.read_text()
        yield SimpleNamespace(
            terraform=terraform,
            folder=folder,
            aws=aws,
            vault=vault,
            broker=lab.attributes(state, "random_password.broker")[0]["result"],
            key=lab.attributes(state, "aws_iam_access_key.deploy")[0]["secret"],
        )


def stored(stack, address, attribute):
    return lab.attributes(stack.terraform.state.read_text(), address)[0][attribute]


def parameter(stack, name):
    answer = stack.aws.client("ssm").get_parameter(Name=name, WithDecryption=True)
    return answer["Parameter"]["Value"]


def requests(stack, action):
    """RDS never gives a password back, so this reads what moto was sent."""
    recording = fixing.read(stack.aws, "/moto-api/recorder/download-recording")
    bodies = [
        base64.b64decode(entry["body"]).decode()
        if entry["body_encoded"]
        else entry["body"]
        for entry in map(json.loads, recording.splitlines())
    ]
    forms = [dict(urllib.parse.parse_qsl(body)) for body in bodies]
    return [form for form in forms if form.get("Action") == action]


def assert_services_hold_the_real_secrets(stack):
    broker = stack.aws.client("secretsmanager").get_secret_value(SecretId="broker")
    assert broker["SecretString"] == stack.broker
    assert parameter(stack, "webhook") == WEBHOOK
    assert in_vault(stack.vault, "mailer") == {"password": MAILER}
    sent = requests(stack, "CreateDBInstance") + requests(stack, "ModifyDBInstance")
    passwords = [form.get("MasterUserPassword") for form in sent]
    assert [password for password in passwords if password is not None] == [DATABASE]


def test_each_secret_gets_its_verdict(stack):
    done = fix(stack.terraform, "-f", "json")
    expected = {
        "aws_db_instance.main.password": ("removable", "removed"),
        "aws_iam_access_key.deploy.secret": ("only-copy", "kept"),
        "random_password.broker.result": ("referenced", "kept"),
        "aws_secretsmanager_secret_version.broker.secret_string": ("returns", "kept"),
        "aws_ssm_parameter.webhook.value": ("returns", "kept"),
        "vault_kv_secret_v2.mailer.data_json": ("resent", "kept"),
    }
    assert expected.items() <= fixing.verdicts(done).items()
    fixing.assert_silent(done, *VARIABLES.values(), stack.broker, stack.key)


def test_push_removes_what_can_go_and_plans_no_changes(stack):
    done = fix(stack.terraform, "--push", "--yes", "--drop-only-copy")
    fixing.assert_silent(done, *VARIABLES.values(), stack.broker, stack.key)
    state = stack.terraform.state.read_text()
    assert DATABASE not in state and stack.key not in state
    assert stored(stack, "aws_db_instance.main", "password") is None
    assert stored(stack, "aws_iam_access_key.deploy", "secret") is None
    assert stored(stack, "random_password.broker", "result") == stack.broker
    last = '    update = "15s"\n  }\n'
    patch = "\n  lifecycle {\n    ignore_changes = [password]\n  }\n"
    assert (stack.folder / "main.tf").read_text() == STACK.replace(last, last + patch)
    plan = stack.terraform.run("plan").stdout
    assert "No changes" in plan and "Redundant" not in plan


def test_updates_and_a_new_consumer_leave_the_real_secrets(stack):
    fixing.write(
        stack.folder,
        {"copy.tf": CONSUMER.format("copy"), "release.auto.tfvars": "release = 2"},
    )
    plan = stack.terraform.plan("update.bin")
    assert {name: change["actions"] for name, change in changes(plan).items()} == {
        "aws_db_instance.main": ["update"],
        "aws_ssm_parameter.webhook": ["update"],
        "vault_kv_secret_v2.mailer": ["update"],
        "aws_ssm_parameter.copy": ["create"],
    }
    assert guarded(plan) == set()
    # The provider sleeps for 80 s after it has sent the database's update; the timeout ends that.
    done = stack.terraform.run("apply", "update.bin", status=1)
    assert done.stderr.count("Error:") == 1 and "RDS DB Instance" in done.stderr
    (modify,) = requests(stack, "ModifyDBInstance")
    assert modify["AllocatedStorage"] == "30"
    assert parameter(stack, "copy") == stack.broker
    assert stored(stack, "aws_ssm_parameter.webhook", "description") == "release 2"
    assert_services_hold_the_real_secrets(stack)


def test_a_replacement_and_its_refresh_leave_the_real_secrets(stack):
    stack.terraform.apply(
        "-replace=aws_ssm_parameter.webhook",
        "-replace=vault_kv_secret_v2.mailer",
        "-replace=aws_secretsmanager_secret_version.broker",
    )
    assert_services_hold_the_real_secrets(stack)
    state = stack.terraform.state.read_text()
    assert DATABASE not in state and stack.key not in state


def test_a_replaced_database_gets_the_configured_password(stack):
    readers = """
    resource "terraform_data" "key" {
      input = coalesce(aws_iam_access_key.deploy.secret, "none")
    }
    resource "terraform_data" "key_id" {
      input = aws_iam_access_key.deploy.id
    }
    resource "terraform_data" "database" {
      input = aws_db_instance.main.password
    }
    """
    fixing.write(stack.folder, {"readers.tf": readers})
    plan = stack.terraform.plan("replace.bin", "-replace=aws_db_instance.main")
    (stack.folder / "readers.tf").unlink()
    planned = changes(plan)
    assert planned["aws_db_instance.main"]["after"]["password"] == DATABASE
    assert planned["terraform_data.database"]["after"]["input"] == DATABASE
    assert planned["terraform_data.key"]["after"]["input"] == "none"
    assert guarded(plan) == {"terraform_data.key"}


def test_after_force_the_guard_fails_each_harmful_change(stack):
    done = fix(stack.terraform, "--push", "--yes", "--force", "*")
    assert "RISK" in done.stdout
    state = stack.terraform.state.read_text()
    assert not any(secret in state for secret in (WEBHOOK, MAILER, stack.broker))
    assert_services_hold_the_real_secrets(stack)

    fixing.write(stack.folder, {"late.tf": CONSUMER.format("late")})
    plan = stack.terraform.plan("forced.bin", "-var=release=3")
    assert changes(plan)["aws_ssm_parameter.late"]["after"]["value"] == PLACEHOLDER
    # Refresh reads these back, so the update of the parameter sends the real value.
    refreshed = json.dumps(json.loads(plan)["prior_state"])
    assert WEBHOOK in refreshed and stack.broker in refreshed
    assert guarded(plan) == {"aws_ssm_parameter.late", "vault_kv_secret_v2.mailer"}
