# Secret-like names over values that are no credential.

variable "password_length" {
  description = "Length of the password: at least 16 characters."
  default     = 32
}

variable "db_password_secret_name" {
  default = "prod/db/master-password"
}

variable "api_token" {
  description = "Token for the API. Pass it as TF_VAR_api_token=... and never commit it."
  default     = ""
}

resource "null_resource" "references" {
  triggers = {
    DB_PASSWORD        = "arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-Xk29fQ:password::"
    API_KEY            = "{{resolve:secretsmanager:prod/api:SecretString:key}}"
    SMTP_PASSWORD      = "$${SMTP_PASSWORD}"
    REDIS_PASSWORD     = "$(REDIS_PASSWORD)"
    ADMIN_PASSWORD     = "{{ vault_admin_password }}"
    DEPLOY_TOKEN       = "$${{ secrets.DEPLOY_TOKEN }}"
    SERVICE_PASSWORD   = "%SERVICE_PASSWORD%"
    CLIENT_SECRET      = "projects/shop-prod/secrets/oauth-client/versions/latest"
    WEBHOOK_SECRET     = "vault:secret/data/hooks#github"
    SIGNING_SECRET     = "op://Production/Signing/credential"
    STORAGE_SECRET     = "https://shop.vault.azure.net/secrets/storage/9d41c7e0b35a4f62a8d07c1e5b93f284"
    PRIVATE_KEY        = "/etc/ssl/private/server.key"
    GOOGLE_CREDENTIALS = "/var/run/secrets/google/key.json"
    ROOT_PASSWORD      = "<your-password-here>"
    LDAP_PASSWORD      = "********"
    BACKUP_PASSWORD    = ""
  }
}

resource "null_resource" "settings" {
  triggers = {
    password_policy            = "strong-with-rotation"
    password_encryption        = "scram-sha-256"
    password_parameter         = "/prod/db/password"
    password_last_changed      = "2031-04-02T09:30:00Z"
    password_regex             = "^(?=.*[A-Z])(?=.*[0-9]).{12,}$"
    password_reset_url         = "https://id.example.com/reset?lang=en"
    require_password           = "true"
    token_type                 = "Bearer"
    token_validity             = "12h"
    token_header               = "X-Auth-Token"
    token_audience             = "api://orders-backend"
    token_endpoint_auth_method = "client_secret_post"
    max_tokens                 = "4096"
    tokenizer                  = "edge_ngram_3_20"
    http_tokens                = "required"
    secret_rotation_schedule   = "cron(0 4 ? * SUN *)"
    secret_engine              = "kv-v2"
    secretary                  = "front-desk@example.com"
    credentials_source         = "Ec2InstanceMetadata"
    authorization              = "AWS_IAM"
    api_key_source             = "HEADER"
    api_key_id                 = "k3v9x2m1q7"
    passthrough_behavior       = "WHEN_NO_MATCH"
    bypass                     = "AzureServices"
    PWD                        = "/srv/app"
    partition_key              = "customer_id"
    cache_key                  = "deps-${md5("lockfile")}"
    idempotency_key            = uuidv5("dns", "order.example.com")
    client_id                  = uuidv5("dns", "client.example.com")
    kms_key                    = "alias/aws/secretsmanager"
    ssh_key_name               = "operations-2031"
    private_key_algorithm      = "ECDSA_P384"
  }
}

resource "null_resource" "opaque" {
  triggers = {
    password_hash      = join("$", ["", "6", substr(sha1("salt"), 0, 16), substr(sha512("hash"), 0, 86)])
    secret_sha256      = sha256("release notes")
    source_code_hash   = base64sha256("bundle")
    key_fingerprint    = tls_private_key.signer.public_key_fingerprint_sha256
    authorized_key     = tls_private_key.signer.public_key_openssh
    signing_public_key = base64encode(tls_private_key.signer.public_key_pem)
    publishable_key    = "pk_live_${substr(sha1("checkout"), 0, 24)}"
    encrypted_password = aws_kms_ciphertext.unseal.ciphertext_blob
    sops_password      = "ENC[AES256_GCM,data:${base64sha256("data")},iv:${base64sha256("iv")},type:str]"
    transit_token      = "vault:v1:${base64sha512("transit")}"
  }
}

resource "random_string" "bucket_suffix" {
  length  = 16
  special = false
  upper   = false
}

resource "random_id" "deployment" {
  byte_length = 20
}

resource "aws_cloudwatch_log_group" "audit" {
  name = "/aws/events/token-refresh-${random_string.bucket_suffix.result}"
  tags = { Deployment = random_id.deployment.hex, ContainsSecrets = "no" }
}

resource "aws_ssm_parameter" "plain" {
  for_each = {
    "ami"             = "ami-0c7217cdde317cfec"
    "token-endpoint"  = "https://id.example.com/oauth2/token"
    "password-length" = "24"
    "features"        = jsonencode({ passwordless = true, tokenRefresh = "sliding" })
  }

  name  = "/exam/${each.key}"
  type  = "String"
  value = each.value
}

output "password_secret_arn" {
  value = "arn:aws:secretsmanager:us-east-1:123456789012:secret:${var.db_password_secret_name}-Ab12Cd"
}

output "token_command" {
  value = "aws eks get-token --cluster-name prod --output json"
}
