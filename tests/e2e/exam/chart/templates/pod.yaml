apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}
  annotations:
    checksum/secret: {{ .Chart.Name | sha256sum }}
spec:
  automountServiceAccountToken: false
  imagePullSecrets:
    - name: registry-credentials
  containers:
    - name: store
      image: example/store:1.4.0
      env:
        - name: METRICS_PASSWORD
          valueFrom:
            secretKeyRef:
              name: {{ .Values.metrics.existingSecret }}
              key: metrics-password
  volumes:
    - name: tls
      secret:
        secretName: store-tls
