apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  root: {{ .Values.auth.rootPassword | b64enc }}
  license: {{ .Values.license | b64enc }}
