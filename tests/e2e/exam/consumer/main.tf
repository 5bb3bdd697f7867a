variable "name" {}

variable "secret_name" {}

variable "signing_secret" {}

variable "word" {
  sensitive = true
}

variable "admin_token" {
  default = "@@pw:module_default@@"
}

resource "terraform_data" "settings" {
  input = {
    name           = var.name
    source         = var.secret_name
    signing_secret = var.signing_secret
    extras         = [var.signing_secret, "verbose", var.word]
  }
}
