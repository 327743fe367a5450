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
intended:
  Each run has credentials of its own, and other namespaces need a grant for them:
    - '(original|switched).* Secret portal/sinks '
  A bare path is a path:
    - '\.attributes\.bare: "spec.replicas" -> \d'
    - '^\[switch\] KollectClusterInventory /fleet \.status\.namespaceShards\.0\.checksum: '
  A value is redacted beside a name such as DB_PASSWORD:
    - '\.attributes\.env\.0\.value: "hunter2" -> .*redacted'
  Large integers are exact, and CEL's timestamps are in UTC:
    - '\.attributes\.big: 9007199254740992 -> 9007199254740993'
    - '\.attributes\.zoned: "TIME\+02:00" -> "TIMEZ"'
  Each inventory lists its own files in Git, and removes the last one of a folder too:
    - 'File \w+:\.kubetempo/\S+: absent -> present'
    - '^\[original.*edit\] File tree:prod/lab/gadget/plain\.yaml: present -> absent'
  A message names its inventory:
    - 'Message \S+ \.(head\.name|headers\.Kubetempo-[\w-]+): absent -> '
  Synced rests at True, and each sink's time and checksum are kept:
    - '\.status\.conditions\.Synced: "False/PartiallySynced" -> "True/Exported"'
    - '\.status\.sinkExports\.\d\.(conditions\.0\.\w+|last\w+|started): '
    - '\.status\.(exportedBy|observedGeneration): absent -> '
  A target's count and its view of the sinks are kept current:
    - 'Target \S+ \.status\.collectedCount(UpdatedAt)?: '
    - '\.SinkReachable: "True/NoSinksInNamespace" -> "True/SinksReachable"'
  Targets need no finalizer:
    - 'Target \S+ \.metadata\.finalizers: '
  The full pass after the switch is a new export:
    - '^\[switch\] .*\.(status\.lastExportTime|headers\.Nats-Msg-Id): '
  The switch writes only to Kollect's own objects:
    - '^\[switch\] audit: \d+ x patch kollect\w+ '
