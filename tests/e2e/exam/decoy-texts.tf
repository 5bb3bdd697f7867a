# Documents and scripts that talk about secrets and hold none.

resource "null_resource" "texts" {
  triggers = {
    fetch      = <<-EOT
      #!/bin/bash
      DB_PASSWORD=$(aws ssm get-parameter --name /prod/db/password --with-decryption --output text)
      export API_TOKEN="$${API_TOKEN:?must be set}"
      SESSION_SECRET=`openssl rand -hex 32`
      curl -H "Authorization: Bearer $API_TOKEN" -u "$USER:$PASS" https://api.example.com
      mysql -u app -p"$DB_PASSWORD" shop
    EOT
    login      = "aws ecr get-login-password --region us-east-1 | docker login --username AWS --password-stdin images.example.com"
    flags      = "mkdir -p /opt/application && ssh -p 2222 host && docker run -p 8080:80 -u 1000:1000 example/web"
    prompt     = "mysql -u root -p inventory && psql --password --host db.example.com"
    from_file  = "restic --password-file /etc/restic/password backup --tag nightly /srv"
    by_id      = "aws secretsmanager get-secret-value --secret-id prod/payments/stripe --query SecretString"
    mount      = "docker build --secret id=npmrc,src=.npmrc ."
    powershell = "$password = Read-Host -AsSecureString\r\n$token = (Get-AzAccessToken).Token\r\nConvertTo-SecureString $plain -AsPlainText -Force"
    sshd       = "PasswordAuthentication no\nPermitEmptyPasswords no\nHostKey /etc/ssh/ssh_host_ed25519_key\n"
    pam        = "password requisite pam_pwquality.so retry=3\npassword sufficient pam_unix.so sha512\n"
    nsswitch   = "passwd: files systemd\nshadow: files\n"
    python     = "password = os.environ[\"DB_PASSWORD\"]\ntoken = fetch_token(client)\nsecret = response.secret_string\n"
    javascript = "const apiKey = process.env.API_KEY;\nconst { password } = req.body;\nheaders.Authorization = `Bearer $${token}`;\n"
    sql        = "SELECT id FROM users WHERE password = ? AND token IS NOT NULL;\nALTER ROLE app PASSWORD :'new_password';"
    prose      = "Forgot your password? Use the reset link. Password: must be at least 12 characters. Basic authentication is disabled."
    invitation = "Your username is {username} and your temporary password is {####}."
    spring     = "spring.datasource.password=$${DB_PASSWORD}\njwt.token.expiration=86400\nsecurity.password.encoder=bcrypt\n"
    maven      = "<server><id>releases</id><password>$${env.MAVEN_PASSWORD}</password></server>"
    rails      = "production:\n  password: <%= ENV['DATABASE_PASSWORD'] %>\n"
    nginx      = "proxy_set_header Authorization $http_authorization;\nauth_basic_user_file /etc/nginx/htpasswd;\nproxy_pass http://backend:8080;\n"
    trusted    = "Server=sql.example.com;Database=hr;Integrated Security=true;Persist Security Info=False"
    format     = "postgresql://{{username}}:{{password}}@db.example.com:5432/app"
    ssh_url    = "ssh://git@git.example.com:2222/infra/modules.git"
    image      = "images.example.com:5000/team/api@sha256:${sha256("image")}"
    paging     = "https://api.example.com/items?sort_key=created_at&response_type=token&page=2"
    helpers    = jsonencode({ auths = { "images.example.com" = {} }, credsStore = "ecr-login" })
    arguments  = jsonencode(["--token-file", "/var/run/token", "--secret-name", "ingress-tls", "--no-password", "--verbose"])
    openapi = jsonencode({
      securitySchemes = { api_key = { type = "apiKey", name = "x-api-key", in = "header" } }
      properties      = { password = { type = "string", format = "password", description = "The user's password" } }
    })
    workflow = jsonencode({ Parameters = { "TaskToken.$" = "$$.Task.Token", "Password.$" = "$.credentials.password" } })
    values   = <<-EOT
      auth:
        existingSecret: postgres-credentials
        secretKeys:
          adminPasswordKey: postgres-password
        usePasswordFiles: true
        password: ""
      ingress:
        annotations:
          nginx.ingress.kubernetes.io/auth-secret: basic-auth
        tls:
          - secretName: shop-tls
    EOT
    external = <<-EOT
      kind: ExternalSecret
      spec:
        secretStoreRef: {name: vault-backend, kind: ClusterSecretStore}
        data:
          - secretKey: password
            remoteRef: {key: prod/database, property: password}
    EOT
    sealed   = yamlencode({ kind = "SealedSecret", spec = { encryptedData = { password = "AgB${base64sha512("sealed")}" } } })
    exec = yamlencode({
      kind  = "Config"
      users = [{ name = "sso", user = { exec = { command = "aws", args = ["eks", "get-token", "--cluster-name", "prod"] } } }]
    })
    boot = base64gzip("#cloud-config\nssh_pwauth: false\nusers:\n  - name: ops\n    lock_passwd: true\n    sudo: ALL=(ALL) NOPASSWD:ALL\n")
  }
}

data "aws_iam_policy_document" "read" {
  statement {
    sid       = "ReadSecrets"
    actions   = ["secretsmanager:GetSecretValue", "iam:ChangePassword", "sts:GetSessionToken"]
    resources = ["arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/*"]

    condition {
      test     = "StringEquals"
      variable = "token.actions.githubusercontent.com:sub"
      values   = ["repo:example/shop:ref:refs/heads/main"]
    }

    condition {
      test     = "StringLike"
      variable = "secretsmanager:SecretId"
      values   = ["prod/payments/*"]
    }
  }
}

resource "aws_iam_policy" "read" {
  name        = "read-secrets"
  description = "Lets the job read its API token and database password"
  policy      = data.aws_iam_policy_document.read.json
}

resource "vault_policy" "read" {
  name   = "read-secrets"
  policy = "path \"secret/data/shop/password\" {\n  capabilities = [\"read\"]\n}\n"
}
