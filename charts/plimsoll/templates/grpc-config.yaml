{{- with include "plimsoll.grpcConfig" . }}
apiVersion: v1
kind: ConfigMap
metadata: {{ include "plimsoll.metadata" (list $ (dict "name" (print (include "plimsoll.name" $) "-grpc"))) }}
data:
  cloud-config: {{ quote . }}
{{- end }}
