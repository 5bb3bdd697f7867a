"""Verdicts and patches from written-out states, which need no provider."""

import json
import stat

import fixing
import lab
import pytest
from fixing import PLACEHOLDER, contents, verdicts, write

SECRET = "made-up-db-Qw83nZx1Lp"
OTHER = "made-up-other-Zk41mWv7Ys"
PASSWORD = "aws_db_instance.main.password"
HEADER = 'resource "aws_db_instance" "main" '
BODY = "{\n  password = var.password\n}\n"
PATCHED_BODY = """{
  password = var.password

  lifecycle {
    ignore_changes = [password]
  }
}
"""
DATABASE, PATCHED = HEADER + BODY, HEADER + PATCHED_BODY
REMOVED, READ = ("removable", "removed"), ("referenced", "kept")
NESTED_RULE = """
version = 1

[[rule]]
id = "broker-password"
title = "Broker password"
type = "%s"
attribute = "%s"
severity = "high"
remedy = "Change it."
matches = [%s]
ignores = [{ id = "example" }]
[rule.behaviour]
refresh = "keeps"
update = "omits"
evidence = "source"
version = "1.0.0"
note = "Made up."
"""


def resource(address="aws_db_instance.main", module=None, key=None, **attributes):
    *data, kind, name = address.split(".")
    instance = {
        "schema_version": 0,
        "attributes": {"id": name} | (attributes or {"password": SECRET}),
    }
    return ({"module": module} if module else {}) | {
        "mode": "data" if data else "managed",
        "type": kind,
        "name": name,
        "provider": f'provider["registry.terraform.io/hashicorp/{kind.split("_")[0]}"]',
        "instances": [instance | ({} if key is None else {"index_key": key})],
    }


def state(*resources, outputs=None):
    return {
        "version": 4,
        "terraform_version": "1.15.5",
        "serial": 7,
        "lineage": "5d0c1f0e-7c1b-4b52-9d0a-3f6f1c2a9b10",
        "outputs": outputs or {},
        "resources": list(resources or [resource()]),
    }


@pytest.fixture
def fix(tmp_path):
    """Writes `files`, and a state with one database unless they have one. No run may print a secret."""

    def run(files, *arguments, status=0):
        if not (tmp_path / "state.json").exists():
            write(tmp_path, {"state.json": state()})
        write(tmp_path, files)
        done = lab.tfscrub(
            "fix", "--state", "state.json", *arguments, cwd=tmp_path, status=status
        )
        fixing.assert_silent(done, SECRET, OTHER)
        return done

    return run


def judged(fix, files, *arguments):
    return verdicts(fix(files, "-f", "json", *arguments))


def git(folder, *arguments):
    lab.execute(["git", *arguments], lab.hermetic(folder), folder)


def local(expression):
    return f"locals {{\n  x = {expression}\n}}\n"


