apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: freshet
spec:
  # A second would learn a model of its own. For more than one, use ../cluster.
  replicas: 1
  serviceName: freshet-pods
  selector:
    matchLabels: {app: freshet}
  template:
    metadata:
      labels: {app: freshet}
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service would add variables whose names look like settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: freshet
          image: freshet
          env:
            - {name: FRESHET_TOKEN_FILE, value: /run/freshet/tokens}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8051}
          # The ports open once the models are loaded. A gRPC probe cannot speak TLS:
          # docs/deploy.md says what to use with it.
          startupProbe: {grpc: {port: 50051}, periodSeconds: 2, failureThreshold: 300}
          readinessProbe: {grpc: {port: 50051}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {grpc: {port: 50051}, timeoutSeconds: 5, failureThreshold: 6}
          # The models keep within half of the memory limit, and waiting calls within 1 GiB.
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tokens, mountPath: /run/freshet, readOnly: true}
      volumes:
        - name: tokens
          secret: {secretName: freshet, defaultMode: 0440, items: [{key: tokens, path: tokens}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
