original: Sinker
config:
  syncResources: [{apiVersion: apps/v1, resources: [deployments]}]
kinds:
  - [sinker.influxdata.io/v1alpha1, ResourceSync]
  - [sinker.influxdata.io/v1alpha1, SinkerContainer]
  - [v1, ConfigMap]
  - [v1, Secret]
  - [apps/v1, Deployment]
servers: [remote]
steps:
  create: |
    kubectl create namespace credentials
    for namespace in default credentials; do
      kubectl -n $namespace create secret generic remote --from-file=value="$REMOTE"
    done
    kubectl -n credentials annotate secret remote 'sinker.influxdata.io/allowed-namespaces=^default$'
    kubectl --kubeconfig "$REMOTE" apply -f remote.yaml
    kubectl apply -f objects.yaml -f syncs.yaml
  edit: |
    kubectl patch configmap settings -p '{"data": {"greeting": "servus", "old": null}}'
    kubectl label configmap settings tier-
    kubectl set image deployment/web proxy=proxy:3
    kubectl patch sinkercontainer values --type=merge -p '{"spec": {"half": null, "nested": []}}'
    kubectl patch sinkercontainer template --type=merge -p '{"spec": {"stringData": {"password": null}}}'
    kubectl patch secret tls-copy -p '{"data": {"tls.crt": "ZHJpZnQ=", "added": "aGVyZQ=="}}'
    kubectl create configmap late --from-literal=at=last
    kubectl wait --for=create configmap/late-copy
    kubectl --kubeconfig "$REMOTE" -n edge patch configmap region -p '{"data": {"name": "eu-2"}}'
    kubectl --kubeconfig "$REMOTE" -n edge delete secret tls
  delete: kubectl delete resourcesyncs --all --timeout=90s
intended:
  Each run has a remote cluster of its own:
    - 'Secret (default|credentials)/remote \.data\.value: '
  A whole copy is cleaned of tracking metadata:
    - 'ConfigMap default/whole \S+/(release-name|instance): "shop" -> absent'
  A target that existed before, or that is to be kept, has no owner and outlives its sync:
    - '^\[(original|switch\]).* default/(existing|kept) \.metadata\.ownerReferences: .* -> absent'
    - '^\[original.*delete\] (ConfigMap default/existing|Secret default/kept): absent -> present'
  A key that leaves a template's stringData leaves the Secret:
    - '^\[original.*edit\] Secret default/unwrapped \.data\.password: .* -> absent'
  The status also reports success, and records the origin of the target:
    - '^\[(original|switch\]).* \.status\.conditions\.Ready: absent -> "True'
    - '^\[(original|switch\]).* \.status\.conditions\.ResourceSyncFailing: absent -> "False'
    - '^\[(original|switch\]).* \.status\.(observedGeneration|sourceUid|target\S*): absent -> '
    - 'switched.* default/ambiguous \.status\.target: '
  What fails under Sinker too is reported with its cause:
    - '(plan refuses|status of) resourcesync/default/(ambiguous.*InvalidMapping|early.*SourceNotFound)'
    - '^\[(original|switch\]).* default/(ambiguous|early) \.status\.conditions\.Ready: absent -> "False'
  The switch writes a target at most once:
    - '^\[switch\] audit: 1 x patch \w+ default/'
    - '^\[switch\] audit: 2 x patch resourcesyncs '
