# One pod with the embedded Temporal. Apply crds.yaml first: it is left out here, because
# `kubectl delete -k` would take every sync, preview and inventory away with the CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [rbac.yaml, controller.yaml]
images:
  - name: registry.invalid/kubetempo
    newName: registry.invalid/kubetempo  # no image is published: name the one that you built
    newTag: 0.1.0
configMapGenerator:
  - {name: kubetempo, namespace: kubetempo, files: [config.yaml]}
patches:
  - patch: |
      apiVersion: v1
      kind: Namespace
      metadata:
        name: kubetempo
        labels: {pod-security.kubernetes.io/enforce: restricted}
