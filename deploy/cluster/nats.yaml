apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  clusterIP: None
  # The brokers must find each other before any is ready.
  publishNotReadyAddresses: true
  selector: {app: nats}
  ports:
    - {name: client, port: 4222}
    - {name: route, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  replicas: 3
  serviceName: nats
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: nats}
  template:
    metadata:
      labels: {app: nats}
    spec:
      automountServiceAccountToken: false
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
          labelSelector: {matchLabels: {app: nats}}
      containers:
        - name: nats
          image: nats:2.11-alpine
          args: [--config, /etc/nats/nats.conf]
          env:
            - name: NATS_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NATS_PASSWORD
              valueFrom: {secretKeyRef: {name: freshet, key: nats-password}}
            - name: NATS_ROUTES
              value: "[\
                'nats://route:$(NATS_PASSWORD)@nats-0.nats:6222',\
                'nats://route:$(NATS_PASSWORD)@nats-1.nats:6222',\
                'nats://route:$(NATS_PASSWORD)@nats-2.nats:6222']"
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          # A restarted broker has caught up before a rollout stops the next.
          startupProbe:
            httpGet: {port: monitor, path: /healthz}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 360
          livenessProbe:
            httpGet: {port: monitor, path: "/healthz?js-enabled-only=true"}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/nats, readOnly: true}
      volumes:
        - {name: config, configMap: {name: nats}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: nats}
---
# The monitoring port asks for no password, so no other pod may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nats
spec:
  podSelector:
    matchLabels: {app: nats}
  ingress:
    - from: [{podSelector: {matchLabels: {app: freshet}}}]
      ports: [{port: 4222}]
    - from: [{podSelector: {matchLabels: {app: nats}}}]
      ports: [{port: 6222}]
