original: uni-replicator
config:
  policy: {cascadeDeletion: Retain, existingTarget: Overwrite}
  watches:
    - {apiVersion: v1, resources: [configmaps, secrets, serviceaccounts]}
    - {apiVersion: networking.k8s.io/v1, resources: [networkpolicies]}
    - {apiVersion: example.com/v1, resources: [gadgets]}
kinds:
  - [v1, ConfigMap]
  - [v1, Secret]
  - [v1, ServiceAccount]
  - [networking.k8s.io/v1, NetworkPolicy]
  - [example.com/v1, Gadget]
prepare: |
  kubectl apply -f ../gadget-crd.yaml
  kubectl wait --for=condition=Established crd --all
steps:
  create: kubectl apply -f sources.yaml
  edit: . ./edit.sh
  delete: . ./delete.sh
intended:
  A replica is cleaned of tracking metadata and of replicate-to:
    - '^\[(original|switch\]).* \.metadata\.\w+\.(\S+/(last-applied-configuration|tracking-id|instance|replicate-to)): .* -> absent'
  The switch writes each replica once, and keys its digest with the source's uid:
    - '^\[switch\] audit: 1 x patch \w+ [abc]/'
    - '^\[switch\] .*/source-hash: '
  An object that is overwritten keeps its own last-applied-configuration:
    - 'ConfigMap a/taken \S+/last-applied-configuration: '
