apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: diarist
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
        query: sum(diarist_stream_load)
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
        query: max(diarist_jobs_queued) + max(diarist_jobs_running)
        threshold: "2"
