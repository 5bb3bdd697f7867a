# Secrets in configuration files. Each file is one unmarked string with one secret.

locals {
  files = {
    "appsettings.json" = jsonencode({
      Logging = { Level = "Warning" }
      Jwt     = { Issuer = "https://id.example.com", SigningKey = "@@b64:json@@" }
    })
    "commented.json" = <<-EOT
      {
        // Not strict JSON.
        "mailPassword": "@@word:jsonc@@",
      }
    EOT
    "database.yml"   = <<-EOT
      defaults: &defaults
        adapter: mysql2
        pool: 5
      production:
        <<: *defaults
        username: shop
        password: @@word:yaml@@ # rotated in spring
    EOT
    "flow.yaml"      = "receivers: [{name: mail, auth_username: alerts, auth_password: '@@odd:yaml_flow@@'}]\n"
    "folded.yaml"    = <<-EOT
      oauth:
        client_id: dashboard
        client_secret: >-
          @@pw:yaml_folded@@
        scopes: openid email
    EOT
    "compose.yaml"   = <<-EOT
      services:
        db:
          image: mariadb:11
          environment:
            - MARIADB_USER=wiki
            - MARIADB_ROOT_PASSWORD=@@word:compose@@
    EOT
    "settings.xml"   = <<-EOT
      <settings>
        <servers>
          <server>
            <id>releases</id>
            <username>publisher</username>
            <password>@@word:xml_element@@</password>
          </server>
        </servers>
      </settings>
    EOT
    "users.xml"      = "<users><user username=\"manager\" password=\"${replace(replace("@@odd:xml_attribute@@", "&", "&amp;"), "<", "&lt;")}\" roles=\"gui\"/></users>"
    "web.config"     = <<-EOT
      <?xml version="1.0"?>
      <configuration>
        <appSettings>
          <add key="Theme" value="dark" />
          <add key="PaymentApiKey" value="@@hex:xml_pair@@" />
        </appSettings>
      </configuration>
    EOT
    "site.xml"       = <<-EOT
      <configuration>
        <property>
          <name>javax.jdo.option.ConnectionPassword</name>
          <value><![CDATA[@@odd:xml_cdata@@]]></value>
        </property>
      </configuration>
    EOT
    "my.cnf"         = "[client]\r\nuser = backup\r\npassword = \"@@odd:ini@@\"\r\nport = 3306\r\n"
    "credentials"    = "[archive]\nregion=eu-west-1\naws_secret_access_key=@@pw:aws_first@@@@pw:aws_second@@\n"
    "app.properties" = "server.port=8443\nserver.ssl.key-store-type=PKCS12\nserver.ssl.key-store-password=@@word:properties@@\n"
    "jaas.conf"      = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username=\"ingest\" password=\"@@pw:jaas@@\";\n"
    "agent.toml"     = "[[outputs.influxdb_v2]]\nurls = [\"https://metrics.example.com\"]\ntoken = \"@@b64:toml@@\"\n"
    "agent.hcl"      = "acl {\n  enabled = true\n  tokens {\n    agent_token = \"@@hex:hcl@@\"\n  }\n}\n"
    ".env"           = "# Production\nAPP_ENV=production\nDB_PASS='@@odd:dotenv@@'\nCACHE_DRIVER=redis\n"
    "worker.service" = "[Service]\nEnvironment=\"QUEUE=mail\" \"BROKER_PASSWORD=@@word:systemd@@\"\nExecStart=/usr/bin/worker\n"
    "Dockerfile"     = "FROM alpine:3.20\nENV REGISTRY_TOKEN @@pw:dockerfile@@\nRUN apk add curl\n"
    "config.php"     = "<?php\ndefine('DB_USER', 'blog');\ndefine('DB_PASSWORD', '@@word:php@@');\n"
    "settings.py"    = "DEBUG = False\nSECRET_KEY = \"@@odd:python@@\"\nALLOWED_HOSTS = [\"*\"]\n"
    "redis.conf"     = "bind 0.0.0.0\nrequirepass @@word:redis@@\nmaxmemory 1gb\n"
    "init.sql"       = "CREATE ROLE auditor WITH LOGIN PASSWORD '@@word:postgres_role@@';\n"
    "grants.sql"     = "CREATE USER 'etl'@'%' IDENTIFIED BY '@@word:mysql_user@@';\n"
    ".npmrc"         = "always-auth=true\n//packages.example.com/:_authToken=@@hex:npmrc@@\n"
    ".netrc"         = "machine files.example.com\n  login uploader\n  password @@word:netrc@@\n"
    "wg0.conf"       = "[Interface]\nAddress = 10.8.0.2/32\nPrivateKey = @@pw:wireguard_first@@@@pw:wireguard_second@@AAA=\n"
    "docker.json" = jsonencode({
      auths = { "images.example.com" = { auth = base64encode("puller:@@word:docker@@") } }
    })
  }
}

resource "aws_s3_object" "file" {
  for_each = local.files
  bucket   = "config"
  key      = each.key
  content  = each.value
}

resource "local_file" "key_bundle" {
  filename = "out/bundle.json"
  content = jsonencode({
    client_email = "signer@example.com"
    material     = nonsensitive(tls_private_key.signer.private_key_pem_pkcs8)
  })
}
