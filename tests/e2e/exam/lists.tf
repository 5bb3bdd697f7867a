# Secrets whose name is in a neighbouring value, or in an unusual key.

resource "aws_iam_role" "jobs" {
  name = "jobs"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = ["codebuild.amazonaws.com", "glue.amazonaws.com"] }
    }]
  })
}

resource "aws_ecs_task_definition" "proxy" {
  family = "proxy"
  container_definitions = jsonencode([{
    name    = "proxy"
    image   = "example/proxy:7"
    memory  = 64
    command = ["--provider", "oidc", "--cookie-secret", "@@pw:argument_list@@", "--port", "4180"]
  }])
}

resource "aws_ecs_task_definition" "logs" {
  family = "logs"
  container_definitions = jsonencode([{
    name   = "logs"
    image  = "example/logs:2"
    memory = 64
    logConfiguration = {
      logDriver = "splunk"
      options   = { splunk-url = "https://logs.example.com", splunk-token = "@@hex:log_driver@@" }
    }
  }])
}

resource "aws_glue_job" "load" {
  name     = "load"
  role_arn = aws_iam_role.jobs.arn
  default_arguments = {
    "--db-user"     = local.warehouse.user
    "--db-password" = "@@word:glue_argument@@"
    "--secret-id"   = "exam/warehouse"
  }

  command {
    script_location = "s3://config/load.py"
  }
}

resource "aws_cloudwatch_event_rule" "nightly" {
  name                = "nightly"
  schedule_expression = "rate(1 day)"
  state               = "DISABLED"
}

resource "aws_cloudwatch_event_target" "nightly" {
  rule  = aws_cloudwatch_event_rule.nightly.name
  arn   = aws_cloudwatch_log_group.audit.arn
  input = jsonencode({ body = jsonencode({ job = "sync", refreshToken = "@@pw:json_in_json@@" }) })
}

resource "aws_ssm_parameter" "misfiled" {
  name  = "/exam/ftp/password"
  type  = "String"
  value = "@@word:string_parameter@@"
}

resource "terraform_data" "pairs" {
  input = {
    options = [
      { namespace = "application:environment", name = "RDS_HOSTNAME", value = "db.example.com" },
      { namespace = "application:environment", name = "RDS_PASSWORD", value = "@@word:name_value@@" },
    ]
    stack = [
      { ParameterKey = "KeyName", ParameterValue = "operations" },
      { ParameterKey = "DBMasterPassword", ParameterValue = "@@word:parameter_key@@" },
    ]
    variables = [{ key = "SONAR_TOKEN", value = "@@hex:key_value@@" }]
    args      = ["serve", "--user", "admin", "--password", "@@word:native_arguments@@", "--verbose"]
    env       = ["MODE=cluster", "ERLANG_COOKIE_SECRET=@@pw:env_list@@"]
    item      = jsonencode({ id = { S = "partner" }, api_key = { S = "@@hex:typed_item@@" } })
  }
}

# Too weak to trace, but each stands where a password goes.
resource "null_resource" "weak" {
  triggers = {
    FTP_PASSWORD = "letmein99"
    weak_url     = "postgres://kiosk:Summer2031@db.example.com/kiosk"
    weak_yaml    = "camera:\n  user: viewer\n  password: sunflowerseeds\n"
  }
}
