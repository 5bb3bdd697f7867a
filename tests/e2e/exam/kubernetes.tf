# Secrets in Kubernetes and Helm documents.

locals {
  pull = jsonencode({
    auths = { "images.example.com" = { auth = base64encode("cluster:@@pw:pull_secret@@") } }
  })
}

resource "local_file" "manifest" {
  for_each = {
    # Only the kind says that these two values are secret.
    opaque = yamlencode({
      apiVersion = "v1"
      kind       = "Secret"
      metadata   = { name = "license" }
      data       = { blob = base64encode("@@pw:secret_data@@") }
    })
    several = <<-EOT
      apiVersion: v1
      kind: Namespace
      metadata:
        name: shop
      ---
      apiVersion: v1
      kind: Secret
      metadata:
        name: shop
      stringData:
        value: @@word:string_data@@
    EOT
    pull = jsonencode({
      apiVersion = "v1"
      kind       = "Secret"
      type       = "kubernetes.io/dockerconfigjson"
      metadata   = { name = "pull" }
      data       = { ".dockerconfigjson" = base64encode(local.pull) }
    })
    pod        = <<-EOT
      kind: Pod
      spec:
        containers:
          - name: api
            env:
              - name: REGION
                value: eu-west-1
              - name: OIDC_CLIENT_SECRET
                value: "@@pw:pod_env@@"
    EOT
    config_map = <<-EOT
      kind: ConfigMap
      data:
        grafana.ini: |
          [security]
          admin_user = admin
          admin_password = @@word:config_map@@
    EOT
    kubeconfig = yamlencode({
      kind     = "Config"
      clusters = [{ name = "prod", cluster = { server = "https://k8s.example.com" } }]
      users    = [{ name = "ci", user = { token = "@@hex:kubeconfig@@" } }]
    })
  }

  filename = "out/${each.key}"
  content  = each.value
}

data "helm_template" "store" {
  name         = "store"
  chart        = "./chart"
  kube_version = "1.31.0"

  set = [
    { name = "auth.username", value = "storefront" },
    { name = "auth.rootPassword", value = "@@word:helm_set@@" },
    { name = "metrics.existingSecret", value = "store-metrics-credentials" },
  ]
  set_sensitive = [{ name = "license", value = "@@pw:helm_sensitive@@" }]
}
