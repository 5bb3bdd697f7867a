# Secrets in URLs, connection strings and headers, and tokens known by their shape.

resource "null_resource" "urls" {
  triggers = {
    broker   = "amqps://orders:${urlencode("@@odd:amqp@@")}@mq.example.com:5671/prod"
    replicas = "mongodb://app:@@word:mongo@@@a.example.com:27017,b.example.com:27017/app?replicaSet=rs0"
    checkout = "git::https://oauth2:@@pw:git_url@@@git.example.com/infra/modules.git?ref=v2"
    blob     = "https://assets.blob.example.com/setup.zip?sv=2022-11-02&sp=r&se=2031-01-01T00%3A00%3A00Z&sig=${urlencode("@@b64:sas@@")}"
    download = "https://files.example.com/a.tgz?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Expires=900&X-Amz-Signature=@@hex:presigned_first@@@@hex:presigned_second@@"
    forecast = "https://weather.example.com/v1/today?city=Oslo&api_key=@@hex:query@@&units=metric"
    redirect = "https://sso.example.com/go?next=${urlencode("https://reports.example.com/export?access_token=@@pw:nested_url@@&format=csv")}"
    form     = "grant_type=client_credentials&client_id=billing&client_secret=${urlencode("@@odd:form@@")}"
  }
}

resource "null_resource" "connections" {
  triggers = {
    ado    = "Data Source=sql.example.com;Initial Catalog=hr;User Id=hr;Password=\"@@odd:ado@@\";Encrypt=True"
    odbc   = "Driver={ODBC Driver 18};Server=dw.example.com;Uid=loader;Pwd={@@word:odbc@@};"
    jdbc   = "jdbc:sqlserver://erp.example.com:1433;databaseName=erp;user=erp;password=@@word:jdbc@@"
    oracle = "jdbc:oracle:thin:ledger/@@word:oracle@@@ora.example.com:1521/LEDGER"
    libpq  = "host=pg.example.com dbname=crm user=crm password=@@word:libpq@@ sslmode=require"
    mysql  = "stats:@@word:go_dsn@@@tcp(mysql.example.com:3306)/stats?parseTime=true"
    bus    = "Endpoint=sb://bus.example.com/;SharedAccessKeyName=send;SharedAccessKey=@@b64:bus@@"
    redis  = "cache.example.com:6380,password=@@pw:redis_options@@,ssl=True,abortConnect=False"
  }
}

resource "terraform_data" "probes" {
  input = [
    { path = "/health", headers = { Authorization = "Basic ${base64encode("probe:@@word:basic@@")}" } },
    { path = "/orders", headers = { Accept = "application/json", "X-Api-Key" = "@@hex:header@@" } },
    { path = "/search", headers = ["Accept: */*", "Authorization: Token @@hex:header_line@@"] },
    { path = "/raw", request = "GET /raw HTTP/1.1\r\nHost: example.com\r\nAuthorization: Bearer @@pw:bearer@@\r\n\r\n" },
  ]
}

resource "null_resource" "shapes" {
  triggers = {
    a = "@@github:github@@"
    b = "mirror with @@gitlab:gitlab@@ until June"
    c = base64encode("@@stripe:stripe@@")
    d = "@@entra:entra@@"
    e = "https://hooks.slack.com/services/T04AB12CD/B05EF34GH/@@path:slack_hook@@"
    f = "xoxb-2048163264128-4096819216384-@@path:slack_bot@@"
    g = "dop_v1_@@hex:ocean_first@@@@hex:ocean_second@@"
    h = "hvs.@@path:vault_shape@@"
    i = "dapi@@hex:databricks@@"
  }
}
