# Needs a Secret named diarist, an image that the cluster can pull, and for scaling KEDA and
# the Prometheus operator. See docs/cluster.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: diarist # the queries in scaling.yaml name it too
resources: [replicas.yaml, workers.yaml, scaling.yaml]
images:
  - name: diarist
    newName: registry.example.com/diarist
    newTag: 0.1.0
configMapGenerator:
  - name: diarist
    literals:
      # Named, so that a pod which lacks a model fails, and does not start with a lesser one.
      - DIARIST_SEGMENTER=neural
      - DIARIST_VOICES=embedding
      - DIARIST_RECOGNISER=base
