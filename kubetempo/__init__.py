"""What every part shares: API models, pure rules, the Kubernetes client, the workflow contract."""
