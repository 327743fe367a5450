{apiVersion: v1, kind: Namespace, metadata: {name: portal, labels: {team: platform}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: shop, env: prod}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: lab, labels: {team: shop, env: dev}}}
---
apiVersion: v1
kind: Namespace
metadata: {name: quiet, labels: {team: shop}, annotations: {kollect.dev/namespace-watch: disabled}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: gitops}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
  namespace: shop
  labels: {app.kubernetes.io/name: cart, tier: web}
  annotations: {example.com/owner: "Zoë <zoe@example.com> & co 🚀"}
spec:
  replicas: 3
  selector: {matchLabels: {app: any}}
  template:
    metadata: {labels: {app: any}}
    spec:
      containers:
        - name: app
          image: cart:1
          ports: [{containerPort: 80}, {containerPort: 443}]
          resources: {requests: {cpu: 0.5, memory: 1Gi}}
          env:
            - {name: MODE, value: "on"}
            - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: a}}}
        - {name: proxy, image: "proxy:2", env: [{name: DB_PASSWORD, value: hunter2}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trial, namespace: lab, labels: {tier: batch, kollect.dev/watch: enabled}}
spec:
  selector: {matchLabels: {app: any}}
  template: {metadata: {labels: {app: any}}, spec: {containers: [{name: app, image: "trial:1"}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hidden, namespace: shop, labels: {tier: web, kollect.dev/watch: disabled}}
spec:
  selector: {matchLabels: {app: any}}
  template: {metadata: {labels: {app: any}}, spec: {containers: [{name: app, image: "hidden:1"}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: unwatched, namespace: quiet, labels: {tier: web}}
spec:
  selector: {matchLabels: {app: any}}
  template: {metadata: {labels: {app: any}}, spec: {containers: [{name: app, image: "quiet:1"}]}}
---
# Values that JSON and YAML writers disagree on, and keys that are redacted.
apiVersion: example.com/v1
kind: Gadget
metadata: {name: odd.one, namespace: shop, labels: {tier: web}}
spec:
  numbers: [0, -1, 9007199254740991, 0.5, 1.0e+21, 1.0e-7, 123456789.125, 2.0]
  words: ["", "true", "no", "null", "~", "1e3", "0x1F", "1_000", "012", "2026-01-01", "1:30", "- a", "a: b",
    "#c", " padded ", "<&>", "é🚀", "a\u2028b", "tab\there", "'", '"', "@at", "*"]
  texts:
    lines: "first\n  second\n"
    crlf: "a\r\nb"
    long: >-
      A sentence that runs on for well over eighty characters, which is where some writers of YAML
      begin to fold their lines, and others do not.
  empty: {list: [], map: {}}
  sorted: {b: 1, a10: 2, a2: 3, B: 4, "10": 5, "9": 6, _: 7, é: 8}
  login: {user: shop, password: x, dbPassword: x, API_KEY: x, oauth: {id: 1}, license: x, tokens: 2}
  tls: {key: x, cert: z}
  since: "2026-01-02T03:04:05Z"
---
apiVersion: example.com/v1
kind: Gadget
metadata: {name: plain, namespace: lab}
spec: {numbers: [1], words: [a], since: "2020-01-01T00:00:00+02:00"}
---
apiVersion: v1
kind: Secret
metadata: {name: keys, namespace: portal, labels: {collect: "yes"}}
stringData: {a: private}
---
apiVersion: v1
kind: Secret
metadata: {name: sh.helm.release.v1.cart.v7, namespace: portal, labels: {owner: helm}}
type: helm.sh/release.v1
stringData:
  # Revision 7 of the chart cart 1.2.3, packed as Helm does
  release: H4sIAAAAAAAAA3WMUQqAIBAF7/K+Rag+Am+z6EZBaugWhOzd0wP092BmXkOiyHDwVAQGD5d65AS3Ghxpy3ANVUju2p3A15lfDlADv4+g08hCgYTG/vnCZGe7QFU/Duhdpm8AAAA=
---
apiVersion: v1
kind: Service
metadata: {name: cart, namespace: gitops, labels: {tier: web}}
spec: {selector: {app: any}, ports: [{name: http, port: 80}, {name: dns, port: 53, protocol: UDP}]}
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: gitops}
spec: {clusterIP: None, ports: [{port: 5432}]}
