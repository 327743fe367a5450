apiVersion: v1
kind: Namespace
metadata:
  name: kubetempo
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubetempo
  namespace: kubetempo
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetempo
rules:
- apiGroups:
  - sinker.influxdata.io
  resources:
  - resourcesyncs
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - sinker.influxdata.io
  resources:
  - resourcesyncs/status
  verbs:
  - patch
- apiGroups:
  - sinker.influxdata.io
  resources:
  - resourcesyncs/finalizers
  verbs:
  - update
- apiGroups:
  - sharekube.dev
  resources:
  - sharekubes
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - sharekube.dev
  resources:
  - sharekubes/status
  verbs:
  - patch
- apiGroups:
  - ''
  resources:
  - configmaps
  - persistentvolumeclaims
  - pods
  - secrets
  - serviceaccounts
  - services
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - sinker.influxdata.io
  resources:
  - sinkercontainers
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - daemonsets
  - deployments
  - replicasets
  - statefulsets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - batch
  resources:
  - cronjobs
  - jobs
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - create
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - roles
  - rolebindings
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubetempo
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubetempo
subjects:
- kind: ServiceAccount
  name: kubetempo
  namespace: kubetempo
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubetempo
  namespace: kubetempo
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - patch
  resourceNames:
  - kubetempo
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubetempo
  namespace: kubetempo
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubetempo
subjects:
- kind: ServiceAccount
  name: kubetempo
  namespace: kubetempo
