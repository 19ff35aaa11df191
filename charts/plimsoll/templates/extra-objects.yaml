{{- /* Beside a dry run they exist already, and belong to the incumbent's release. */}}
{{- if not .Values.dryRun }}
{{- range .Values.extraObjects }}
---
{{ include "plimsoll.expand" (list $ .) }}
{{- end }}
{{- end }}