# DB stands for the resource's address.
READERS = {
    "local": local("DB.password"),
    "output": 'output "x" { value = DB.password }',
    "module input": 'module "x" {\n source = "example/x/aws"\n x = DB.password\n}',
    "whole": local("DB"),
    "function of the whole": local('lookup(DB, "password")'),
    "index": local('DB["password"]'),
    "computed index": local("DB[var.field]"),
    "as an index": local("var.map[DB.password]"),
    "parentheses": local("(DB).password"),
    "split over lines": local("(\n DB\n .password\n)"),
    "resource prefix": local("resource.DB.password"),
    "splat": local("DB[*].password"),
    "old splat": local("DB.*.password"),
    "for": local("[for db in [DB] : db.password]"),
    "for condition": local("[for x in var.list : x if x != DB.password]"),
    "for key": local("{ for x in var.list : DB.password => x }"),
    "object key": local("{ (DB.password) = 1 }"),
    "conditional": local("var.on ? null : DB.password"),
    "operators": local('!(DB.password == "")'),
    "provider function": local("provider::x::y(DB.password)"),
    "template": local('"postgres://app:${DB.password}@db"'),
    "template after an escape": local('"$${x} \\\\${DB.password}"'),
    "directive": local('"%{if DB.password != ""}x%{endif}"'),
    "directive's else": local('"%{if var.on}x%{else}${DB.password}%{endif}"'),
    "directive's loop": local('"%{for x in [DB.password]}${x}%{endfor}"'),
    "heredoc": local("<<-EOT\n    # ${~ DB.password ~}\n  EOT"),
    "provisioner": 'resource "a" "b" {\n provisioner "local-exec" { command = DB.password }\n}',
    "connection": 'resource "a" "b" {\n connection { password = DB.password }\n}',
    "dynamic": 'resource "a" "b" {\n dynamic "c" {\n for_each = [1]\n content { d = DB.password }\n}\n}',
    "for_each": 'resource "a" "b" { for_each = { x = DB } }',
    "write-only": 'resource "a" "b" { password_wo = DB.password }',
    "condition": 'resource "a" "b" {\n lifecycle {\n precondition { condition = DB.password != "" }\n}\n}',
    "provider": 'provider "postgresql" { password = DB.password }',
    "data": 'data "a" "b" { c = DB.password }',
    "ephemeral": 'ephemeral "a" "b" { c = DB.password }',
    "check": 'check "a" {\n data "b" "c" { d = DB.password }\n}',
    "import": "import {\n to = a.b\n id = DB.password\n}",
    "validation": 'variable "a" {\n validation { condition = var.a != DB.password }\n}',
    "local named depends_on": "locals { depends_on = DB.password }",
}
JSON_READERS = {
    "local": {"locals": {"x": "${DB.password}"}},
    "local named dynamic": {"locals": {"dynamic": "${DB.password}"}},
    "lists of blocks": {"output": [{"x": [{"value": ["${DB.password}"]}]}]},
    "key": {"locals": {"x": {"${DB.password}": 1}}},
    "quotes": {"locals": {"x": '${lookup(DB, "password")}'}},
    "dynamic": {
        "resource": {"a": {"b": {"dynamic": {"c": {"content": {"d": "${DB}"}}}}}}
    },
}
NON_READERS = {
    "depends_on": 'resource "a" "b" { depends_on = [DB] }',
    "module's depends_on": 'module "x" {\n source = "example/x/aws"\n depends_on = [DB]\n}',
    "another attribute": local("DB.endpoint"),
    "a longer name": local("DB.password_wo_version"),
    "a splat of another": local("DB[*].endpoint"),
    "another resource": local("DB2.password"),
    "a data source": local("data.DB.password"),
    "comments": "# DB.password\n/* ${DB.password} */\n",
    "text": local('"DB.password $${DB.password}"'),
    "import target": 'import {\n to = DB\n id = "orders"\n}',
    "finished move": "moved {\n from = aws_db_instance.old\n to = DB\n}",
}


def spelled(content):
    text = content if isinstance(content, str) else json.dumps(content)
    return text.replace("DB", "aws_db_instance.main") + "\n"


@pytest.mark.parametrize("form", READERS)
def test_a_reader_keeps_the_secret(fix, form):
    files = {"main.tf": DATABASE, "reader.tf": spelled(READERS[form])}
    assert judged(fix, files) == {PASSWORD: READ}


@pytest.mark.parametrize("form", JSON_READERS)
def test_a_reader_in_json_keeps_the_secret(fix, form):
    files = {"main.tf": DATABASE, "reader.tf.json": spelled(JSON_READERS[form])}
    assert judged(fix, files) == {PASSWORD: READ}


@pytest.mark.parametrize("name", ["x.tofu", "x.tofu.json", "x_override.tf"])
def test_a_reader_in_any_kind_of_file_counts(fix, name):
    reader = (JSON_READERS if name.endswith("json") else READERS)["local"]
    files = {"main.tf": DATABASE, "x.tf": local("1"), name: spelled(reader)}
    assert judged(fix, files) == {PASSWORD: READ}


@pytest.mark.parametrize("form", NON_READERS)
def test_naming_is_not_reading(fix, form):
    files = {"main.tf": DATABASE, "other.tf": spelled(NON_READERS[form])}
    assert judged(fix, files) == {PASSWORD: REMOVED}


@pytest.mark.parametrize(
    ("repeat", "key", "expression", "expected"),
    [
        ("count = 1", 0, "DB[0].password", READ),
        ("count = 1", 0, "DB.0.password", READ),
        ("count = 1", 0, "one(DB[*].password)", READ),
        ("count = 1", 0, "DB[0]", READ),
        ("count = 1", 0, "DB[0].endpoint", REMOVED),
        ("for_each = var.x", "a", "DB.a.password", READ),
        ("for_each = var.x", "a", 'DB["a"]["password"]', READ),
        ("for_each = var.x", "a", "values(DB)[*].password", READ),
        ("for_each = var.x", "a", "DB[each.key].endpoint", REMOVED),
    ],
)
def test_readers_of_instances(fix, repeat, key, expression, expected):
    files = {
        "main.tf": DATABASE.replace("{\n", f"{{\n  {repeat}\n"),
        "reader.tf": spelled(local(expression)),
        "state.json": state(resource(key=key)),
    }
    assert list(judged(fix, files).values()) == [expected]


