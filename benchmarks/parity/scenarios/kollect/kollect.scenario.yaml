original: Kollect
config:
  inventories:
    resources:
      - {apiVersion: v1, resources: [secrets, services]}
      - {apiVersion: apps/v1, resources: [deployments]}
      - {apiVersion: example.com/v1, resources: [gadgets]}
kinds:
  - [kollect.dev/v1alpha1, KollectProfile]
  - [kollect.dev/v1alpha1, KollectTarget]
  - [kollect.dev/v1alpha1, KollectClusterTarget]
  - [kollect.dev/v1alpha1, KollectInventory]
  - [kollect.dev/v1alpha1, KollectClusterInventory]
  - [kollect.dev/v1alpha1, KollectDatabaseSink]
  - [kollect.dev/v1alpha1, KollectSnapshotSink]
  - [kollect.dev/v1alpha1, KollectEventSink]
  # These give names to the uids in rows.
  - [v1, Secret]
  - [v1, Service]
  - [apps/v1, Deployment]
  - [example.com/v1, Gadget]
servers: [postgres, git, s3, nats, kafka]
prepare: |
  kubectl apply -f ../gadget-crd.yaml
  kubectl wait --for=condition=Established crd --all
  kubectl apply -f objects.yaml
  # Kollect cannot begin a branch.
  git="git -C $GIT_REPOSITORY -c user.name=admin -c user.email=admin@example.com"
  first=$($git commit-tree -m Begin "$($git mktree)")
  for branch in main json lines tree split manifests; do $git branch $branch $first; done
steps:
  create: |
    kubectl apply -f collecting.yaml
    for word in DSN GIT_URL GIT_TOKEN S3_URL S3_KEY NATS_URL KAFKA_BROKER KAFKA_TOPIC; do
      filling="$filling s|@$word@|$(printenv $word)|;"
    done
    sed "$filling" exporting.yaml | kubectl apply -f -
  edit: |
    kubectl -n shop set image deployment/cart app=cart:2
    kubectl -n shop label deployment hidden --overwrite kollect.dev/watch=enabled
    kubectl -n lab delete gadget plain
    kubectl -n portal delete secret keys
    kubectl -n gitops delete service db
    kubectl annotate kollectclusterinventory fleet example.com/look=again # Kollect polls for these
  delete: kubectl delete kollectinventories,kollectclusterinventories --all -A --timeout=90s
