apiVersion: apps/v1
kind: Deployment
metadata:
  name: diarist-replica
spec:
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app: diarist-replica }
  template:
    metadata:
      labels: { app: diarist-replica }
    spec:
      enableServiceLinks: false # they would set DIARIST_PORT to the Service's address
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - { name: data, emptyDir: {} }
      containers:
        - name: diarist
          image: diarist
          args: [serve, --workers, "2"]
          envFrom:
            - configMapRef: { name: diarist }
            - secretRef: { name: diarist }
          volumeMounts:
            - { name: data, mountPath: /data }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { memory: 4Gi }
          env:
            # A pod sees all its node's cores, and would count on them.
            - { name: DIARIST_CORES, value: "2" }
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
---
apiVersion: v1
kind: Service
metadata:
  name: diarist
  labels: { app: diarist-replica }
spec:
  selector: { app: diarist-replica }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: diarist-replica
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: diarist-replica }