def test_its_own_provisioner_is_a_reader(fix):
    block = '  provisioner "local-exec" { command = self.password }\n}'
    assert judged(fix, {"main.tf": DATABASE.replace("}", block)}) == {PASSWORD: READ}


def test_readers_are_listed_through_modules_by_file_and_line(fix):
    files = {
        "main.tf": 'module "db" { source = "./db" }\n'
        'module "app" {\n  source = "./app"\n  login  = module.db.login\n}\n',
        "db/main.tf": DATABASE + f'output "login" {{ value = {PASSWORD} }}\n',
        "app/main.tf": 'variable "login" {}\nresource "a" "b" { c = var.login }\n',
        "state.json": state(resource(module="module.db")),
    }
    (decision,) = json.loads(fix(files, "-f", "json").stdout)["decisions"]
    places = {(reader["file"], reader["line"]) for reader in decision["readers"]}
    assert places == {("db/main.tf", 4), ("main.tf", 4), ("app/main.tf", 2)}


def with_lifecycle(inside, body="  password = var.password\n\n"):
    return f"{HEADER}{{\n{body}  lifecycle {{\n{inside}  }}\n}}\n"


def ignoring(entries, **body):
    return with_lifecycle(f"    ignore_changes = {entries}\n", **body)


def in_json(**body):
    return {"resource": {"aws_db_instance": {"main": body}}}


# The files before, and those that change.
PATCHES = {
    "plain": ({"main.tf": DATABASE}, {"main.tf": PATCHED}),
    "one line": (
        {"main.tf": HEADER + "{ password = var.password }\n"},
        {"main.tf": PATCHED},
    ),
    "no last line end": ({"main.tf": DATABASE[:-1]}, {"main.tf": PATCHED[:-1]}),
    "CRLF": (
        {"main.tf": DATABASE.replace("\n", "\r\n")},
        {"main.tf": PATCHED.replace("\n", "\r\n")},
    ),
    "BOM": ({"main.tf": "\ufeff" + DATABASE}, {"main.tf": "\ufeff" + PATCHED}),
    "a space in the name": ({"my db.tf": DATABASE}, {"my db.tf": PATCHED}),
    "comments": (
        {"main.tf": "# é {\n" + DATABASE.replace("password\n", "password # }\n")},
        {"main.tf": "# é {\n" + PATCHED.replace("password\n", "password # }\n")},
    ),
    "a brace in the header's comment": (
        {"main.tf": HEADER + "/* { */ " + "{ password = var.password }\n"},
        {"main.tf": HEADER + "/* { */ " + PATCHED_BODY},
    ),
    "a literal": (
        {"main.tf": DATABASE.replace("var.password", f'"{SECRET}"')},
        {"main.tf": PATCHED.replace("var.password", f'"{SECRET}"')},
    ),
    "a literal that is not in the state": (
        {"main.tf": DATABASE.replace("var.password", f'"{OTHER}"')},
        {"main.tf": PATCHED.replace("var.password", f'"{OTHER}"')},
    ),
    "a lifecycle": (
        {"main.tf": with_lifecycle("    prevent_destroy = true\n")},
        {
            "main.tf": with_lifecycle(
                "    prevent_destroy = true\n\n    ignore_changes = [password]\n"
            )
        },
    ),
    "a list": (
        {"main.tf": ignoring("[tags] # why")},
        {"main.tf": ignoring("[tags, password] # why")},
    ),
    "an empty list": ({"main.tf": ignoring("[]")}, {"main.tf": PATCHED}),
    "a long list": (
        {"main.tf": ignoring("[\n      tags, # why\n    ]")},
        {"main.tf": ignoring("[\n      password,\n      tags, # why\n    ]")},
    ),
    "a list that is commented out": (
        {"main.tf": ignoring("[\n      # password,\n    ]")},
        {"main.tf": ignoring("[\n      password,\n      # password,\n    ]")},
    ),
    "all": ({"main.tf": ignoring("all")}, {}),
    "quoted": ({"main.tf": ignoring('["password"]')}, {}),
    "an override's list": (
        {"main.tf": PATCHED, "override.tf": ignoring("[tags]", body="")},
        {"override.tf": ignoring("[tags, password]", body="")},
    ),
    "an override's empty list": (
        {"main.tf": DATABASE, "a_override.tf": ignoring("[]", body="")},
        {"main.tf": PATCHED},
    ),
    "an override's all": (
        {"main.tf": DATABASE, "override.tf": ignoring("all", body="")},
        {},
    ),
    "set in an override": (
        {"main.tf": HEADER + "{}\n", "override.tf": DATABASE},
        {"main.tf": ignoring("[password]", body="")},
    ),
    "both programs' files": (
        {"main.tf": DATABASE, "main.tofu": DATABASE},
        {"main.tf": PATCHED, "main.tofu": PATCHED},
    ),
}


