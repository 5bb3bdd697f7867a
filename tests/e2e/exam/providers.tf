# Each placeholder between pairs of at signs, SHAPE:NAME, becomes a fresh made-up secret.
# Everything else is harmless and must raise no alarm.

terraform {
  required_providers {
    aws       = { source = "registry.terraform.io/hashicorp/aws" }
    cloudinit = { source = "registry.terraform.io/hashicorp/cloudinit" }
    helm      = { source = "registry.terraform.io/hashicorp/helm" }
    local     = { source = "registry.terraform.io/hashicorp/local" }
    null      = { source = "registry.terraform.io/hashicorp/null" }
    random    = { source = "registry.terraform.io/hashicorp/random" }
    tls       = { source = "registry.terraform.io/hashicorp/tls" }
    vault     = { source = "registry.terraform.io/hashicorp/vault" }
  }
}

provider "aws" {
  region            = "us-east-1"
  access_key        = "test"
  secret_key        = "@@pw:aws_provider@@"
  s3_use_path_style = true
  max_retries       = 1
}

provider "vault" {
  token      = "@@pw:vault_root@@"
  token_name = "terraform-exam"

  headers {
    name  = "X-Gateway-Api-Key"
    value = "@@hex:vault_gateway@@"
  }
}

# No resource uses this alias, but a plan still lists its arguments.
provider "tls" {
  alias = "unused"

  proxy {
    url      = "http://proxy.example.com:3128"
    username = "egress"
    password = "@@word:tls_proxy@@"
  }
}
