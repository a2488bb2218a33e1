# Gives the TaskManager a GPU, and runs the activity network on it:
#   docker compose -f docker/compose.yaml -f docker/compose.gpu.yaml up --build
services:
  taskmanager:
    image: wakeline:gpu
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        EXTRAS: "[gpu]"
    # Compose replaces a command whole, so these two repeat compose.yaml and add to its end.
    command:
      - flink
      - taskmanager
      - -Djobmanager.rpc.address=jobmanager
      - -Dtaskmanager.host=taskmanager
      - -Dtaskmanager.bind-host=0.0.0.0
      - -Dmetrics.reporters=prometheus
      - -Dexternal-resources=gpu
    # Flink notes here which process holds the GPU. After a restart, that note would keep the GPU from it.
    tmpfs:
      - /var/tmp:mode=1777
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  job:
    command:
      [wakeline, stream, --kafka, "kafka:19092", --topic, ais, --out, /data/live, --cluster, "jobmanager:8081",
       --device, gpu]
