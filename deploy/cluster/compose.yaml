# Three nodes and three brokers on one machine, to try a cluster. Run deploy/make-secrets first.
name: freshet-cluster

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 2m

x-broker: &broker
  <<: *confined
  image: nats:2.11-alpine
  command: [--config, /etc/nats/nats.conf]
  networks: [brokers]
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
    interval: 5s
    start_period: 10m

x-broker-settings: &broker-settings
  NATS_PASSWORD: ${NATS_PASSWORD:?run deploy/make-secrets}
  NATS_ROUTES: "[\
    'nats://route:${NATS_PASSWORD}@nats-0:6222',\
    'nats://route:${NATS_PASSWORD}@nats-1:6222',\
    'nats://route:${NATS_PASSWORD}@nats-2:6222']"

x-node: &node
  <<: *confined
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  networks: [default, brokers]
  secrets: [tokens]
  depends_on:
    nats-0: {condition: service_healthy}
    nats-1: {condition: service_healthy}
    nats-2: {condition: service_healthy}
  # The port opens once the node has caught up.
  healthcheck:
    test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/8051"]
    interval: 5s
    start_period: 30m

x-node-settings: &node-settings
  FRESHET_TOKEN_FILE: /run/secrets/tokens
  FRESHET_NATS: "\
    nats://freshet:${NATS_PASSWORD}@nats-0:4222,\
    nats://freshet:${NATS_PASSWORD}@nats-1:4222,\
    nats://freshet:${NATS_PASSWORD}@nats-2:4222"

services:
  nats-0:
    <<: *broker
    environment: {<<: *broker-settings, NATS_NAME: nats-0}
    volumes: ["nats-0:/data", "./nats.conf:/etc/nats/nats.conf:ro"]
  nats-1:
    <<: *broker
    environment: {<<: *broker-settings, NATS_NAME: nats-1}
    volumes: ["nats-1:/data", "./nats.conf:/etc/nats/nats.conf:ro"]
  nats-2:
    <<: *broker
    environment: {<<: *broker-settings, NATS_NAME: nats-2}
    volumes: ["nats-2:/data", "./nats.conf:/etc/nats/nats.conf:ro"]

  # A node's /data holds only scratch files, so it has no named volume.
  freshet-0:
    <<: *node
    environment: {<<: *node-settings, FRESHET_ADVERTISE: "freshet-0:50051"}
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8051:8051"]
  freshet-1:
    <<: *node
    environment: {<<: *node-settings, FRESHET_ADVERTISE: "freshet-1:50051"}
    ports: ["127.0.0.1:50052:50051", "127.0.0.1:8052:8051"]
  freshet-2:
    <<: *node
    environment: {<<: *node-settings, FRESHET_ADVERTISE: "freshet-2:50051"}
    ports: ["127.0.0.1:50053:50051", "127.0.0.1:8053:8051"]

networks:
  brokers: {internal: true}

secrets:
  tokens: {file: ../secrets/tokens}

volumes:
  nats-0:
  nats-1:
  nats-2:
