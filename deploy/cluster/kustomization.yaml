apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: freshet
resources: [../kubernetes/common, nats.yaml, freshet.yaml]
configMapGenerator:
  - {name: nats, files: [nats.conf]}
images:
  # Name the image that you built and pushed.
  - {name: freshet, newName: freshet, newTag: 0.1.0}
