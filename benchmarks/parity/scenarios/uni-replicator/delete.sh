kubectl -n platform patch configmap settings --type=merge -p '{"metadata": {"finalizers": null}}'
kubectl -n platform delete configmap/settings configmap/taken configmap/frozen secret/tls \
  secret/registry serviceaccount/builder networkpolicy/closed gadget/gadget
