apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels: {tier: web, app.kubernetes.io/instance: shop}
  annotations: {example.com/owner: "Zoë <zoe@example.com>", meta.helm.sh/release-name: shop}
data: {greeting: "grüß dich 🚀\u2028", empty: "", app.ini: "[main]\r\nport = 80\n", old: x, "123": z}
binaryData: {logo.bin: AP8QgA==}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: existing}, data: {mine: "1", greeting: hello}}
---
apiVersion: v1
kind: Secret
metadata: {name: tls}
type: kubernetes.io/tls
data: {tls.crt: AAEC, tls.key: /v38, ca.crt: Y2E=}
---
apiVersion: v1
kind: Secret
metadata: {name: registry}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: '{"auths":{}}'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: "web:1", ports: [{containerPort: 80}, {containerPort: 443}]}
        - {name: proxy, image: "proxy:2", resources: {requests: {cpu: 0.5}}}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: SinkerContainer
metadata: {name: template}
spec:
  apiVersion: v1
  kind: Secret
  metadata: {name: ignored, namespace: ignored, labels: {from: template}, annotations: {note: "né"}}
  type: kubernetes.io/basic-auth
  stringData: {username: shop, password: "pässword\n"}
---
apiVersion: sinker.influxdata.io/v1alpha1
kind: SinkerContainer
metadata: {name: values}
spec: {big: 9007199254740993, half: 0.5, "no": false, none: [], nested: [{a: {}}, [1, "2"]]}
