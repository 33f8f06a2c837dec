apiVersion: v1
kind: Service
metadata:
  name: freshet
spec:
  selector: {app: freshet}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: http, port: 8051, targetPort: http}
---
# Resolves to every ready pod, for gRPC clients that spread their calls.
apiVersion: v1
kind: Service
metadata:
  name: freshet-pods
spec:
  clusterIP: None
  selector: {app: freshet}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
