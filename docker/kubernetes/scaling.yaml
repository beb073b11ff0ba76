apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: diarist
  labels:
    # kube-prometheus-stack ignores a ServiceMonitor that lacks the name of its Helm release.
    release: kube-prometheus-stack
spec:
  selector:
    matchLabels: { app: diarist-replica }
  endpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: { name: diarist, key: METRICS_KEY }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: diarist-replica
spec:
  scaleTargetRef: { name: diarist-replica }
  minReplicaCount: 2
  maxReplicaCount: 50
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        # Each replica reports from 0 to 1. The rest is room for a dead replica's streams.
        query: sum(diarist_stream_load{namespace="diarist"})
        ignoreNullValues: "false" # or a missing metric would count as no load, and scale down
        threshold: "0.7"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: diarist-worker
spec:
  scaleTargetRef: { name: diarist-worker }
  minReplicaCount: 1
  maxReplicaCount: 50
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        # Every replica reports the same counts, from the database.
        query: >-
          max(diarist_jobs_queued{namespace="diarist"})
          + max(diarist_jobs_running{namespace="diarist"})
        ignoreNullValues: "false"
        threshold: "2"