@pytest.mark.parametrize("case", PATCHES)
def test_write_and_git_apply_make_the_same_minimal_edit(fix, tmp_path, case):
    def configuration():
        return {name: (tmp_path / name).read_bytes().decode() for name in before}

    before, changed = PATCHES[case]
    git(tmp_path, "init", "-q")
    assert judged(fix, before, "--patch", "fix.diff") == {PASSWORD: REMOVED}
    assert configuration() == before
    diff = (tmp_path / "fix.diff").read_text()
    assert SECRET not in diff and OTHER not in diff
    assert bool(diff) == bool(changed)
    if changed:
        git(tmp_path, "apply", "fix.diff")
    assert configuration() == before | changed
    fix(before, "--write")
    assert configuration() == before | changed
    fix({}, "--write")
    assert configuration() == before | changed


def test_the_patched_files_are_formatted(tmp_path):
    # fmt drops a byte order mark.
    for number, (case, (_, changed)) in enumerate(PATCHES.items()):
        if case != "BOM":
            write(tmp_path / str(number), changed)
    done = lab.Engine("terraform", tmp_path).run("fmt", "-check", "-recursive")
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("lifecycle", "expected"),
    [
        (None, {"ignore_changes": ["password"]}),
        ({}, {"ignore_changes": ["password"]}),
        ({"ignore_changes": "all"}, {"ignore_changes": "all"}),
        ([{"ignore_changes": ["tags"]}], [{"ignore_changes": ["password", "tags"]}]),
        (
            {"prevent_destroy": True},
            {"prevent_destroy": True, "ignore_changes": ["password"]},
        ),
    ],
)
def test_json_is_patched(fix, tmp_path, lifecycle, expected):
    body = {"password": SECRET, "engine": "postgres"}
    given = body if lifecycle is None else body | {"lifecycle": lifecycle}
    fix({"main.tf.json": in_json(**given)}, "--write")
    patched = json.loads((tmp_path / "main.tf.json").read_text())
    assert patched == in_json(**body, lifecycle=expected)


@pytest.mark.parametrize("secret", [SECRET, OTHER])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("main.tf", HEADER + '{ password = "VALUE" }\n'),
        ("main.tf", HEADER + "{\n  password = <<EOT\nVALUE\nEOT\n}\n"),
        ("main.tf.json", json.dumps(in_json(password="VALUE"))),
        ("main.tf.json", json.dumps(in_json(password="VALUE"), indent=2)),
    ],
    ids=["one line", "heredoc", "one line of JSON", "JSON"],
)
def test_a_literal_beside_the_edit_is_not_shown(fix, tmp_path, name, text, secret):
    files = {name: text.replace("VALUE", secret)}
    done = fix(files, "--patch", "fix.diff", status=None)
    if done.returncode == 0:
        assert secret not in (tmp_path / "fix.diff").read_text()
    else:
        assert not (tmp_path / "fix.diff").exists()
    fix({}, "-f", "json")
    fix({}, "--write")
    assert "ignore_changes" in (tmp_path / name).read_text()


def test_the_diff_does_not_show_an_unrelated_literal(fix):
    block = in_json(
        domain_auth=f"svc:{OTHER}", password="${var.password}", engine="postgres"
    )
    assert "ignore_changes" in fix({"main.tf.json": block}).stdout


