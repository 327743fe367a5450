# The configuration file (docs/configuration.md). After a change, write the rights for it:
#   kubetempo manifests --config config.yaml > crds.yaml
#   kubetempo manifests --config config.yaml --rbac > rbac.yaml
