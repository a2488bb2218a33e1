# Kafka, a Flink cluster and the live job. Ports are published on loopback only: none of them has a login.
#   docker compose -f docker/compose.yaml up --build
#   wakeline replay INPUT... --kafka 127.0.0.1:9092 --topic ais
name: wakeline

x-wakeline: &wakeline
  image: wakeline
  pull_policy: never
  restart: unless-stopped
  volumes:
    - results:/data

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - topics:/var/lib/kafka/data
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      retries: 12

  jobmanager:
    <<: *wakeline
    # For the other services too. Compose can refuse to build one image several times at once.
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command:
      - flink
      - jobmanager
      - -Djobmanager.rpc.address=jobmanager
      - -Djobmanager.bind-host=0.0.0.0
      - -Drest.address=jobmanager
      - -Drest.bind-address=0.0.0.0
      - -Dmetrics.reporters=prometheus
    ports:
      - 127.0.0.1:8081:8081
      - 127.0.0.1:9249:9249
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8081/overview')"]
      interval: 5s
      retries: 24

  taskmanager:
    <<: *wakeline
    command:
      - flink
      - taskmanager
      - -Djobmanager.rpc.address=jobmanager
      - -Dtaskmanager.host=taskmanager
      - -Dtaskmanager.bind-host=0.0.0.0
      - -Dmetrics.reporters=prometheus
    ports:
      - 127.0.0.1:9250:9249
    depends_on:
      jobmanager:
        condition: service_healthy

  job:
    <<: *wakeline
    command: [wakeline, stream, --kafka, "kafka:19092", --topic, ais, --out, /data/live, --cluster, "jobmanager:8081"]
    # Time for the savepoint.
    stop_grace_period: 3m
    depends_on:
      kafka:
        condition: service_healthy
      jobmanager:
        condition: service_healthy
      taskmanager:
        condition: service_started

volumes:
  results:
  topics:
