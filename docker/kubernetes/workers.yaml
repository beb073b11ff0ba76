apiVersion: apps/v1
kind: Deployment
metadata:
  name: diarist-worker
spec:
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app: diarist-worker }
  template:
    metadata:
      labels: { app: diarist-worker }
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
          args: [worker]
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
            - { name: DIARIST_CORES, value: "2" }
          # A worker has no port. It touches this file every second, busy or not.
          startupProbe:
            exec: { command: [test, -e, /data/alive] }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            exec: { command: [sh, -c, "find /data/alive -mmin -1 | grep -q ."] }
            periodSeconds: 20
