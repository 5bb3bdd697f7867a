# Secrets in variables, outputs, module arguments and provisioners.

variable "ldap_bind_pw" {
  default = "@@word:ldap@@"
}

variable "pagerDutyRoutingKey" {
  default = "@@hex:pager@@"
}

# Only the mark gives this one away.
variable "motto" {
  sensitive = true
  default   = "@@word:motto@@"
}

# Only its use as a password gives this one away.
variable "bootstrap" {
  default = "@@pw:bootstrap@@"
}

variable "tenants" {
  default = [
    { name = "north", region = "eu-north-1", api_secret = "@@pw:tenant_north@@" },
    { name = "south", region = "sa-east-1", api_secret = "@@odd:tenant_south@@" },
  ]
}

variable "relay" {
  description = "Set in terraform.tfvars. The password comes from the mail team."
}

# A state has no variables, so it needs their names and marks from somewhere else.
resource "terraform_data" "inputs" {
  input = {
    api_tokens          = var.api_tokens
    ldap_bind_pw        = var.ldap_bind_pw
    motto               = var.motto
    pagerDutyRoutingKey = var.pagerDutyRoutingKey
    relay               = var.relay
    tenants             = var.tenants
  }
}

module "consumer" {
  source = "./consumer"
  count  = 2

  name           = "consumer-${count.index}"
  signing_secret = "@@hex:module_signing@@"
  word           = "@@word:module_word@@"
  secret_name    = "consumers/signing"
}

resource "aws_ssm_parameter" "banner" {
  name           = "/exam/banner"
  type           = "String"
  insecure_value = "Door code for today: ${nonsensitive(var.motto)}."
}

resource "null_resource" "migrate" {
  triggers = { schema = "v41", relay = "${var.relay.host}:${var.relay.port}" }

  provisioner "local-exec" {
    command     = "true"
    environment = { PGUSER = "migrator", PGPASSWORD = "@@word:provisioner@@" }
  }
}

output "grafana_admin_password" {
  value = "@@word:output@@"
}

output "handover" {
  value = {
    console = "https://console.example.com/login"
    login   = { user = "operator", passphrase = "@@word:handover@@" }
  }
}

output "greeting" {
  value     = "@@pw:marked_output@@"
  sensitive = true
}

output "first_login" {
  value = "Sign in as root with ${var.bootstrap} and change it."
}
