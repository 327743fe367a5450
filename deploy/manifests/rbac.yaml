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
  - kollect.dev
  resources:
  - kollectprofiles
  - kollectscopes
  - kollectclusterscopes
  - kollectinventories
  - kollectclusterinventories
  - kollecttargets
  - kollectclustertargets
  - kollectsnapshotsinks
  - kollectdatabasesinks
  - kollecteventsinks
  - kollectconnectiontests
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kollect.dev
  resources:
  - kollectinventories
  - kollectclusterinventories
  - kollecttargets
  - kollectclustertargets
  - kollectsnapshotsinks
  - kollectdatabasesinks
  - kollecteventsinks
  - kollectconnectiontests
  - kollectinventories/status
  - kollectclusterinventories/status
  - kollecttargets/status
  - kollectclustertargets/status
  - kollectsnapshotsinks/status
  - kollectdatabasesinks/status
  - kollecteventsinks/status
  - kollectconnectiontests/status
  verbs:
  - patch
- apiGroups:
  - kollect.dev
  resources:
  - kollectconnectiontests
  verbs:
  - delete
- apiGroups:
  - ''
  resources:
  - configmaps
  - secrets
  - services
  - persistentvolumeclaims
  - pods
  - namespaces
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  - daemonsets
  - replicasets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  - cronjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  verbs:
  - get
  - list
  - watch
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetempo-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - sinker.influxdata.io
  resources:
  - resourcesyncs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - sharekube.dev
  resources:
  - sharekubes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kollect.dev
  resources:
  - kollectprofiles
  - kollectscopes
  - kollectclusterscopes
  - kollectinventories
  - kollectclusterinventories
  - kollecttargets
  - kollectclustertargets
  - kollectsnapshotsinks
  - kollectdatabasesinks
  - kollecteventsinks
  - kollectconnectiontests
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubetempo-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
rules:
- apiGroups:
  - sinker.influxdata.io
  resources:
  - resourcesyncs
  - sinkercontainers
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
  - update
  - deletecollection
- apiGroups:
  - sharekube.dev
  resources:
  - sharekubes
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
  - update
  - deletecollection
- apiGroups:
  - kollect.dev
  resources:
  - kollectprofiles
  - kollectinventories
  - kollecttargets
  - kollectsnapshotsinks
  - kollectdatabasesinks
  - kollecteventsinks
  - kollectconnectiontests
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
  - update
  - deletecollection
