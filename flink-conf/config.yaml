# A standalone Flink cluster for Wakeline. It listens on loopback; docker/compose.yaml and docs/clusters.md show
# what to change for several machines. The jobs set what their results depend on themselves.

jobmanager:
  rpc.address: 127.0.0.1
  bind-host: 127.0.0.1
  memory.process.size: 1g

rest:
  address: 127.0.0.1
  bind-address: 127.0.0.1
  port: 8081

# The web UI has no login, so it does not offer to upload and run a jar.
web.submit.enable: false

taskmanager:
  host: 127.0.0.1
  bind-host: 127.0.0.1
  numberOfTaskSlots: 1
  # Else all the operators that have one task would share a slot. The JobManager reads this.
  load-balance.mode: TASKS
  memory:
    process.size: 7g
    # Counted for the slot's Python worker: 0.6 GB, and room to spare for the state of 200,000 vessels.
    task.off-heap.size: 4500m
    # RocksDB's caches live here. Python's share only makes a slot's operators use one worker process.
    managed.size: 384m
    managed.consumer-weights: OPERATOR:70,STATE_BACKEND:70,PYTHON:10
    network.min: 128m
    network.max: 128m

# Workers need Wakeline installed in their interpreter: `python`, unless the JobManager is given another:
#   -Dpython.executable=/opt/wakeline/bin/python

# A dead TaskManager is noticed in seconds.
heartbeat:
  interval: 3 s
  timeout: 30 s

state.backend.type: rocksdb
execution.checkpointing:
  interval: 10 s
  incremental: true
  externalized-checkpoint-retention: RETAIN_ON_CANCELLATION

restart-strategy:
  type: exponential-delay
  exponential-delay.max-backoff: 30 s

metrics.fetcher.update-interval: 2 s

# The reporter listens on every interface and has no setting against that, so it is off until it is named:
#   -Dmetrics.reporters=prometheus
metrics.reporters: none
metrics.reporter.prometheus:
  factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
  port: 9249-9259

# GPU slots, off until they are named:
#   -Dexternal-resources=gpu
# All slots of a TaskManager share its GPU; each worker takes only the memory that it needs.
external-resource.gpu:
  amount: 1
  driver-factory.class: org.apache.flink.externalresource.gpu.GPUDriverFactory
  # TaskManagers on one machine get different GPUs.
  param.discovery-script.args: --enable-coordination-mode
  kubernetes.config-key: nvidia.com/gpu
  yarn.config-key: yarn.io/gpu

env.java.opts.all: >-
  -Djava.net.preferIPv4Stack=true
  --add-exports=java.rmi/sun.rmi.registry=ALL-UNNAMED
  --add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED
  --add-opens=java.base/java.io=ALL-UNNAMED
  --add-opens=java.base/java.lang=ALL-UNNAMED
  --add-opens=java.base/java.lang.reflect=ALL-UNNAMED
  --add-opens=java.base/java.net=ALL-UNNAMED
  --add-opens=java.base/java.nio=ALL-UNNAMED
  --add-opens=java.base/java.text=ALL-UNNAMED
  --add-opens=java.base/java.time=ALL-UNNAMED
  --add-opens=java.base/java.util=ALL-UNNAMED
  --add-opens=java.base/java.util.concurrent=ALL-UNNAMED
  --add-opens=java.base/java.util.concurrent.atomic=ALL-UNNAMED
  --add-opens=java.base/java.util.concurrent.locks=ALL-UNNAMED
  --add-opens=java.base/sun.nio.ch=ALL-UNNAMED
