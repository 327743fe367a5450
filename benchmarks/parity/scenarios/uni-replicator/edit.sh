targets=replicator.kuoss.github.io/replicate-to
kubectl -n platform patch configmap settings -p '{"data": {"greeting": "hello", "old": null}}'
kubectl -n platform label configmap settings tier-
kubectl -n platform patch gadget gadget --type=merge -p '{"spec": {"half": null, "nested": []}}'
kubectl -n platform patch gadget gadget --subresource=status --type=merge -p '{"status": {"ok": true}}'
kubectl -n platform annotate --overwrite secret tls $targets=b,c
kubectl -n platform annotate secret login $targets-
kubectl -n a delete secret registry
kubectl -n a label networkpolicy closed added=here
kubectl -n b patch configmap taken -p '{"data": {"both": "edited"}}'