def test_the_fixed_state_differs_by_the_secret_and_the_serial(fix, tmp_path):
    done = fix({"main.tf": DATABASE}, "-o", "fixed.json")
    assert "removed 1, kept 0" in done.stdout
    assert "no longer be applied" in done.stdout
    before, fixed = (tmp_path / "state.json").read_text(), tmp_path / "fixed.json"
    after = before.replace(f'"{SECRET}"', "null").replace('"serial": 7', '"serial": 8')
    assert fixed.read_text() == after
    assert stat.S_IMODE(fixed.stat().st_mode) == 0o600
    again = fix({"state.json": after}, "-o", "fixed.json")
    assert "removed 0, kept 0" in again.stdout
    assert fixed.read_text() == after


@pytest.mark.parametrize("option", ["-o", "--patch"])
@pytest.mark.parametrize("target", ["state.json", "terraform.tfstate", "main.tf"])
def test_no_output_overwrites_a_state_or_the_configuration(
    fix, tmp_path, option, target
):
    fix({"main.tf": DATABASE, "terraform.tfstate": state() | {"serial": 9}})
    before = contents(tmp_path)
    fix({}, option, target, status=2)
    assert contents(tmp_path) == before


def test_a_module_called_twice_is_patched_once(fix, tmp_path):
    calls = "".join(f'module "{name}" {{ source = "./db" }}\n' for name in "ab")
    both = (
        resource(module="module.a"),
        resource(module='module.b["x.y"]', password=OTHER),
    )
    files = {"main.tf": calls, "db/main.tf": DATABASE, "state.json": state(*both)}
    assert list(judged(fix, files, "--write").values()) == [REMOVED, REMOVED]
    assert (tmp_path / "db/main.tf").read_text() == PATCHED


def test_a_patch_does_not_freeze_another_instance_whose_secret_stays(fix, tmp_path):
    """With the patch, a rotation of the generated password would not reach its database."""
    root = """
    resource "random_password" "b" { length = 24 }
    module "a" {
      source   = "./db"
      password = var.password
    }
    module "b" {
      source   = "./db"
      password = random_password.b.result
    }
    """
    stored = state(
        resource(module="module.a"),
        resource(module="module.b", password=OTHER),
        resource("random_password.b", result=OTHER),
    )
    files = {"main.tf": root, "db/main.tf": DATABASE, "state.json": stored}
    assert judged(fix, files, "--write")[f"module.b.{PASSWORD}"][1] == "kept"
    assert (tmp_path / "db/main.tf").read_text() == DATABASE


@pytest.mark.parametrize("module", ["module.db", "module.db.module.inner"])
def test_a_downloaded_module_is_not_touched(fix, tmp_path, module):
    installed = ".terraform/modules/db"
    entry = {"Key": "db", "Source": "example/db/aws", "Dir": installed}
    files = {
        "main.tf": 'module "db" { source = "example/db/aws" }\n',
        f"{installed}/main.tf": DATABASE + 'module "inner" { source = "./inner" }\n',
        f"{installed}/inner/main.tf": DATABASE,
        ".terraform/modules/modules.json": {"Modules": [entry]},
        "state.json": state(resource(module=module)),
    }
    write(tmp_path, files)
    before = contents(tmp_path)
    assert list(judged(fix, {}, "--write").values()) == [("unknown", "kept")]
    assert "downloaded" in fix({}, "--write", "--force", "*", status=2).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "configuration",
    [
        local("1"),
        DATABASE + spelled("moved {\n from = DB\n to = aws_db_instance.new\n}"),
    ],
    ids=["no block", "moved"],
)
def test_a_secret_without_its_block_stays(fix, configuration):
    assert judged(fix, {"main.tf": configuration}) == {PASSWORD: ("unknown", "kept")}


def test_a_file_that_cannot_be_read_stops_everything(fix, tmp_path):
    files = {"main.tf": DATABASE, "broken.tf": f'locals {{\n x = "{OTHER}" oops\n}}'}
    assert "broken.tf: line 2" in fix(files, "--write", status=2).stderr
    assert (tmp_path / "main.tf").read_text() == DATABASE


