# Marked values. The user names and hosts among them are no secrets, here or elsewhere.

locals {
  warehouse = { host = "warehouse.internal.example.com", user = "reporting_reader" }
}

resource "aws_glue_connection" "warehouse" {
  name = "warehouse"
  connection_properties = {
    JDBC_CONNECTION_URL = "jdbc:postgresql://${local.warehouse.host}:5432/sales"
    USERNAME            = local.warehouse.user
    PASSWORD            = "@@word:glue@@"
  }
}

resource "vault_generic_secret" "warehouse" {
  path = "secret/warehouse"
  data_json = jsonencode({
    host     = local.warehouse.host
    port     = "5432"
    username = local.warehouse.user
    password = "@@odd:vault_warehouse@@"
  })
}

data "vault_generic_secret" "warehouse" {
  path       = vault_generic_secret.warehouse.path
  depends_on = [vault_generic_secret.warehouse]
}

variable "cache" {
  sensitive = true
  default = {
    endpoint = "sessions.cache.example.com"
    username = "session_writer"
    auth     = "@@pw:cache@@"
  }
}

resource "terraform_data" "cache" {
  input = var.cache
}

resource "aws_iam_user" "reader" {
  name = local.warehouse.user
  tags = { Database = local.warehouse.host, Cache = "sessions.cache.example.com" }
}

resource "aws_iam_user_login_profile" "reader" {
  user                    = aws_iam_user.reader.name
  password_reset_required = true
}

resource "aws_api_gateway_api_key" "partner" {
  name  = "partner-api-key"
  value = "@@hex:gateway@@"
}

resource "aws_kms_key" "vault" {
  description = "Wraps the unseal key and the root password"
}

resource "aws_kms_ciphertext" "unseal" {
  key_id    = aws_kms_key.vault.key_id
  plaintext = "@@pw:kms_plaintext@@"
}

resource "vault_auth_backend" "machines" {
  type = "approle"
}

resource "vault_approle_auth_backend_role" "deploy" {
  backend        = vault_auth_backend.machines.path
  role_name      = "deploy"
  token_policies = [vault_policy.read.name]
  token_type     = "service"
}

resource "vault_approle_auth_backend_role_secret_id" "deploy" {
  backend   = vault_auth_backend.machines.path
  role_name = vault_approle_auth_backend_role.deploy.role_name
}

resource "vault_token" "backup" {
  display_name = "backup"
  policies     = [vault_policy.read.name]
  ttl          = "1h"
}

resource "tls_private_key" "signer" {
  algorithm = "RSA"
}

resource "tls_cert_request" "signer" {
  private_key_pem = tls_private_key.signer.private_key_pem

  subject {
    common_name = "signer.example.com"
  }
}

resource "local_sensitive_file" "unlock" {
  filename       = "out/unlock"
  content_base64 = base64encode("@@pw:sensitive_file@@")
}
