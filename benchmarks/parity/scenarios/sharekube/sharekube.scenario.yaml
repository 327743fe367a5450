original: ShareKube
config:
  previews:
    resources:
      - {apiVersion: v1, resources: [configmaps, secrets, services, pods]}
      - {apiVersion: apps/v1, resources: [deployments, statefulsets, daemonsets]}
      - {apiVersion: batch/v1, resources: [jobs, cronjobs]}
      - {apiVersion: networking.k8s.io/v1, resources: [ingresses]}
kinds:
  - [sharekube.dev/v1alpha1, ShareKube]
  - [v1, Namespace]
  - [v1, ConfigMap]
  - [v1, Secret]
  - [v1, Service]
  - [v1, Pod]
  - [apps/v1, Deployment]
  - [apps/v1, StatefulSet]
  - [apps/v1, DaemonSet]
  - [batch/v1, Job]
  - [batch/v1, CronJob]
  - [networking.k8s.io/v1, Ingress]
  - [rbac.authorization.k8s.io/v1, Role]
  - [rbac.authorization.k8s.io/v1, RoleBinding]
# ShareKube's CRD lacks two fields that its manual and its operator have.
prepare: |
  kubectl get crd sharekubes.sharekube.dev -o yaml | grep -q accessControl && exit
  schema=/spec/versions/0/schema/openAPIV3Schema/properties
  anything='{"x-kubernetes-preserve-unknown-fields": true}'
  kubectl patch crd sharekubes.sharekube.dev --type=json -p "[
    {op: add, path: $schema/spec/properties/accessControl, value: $anything},
    {op: add, path: $schema/status/properties/dynamicPermissions, value: $anything}]"
steps:
  create: |
    kubectl create namespace dev --save-config
    kubectl -n dev wait --for=create serviceaccount/default
    kubectl apply -f shop.yaml -f previews.yaml
  edit: |
    kubectl -n dev patch configmap settings -p '{"data": {"greeting": "not followed"}}'
    kubectl -n preview-all scale deployment web --replicas=5
    kubectl -n preview-all delete secret tls
    kubectl -n dev annotate sharekube everything example.com/look=again
    kubectl -n dev patch sharekube staging --type=merge -p '{"spec": {"ttl": "1s"}}'
  delete: |
    kubectl -n dev delete sharekubes --all --timeout=60s
    # ShareKube leaves these to the garbage collector, which is slow to learn of a new CRD.
    role=sharekube-restricted-source
    kubectl -n dev wait --for=delete --timeout=90s role/$role rolebinding/$role-binding
intended:
  A new copy is cleaned of tracking metadata, and one that is taken over stays as it is:
    - '^\[original.*/(last-applied-configuration|release-name|managed-by): .* -> absent'
    - 'switched.*/(last-applied-configuration|release-name|managed-by): absent -> '
    - 'switched.* ConfigMap preview-all/frozen \.immutable: true -> absent'
    - 'switched.* Service preview-all/headless \.spec\.clusterIP'
  Grants, and marks that prove what a preview has made:
    - '\.annotations\.kubetempo\.dev/(allow-read|allow-previews|copy-of|created-for): '
    - '\.appliers: \[\] -> \["sharekube/'
    - '\] Role(Binding)? .*\.labels\.sharekube\.dev/owner-name(space)?: absent'
  A copy keeps `immutable`, and a headless Service stays headless:
    - '^\[original.* ConfigMap preview-all/frozen \.immutable: absent -> true'
    - '^\[original.* Service preview-all/headless \.spec\.clusterIP.* -> "None"'
  Jobs and NodePort Services are copied, where ShareKube fails:
    - '(Job preview-all/migrate|Service preview-all/exposed): absent -> present'
    - 'plan would create (Job preview-all/migrate|Service preview-all/exposed)'
  Roles are for kubetempo's account and verbs, and need no owner:
    - '^\[(original|switch\]).* Role \S+ \.rules'
    - '^\[(original|switch\]).* RoleBinding \S+ \.subjects\.0\.name(space)?: .* -> "kubetempo"'
    - '\] Role(Binding)? dev/\S+ \.metadata\.ownerReferences: '
    - '^\[switch\] audit: 2 x patch role(binding)?s '
  The status keeps its list of copies, has conditions, and reports an object in the way:
    - '^\[(original|switch\]).* \.status\.(copiedResources|conditions\.\w+|locations|observedGeneration): absent'
    - 'ShareKube dev/staging \.status\.phase: "Ready" -> "Partial"'
    - '^\[switch\] (plan refuses|status of) sharekube/dev/staging: .*TargetExists.* staging/regions'
  Editing the ttl moves the deadline:
    - '^\[original.*edit\] (Secret staging/tls: present|ShareKube dev/staging \.status\.(phase|expirationTime))'
  Clean-up takes every kind, where ShareKube takes four:
    - '^\[original.*delete\] (CronJob|DaemonSet|Ingress|Pod|StatefulSet) preview-all/\w+: present -> absent'
  The switch marks each copy once, and records where they are:
    - '^\[switch\] audit: 1 x patch \w+ (preview-\w+|staging)/'
    - '^\[switch\] audit: \d x patch sharekubes '
