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
  - ''
  resources:
  - configmaps
  - secrets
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