@pytest.mark.parametrize(
    ("kind", "block", "entry"),
    [
        ("aws_mq_broker", "user", "user"),
        ("aws_mq_broker", "ldap_server_metadata", "ldap_server_metadata[0].FIELD"),
    ],
    ids=["set", "list"],
)
def test_a_nested_attribute_is_ignored_by_a_valid_path(
    fix, tmp_path, kind, block, entry
):
    field = "password" if block == "user" else "service_account_password"
    example = f'{{ {block} = [{{ {field} = "made-up-example" }}] }}'
    files = {
        "rules/aws.toml": NESTED_RULE % (kind, f"{block}.{field}", example),
        "main.tf": f'resource "{kind}" "main" {{\n  {block} {{\n    {field} = var.x\n  }}\n}}\n',
        "state.json": state(resource(f"{kind}.main", **{block: [{field: SECRET}]})),
    }
    assert list(judged(fix, files, "--rules", "rules", "--write").values()) == [REMOVED]
    expected = f"ignore_changes = [{entry.replace('FIELD', field)}]"
    assert expected in (tmp_path / "main.tf").read_text()


@pytest.mark.parametrize(
    "copied",
    [
        state(resource(), resource("a_b.c", url=f"postgres://app:{SECRET}@db/app")),
        state(resource(), resource("data.a_b.c", body=json.dumps({"x": SECRET}))),
        state(outputs={"x": {"value": SECRET, "type": "string"}}),
    ],
    ids=["URL", "data source", "output"],
)
def test_a_copy_keeps_the_secret(fix, tmp_path, copied):
    done = fix({"main.tf": DATABASE, "state.json": copied}, "--write", "-o", "out.json")
    assert "removed 0" in done.stdout
    assert json.loads((tmp_path / "out.json").read_text()) == copied
    assert (tmp_path / "main.tf").read_text() == DATABASE


def test_a_generated_secret_goes_only_when_asked_and_needs_no_patch(fix):
    files = {
        "main.tf": 'resource "random_password" "main" { length = 21 }\n',
        "state.json": state(resource("random_password.main", result=SECRET)),
    }
    assert list(judged(fix, files).values()) == [("only-copy", "kept")]
    done = fix({}, "--drop-only-copy", "-f", "json")
    assert list(verdicts(done).values()) == [("only-copy", "removed")]
    assert json.loads(done.stdout)["diff"] == ""


@pytest.mark.parametrize("value", ["uuid()", "null"])
def test_an_argument_that_cannot_give_the_secret_back_is_the_only_copy(fix, value):
    text = ignoring("[password]", body=f"  password = {value}\n\n")
    assert judged(fix, {"main.tf": text})[PASSWORD][1] == "kept"


def test_force_leaves_a_placeholder_and_patches_the_readers(fix, tmp_path):
    generated = 'resource "azuread_application_password" "app" {}\n'
    reader = """resource "azurerm_key_vault_secret" "app" {
  value = azuread_application_password.app.value
}
"""
    both = state(
        resource("azuread_application_password.app", value=SECRET),
        resource("azurerm_key_vault_secret.app", value=SECRET),
    )
    files = {"app.tf": generated, "vault.tf": reader, "state.json": both}
    done = fix(files, "--force", "azuread_*.value", "--write", "-o", "out.json")
    assert "RISK" in done.stdout
    assert (tmp_path / "out.json").read_text().count(PLACEHOLDER) == 2
    assert (tmp_path / "app.tf").read_text() == generated
    assert "ignore_changes = [value]" in (tmp_path / "vault.tf").read_text()
    assert "names no secret" in fix({}, "--force", "aws_*", status=2).stderr


@pytest.mark.parametrize(
    ("address", "attribute", "words"),
    [
        (
            "aws_db_instance.main",
            "password",
            ["password_wo_version", "manage_master_user_password", "Terraform 1.11"],
        ),
        ("aws_secretsmanager_secret_version.main", "secret_string", ["string_wo"]),
        ("random_password.main", "result", ['ephemeral "random_password"']),
        ("data.aws_ssm_parameter.main", "value", ['ephemeral "aws_ssm_parameter"']),
        ("aws_iot_certificate.main", "private_key", ["tfscrub seal"]),
    ],
)
def test_a_kept_secret_is_shown_its_cure(fix, address, attribute, words):
    *data, kind, name = address.split(".")
    block = f'{"data" if data else "resource"} "{kind}" "{name}" {{}}\n'
    files = {
        "main.tf": block + local(f"{address}.{attribute}"),
        "state.json": state(resource(address, **{attribute: SECRET})),
    }
    shown = " ".join(fix(files).stdout.split())
    assert [word for word in words if word not in shown] == []
