# Secrets in command lines, scripts and boot configuration.

locals {
  commands = {
    curl     = "curl -fsS -u deploy:@@word:curl_user@@ https://files.example.com/app.tgz -o app.tgz"
    header   = "curl -H 'Authorization: Bearer @@hex:curl_header@@' https://api.example.com/v1/ping"
    body     = "curl -d \"{\\\"user\\\":\\\"ops\\\",\\\"password\\\":\\\"@@word:curl_body@@\\\"}\" https://api.example.com/login"
    mysql    = "mysql -h db.example.com -u root -p@@word:mysql_flag@@ -e 'select 1'"
    docker   = "echo @@pw:docker_stdin@@ | docker login images.example.com -u ci --password-stdin"
    run      = "docker run -d -e TZ=UTC -e ADMIN_PASSWORD=@@word:docker_env@@ example/wiki:4"
    join     = "k3s agent \\\n  --server https://k3s.example.com:6443 \\\n  --token @@hex:continued@@ \\\n  --node-label tier=web"
    sshpass  = "sshpass -p '@@odd:sshpass@@' ssh admin@switch.example.com show version"
    chpasswd = "echo 'ubuntu:@@word:chpasswd@@' | chpasswd"
    prefix   = "cd /srv && PGPASSWORD=@@word:prefix@@ psql -U app -c 'vacuum'"
    java     = "java -Xmx1g -Djavax.net.ssl.keyStorePassword=@@word:java@@ -jar app.jar"
    kubectl  = "kubectl create secret generic mail --from-literal=password=@@word:literal@@"
    secure   = "$p = ConvertTo-SecureString '@@odd:secure_string@@' -AsPlainText -Force\r\nNew-LocalUser -Name svc -Password $p"
    variable = "$env:AGENT_POOL = 'windows'\r\n$env:AGENT_TOKEN = \"@@pw:powershell_env@@\"\r\n.\\config.cmd --unattended"
    net      = "<script>\r\nnet user Administrator @@word:net_user@@\r\n</script>"
  }

  mime_body = base64encode("#!/bin/sh\nset -eu\n# Joins the host to the fleet.\nFLEET_ENROLL_SECRET=@@hex:mime_wrapped@@\nfleet enroll\n")
}

resource "null_resource" "commands" {
  triggers = merge(local.commands, {
    encoded_command = "powershell -EncodedCommand ${textencodebase64("$adminPassword = '@@word:utf16@@'", "UTF-16LE")}"
    wrapped_mime = join("\n", flatten([
      "Content-Type: multipart/mixed; boundary=\"PART\"", "MIME-Version: 1.0", "",
      "--PART", "Content-Type: text/x-shellscript", "Content-Transfer-Encoding: base64", "",
      regexall(".{1,76}", local.mime_body),
      "--PART--", "",
    ]))
  })
}

resource "aws_launch_template" "windows" {
  name      = "windows"
  user_data = base64encode("<powershell>\n$DomainPassword = \"@@word:windows@@\"\nRestart-Computer\n</powershell>")
}

resource "aws_launch_template" "heredoc" {
  name = "heredoc"
  user_data = base64gzip(<<-EOT
    #!/bin/bash
    cat > /etc/shipper.yml <<'YAML'
    output:
      hosts: [logs.example.com]
      password: "@@word:heredoc@@"
    YAML
    systemctl restart shipper
  EOT
  )
}

data "cloudinit_config" "accounts" {
  gzip          = false
  base64_encode = false

  part {
    content_type = "text/x-shellscript"
    content      = "#!/bin/sh\napt-get install -y fail2ban\n"
  }

  part {
    content_type = "text/cloud-config"
    content      = "#cloud-config\nchpasswd:\n  expire: false\n  list: |\n    root:@@word:cloud_chpasswd@@\n"
  }
}

data "cloudinit_config" "written" {
  part {
    content_type = "text/cloud-config"
    content = yamlencode({
      write_files = [{
        path     = "/etc/app.ini"
        encoding = "gz+b64"
        content  = base64gzip("[smtp]\nhost = mail.example.com\npasswd = @@word:cloud_file@@\n")
      }]
    })
  }
}

resource "aws_launch_template" "written" {
  name      = "written"
  user_data = data.cloudinit_config.written.rendered
}
