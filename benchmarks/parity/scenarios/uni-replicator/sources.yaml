{apiVersion: v1, kind: Namespace, metadata: {name: platform}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: a}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: b}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: c}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: taken, namespace: a}, data: {mine: "1", both: a}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: taken
  namespace: platform
  annotations: {replicator.kuoss.github.io/replicate-to: "a,b"}
data: {both: platform}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: platform
  labels: {tier: web, app.kubernetes.io/instance: platform}
  annotations:
    replicator.kuoss.github.io/replicate-to: " a, b ,,a,platform"
    example.com/owner: "Zoë <zoe@example.com>"
    argocd.argoproj.io/tracking-id: "platform:/ConfigMap:platform/settings"
  finalizers: [example.com/keep]
data: {greeting: "grüß dich 🚀\u2028", empty: "", app.ini: "[main]\r\nport = 80\n", old: x}
binaryData: {logo.bin: AP8QgA==}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: frozen
  namespace: platform
  annotations: {replicator.kuoss.github.io/replicate-to: a}
immutable: true
---
apiVersion: v1
kind: Secret
metadata:
  name: tls
  namespace: platform
  annotations: {replicator.kuoss.github.io/replicate-to: "a,b"}
type: kubernetes.io/tls
data: {tls.crt: AAEC, tls.key: /v38}
---
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: platform
  annotations: {replicator.kuoss.github.io/replicate-to: "a,b"}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: '{"auths":{}}'}
---
apiVersion: v1
kind: Secret
metadata:
  name: login
  namespace: platform
  annotations: {replicator.kuoss.github.io/replicate-to: c}
type: kubernetes.io/basic-auth
stringData: {username: shop, password: "pässword\n"}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: builder
  namespace: platform
  annotations: {replicator.kuoss.github.io/replicate-to: a}
automountServiceAccountToken: false
imagePullSecrets: [{name: registry}]
secrets: [{name: registry}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: closed
  namespace: platform
  annotations: {replicator.kuoss.github.io/replicate-to: "a,b"}
spec: {podSelector: {}, policyTypes: [Ingress, Egress], egress: [{}]}
---
apiVersion: example.com/v1
kind: Gadget
metadata:
  name: gadget
  namespace: platform
  annotations: {replicator.kuoss.github.io/replicate-to: "a,b"}
spec: {big: 9007199254740993, half: 0.5, "no": false, none: [], nested: [{a: {}}, [1, "2"]]}
extra: {beside: spec}
