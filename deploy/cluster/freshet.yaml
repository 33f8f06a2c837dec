apiVersion: apps/v1
kind: Deployment
metadata:
  name: freshet
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0}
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
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: freshet}}
      containers:
        - name: freshet
          image: freshet
          env:
            - {name: FRESHET_TOKEN_FILE, value: /run/freshet/tokens}
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: freshet, key: nats-password}}
            - name: FRESHET_NATS
              value: "\
                nats://freshet:$(NATS_PASSWORD)@nats-0.nats:4222,\
                nats://freshet:$(NATS_PASSWORD)@nats-1.nats:4222,\
                nats://freshet:$(NATS_PASSWORD)@nats-2.nats:4222"
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: FRESHET_ADVERTISE, value: "$(POD_IP):50051"}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8051}
          # The ports open once the node has caught up. A gRPC probe cannot speak TLS:
          # docs/deploy.md says what to use with it.
          startupProbe: {grpc: {port: 50051}, periodSeconds: 2, failureThreshold: 900}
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
        # Scratch files only: the models are in NATS.
        - {name: data, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: freshet
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: freshet}
