apiVersion: v2
name: kubetempo
description: Syncs, replicates, previews and inventories Kubernetes objects, on Temporal
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"  # for ValidatingAdmissionPolicy
