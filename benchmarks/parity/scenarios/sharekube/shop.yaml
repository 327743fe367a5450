# One object of every kind that ShareKube copies.
{apiVersion: v1, kind: Namespace, metadata: {name: dev}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shared}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: staging}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: dev
  labels: {tier: web, app.kubernetes.io/managed-by: Helm}
  annotations: {example.com/owner: "Zoë <zoe@example.com>", meta.helm.sh/release-name: shop}
data: {greeting: "grüß dich 🚀\u0085\u2028", empty: "", app.ini: "[main]\r\nport = 80\n"}
binaryData: {logo.bin: AP8QgA==}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: regions, namespace: shared}, data: {all: "eu,us"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen, namespace: dev}, immutable: true, data: {a: b}}
---
apiVersion: v1
kind: Secret
metadata: {name: registry, namespace: shared}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: '{"auths":{}}'}
---
apiVersion: v1
kind: Secret
metadata: {name: tls, namespace: dev}
type: kubernetes.io/tls
data: {tls.crt: AAEC, tls.key: /v38}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: dev, labels: {tier: web}}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, app.kubernetes.io/instance: shop}}
    spec:
      imagePullSecrets: [{name: registry}]
      containers:
        - name: web
          image: web:1
          ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]
          env: [{name: EMPTY, value: ""}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          envFrom: [{configMapRef: {name: settings}}]
          resources: {requests: {cpu: 0.5, memory: 1Gi}}
          readinessProbe: {httpGet: {port: 80}}
      volumes: [{name: scratch, emptyDir: {}}, {name: tls, secret: {secretName: tls}}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: dev}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}
---
apiVersion: v1
kind: Service
metadata: {name: headless, namespace: dev}
spec: {clusterIP: None, selector: {app: db}, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: exposed, namespace: dev}
spec: {type: NodePort, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: payments, namespace: dev}
spec: {type: ExternalName, externalName: payments.example.com}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: dev}
spec:
  rules:
    - host: shop.example.com
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http}}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: dev}
spec:
  serviceName: headless
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db:1}]}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: dev}
spec:
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: agent:1}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: dev}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: migrate:1}]}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: dev}
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: report:1}]}}}
---
apiVersion: v1
kind: Pod
metadata: {name: toolbox, namespace: dev}
spec: {containers: [{name: toolbox, image: toolbox:1, args: [sleep, "3600"]}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: regions, namespace: staging}, data: {all: mine}}
