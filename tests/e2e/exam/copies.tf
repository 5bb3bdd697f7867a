# Values that are secret only because of where else they appear.

resource "random_string" "seed" {
  length  = 22
  special = false
}

resource "random_id" "cookie" {
  byte_length = 24
}

resource "random_pet" "spoken" {
  length = 4
}

resource "random_password" "punctuated" {
  length           = 24
  min_special      = 6
  override_special = "@/:#?&=+<>"
}

resource "aws_ssm_parameter" "seed" {
  name  = "/exam/seed"
  type  = "SecureString"
  value = random_string.seed.result
}

resource "terraform_data" "web" {
  input = {
    COOKIE_SECRET   = random_id.cookie.hex
    WIFI_PASSPHRASE = random_pet.spoken.id
    ROOT_PASSWORD   = var.bootstrap
  }
}

resource "null_resource" "disguises" {
  triggers = {
    a = base64encode(nonsensitive(random_password.punctuated.result))
    b = urlencode(nonsensitive(random_password.punctuated.result))
    c = base64encode("x${random_string.seed.result}")
    d = base64encode("xy${random_string.seed.result}z")
    e = base64gzip("first line\n${random_string.seed.result}\n")
    f = jsonencode([jsonencode({ note = var.tenants[1].api_secret })])
    g = "prefix${random_string.seed.result}suffix"
    h = "<note>${replace(replace(replace(var.relay.password, "&", "&amp;"), "<", "&lt;"), ">", "&gt;")}</note>"
    i = replace(replace(replace(base64encode("???>>>${var.ldap_bind_pw}~~~"), "+", "-"), "/", "_"), "=", "")
    j = urlencode(base64encode("v1|${var.pagerDutyRoutingKey}"))
  }
}

resource "aws_iam_user" "tagged" {
  name = "tagged"
  tags = { Handover = "ask for ${var.ldap_bind_pw}", Team = "identity" }
}

resource "aws_cloudwatch_log_group" "named_after_it" {
  name = "/exam/${random_string.seed.result}"
}

variable "api_tokens" {
  default = ["@@pw:each_first@@", "@@hex:each_second@@"]
}

resource "terraform_data" "client" {
  for_each = toset(var.api_tokens)
  input    = "enabled"
}

import {
  to = random_password.inherited
  id = "@@pw:imported@@"
}

resource "random_password" "inherited" {
  length = 20
}

check "directory" {
  assert {
    condition     = length(var.ldap_bind_pw) > 64
    error_message = "${var.ldap_bind_pw} is too short for the directory."
  }
}

data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "upstream/network.json" }
}

resource "null_resource" "tunnel" {
  triggers = {
    peer = data.terraform_remote_state.network.outputs.vpn.peer
    with = data.terraform_remote_state.network.outputs.vpn.preshared_key
  }
}
